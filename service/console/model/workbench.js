// A ready version. Everything here shows one prune level, and follows the slider.

import { get, path, referenceOf } from "../api.js";
import { el } from "../dom.js";
import { treeCard } from "../tree/card.js";
import { tabs } from "../widgets.js";
import { confusionPanel } from "./confusion.js";
import { importancePanel } from "./importance.js";
import { aliasesCard, exportsCard } from "./publishing.js";
import { pruningCard } from "./pruning.js";
import { trialPanel } from "./trial.js";

export async function workbench(version) {
  const url = path`v1/models/${referenceOf(version)}`;
  const [{ levels }, inputs] = await Promise.all([get(`${url}/levels`), get(`${url}/schema`)]);
  // What the parts share. Only the slider changes `level`.
  const model = { version, url, levels, inputs, level: version.prune_level };

  const tree = await treeCard(model);
  const panels = tabs([
    importancePanel(model),
    await confusionPanel(model),
    trialPanel(model, tree.light),
  ]);
  const [aliases, exports] = [aliasesCard(model), exportsCard(model)];
  const pruning = pruningCard(model, {
    onmove(level) {
      model.level = level;
      for (const part of [tree, panels, aliases, exports]) part.refresh();
    },
    onsettle() {
      const address = path`#/models/${referenceOf(version)}?level=${model.level}`;
      history.replaceState(null, "", address);
    },
  });
  return [
    el("div.workbench", pruning, panels.element, tree.element),
    el("div.pair", aliases.element, exports.element),
  ];
}
