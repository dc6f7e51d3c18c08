// How much each feature contributes at the current level.

import { get } from "../api.js";
import { el } from "../dom.js";
import { refresher } from "../feedback.js";
import { counted, largestShares } from "../format.js";
import { barChart } from "../widgets.js";

export function importancePanel(model) {
  const element = el("div.stack");
  const load = () => get(model.url, { prune_level: model.level });
  return { title: "Importance", element, refresh: refresher(element, load, view) };
}

function view({ features }) {
  const ranked = largestShares(features.map(({ importance }) => importance));
  if (ranked.length === 0) return el("p.empty", "No split removes any impurity at this level.");
  const rest = features.length - ranked.length;
  return [
    el(
      "div.tall",
      barChart(ranked.map(({ index, share }) => ({ label: features[index].name, share }))),
    ),
    el(
      "small",
      "Each feature's share of the impurity that the splits remove.",
      rest > 0 && ` ${counted(rest, "other adds", "others add")} nothing at this level.`,
    ),
  ];
}
