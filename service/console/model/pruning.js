// The prune-level slider, with the size and the errors of the tree at its level.

import { el, fill } from "../dom.js";
import { amount, leaves, percent } from "../format.js";
import { errorCurve } from "./curve.js";

export function pruningCard(model, onmove) {
  const { levels, version } = model;
  const range = { min: 0, max: levels.length - 1 };
  const oninput = ({ target }) =>
    target.value && target.validity.valid && move(target.valueAsNumber);
  // The curve draws the slider and takes the pointer. This one is for keys and screen readers.
  const slider = el("input", { type: "range", "aria-label": "Prune level", ...range, oninput });
  const box = el("input", { type: "number", "aria-label": "Level number", ...range, oninput });
  const curve = errorCurve(levels, version.selected_level, move);
  const figures = el("dl.figures");

  function show(level) {
    const shown = levels[level];
    slider.value = box.value = level;
    slider.ariaValueText = `Level ${level}, ${leaves(shown.leaves)}`;
    curve.mark(level);
    fill(
      figures,
      el("div", el("dt", "Leaves"), el("dd", amount(shown.leaves))),
      el("div", el("dt.training", "Training error"), el("dd", percent(shown.train_error))),
      el("div", el("dt.validation", "Validation error"), el("dd", percent(shown.validation_error))),
    );
  }

  function move(level) {
    if (level === model.level) return;
    show(level);
    onmove(level);
  }

  show(model.level);
  const selected = el(
    "button.link",
    { onclick: () => move(version.selected_level) },
    `Level ${version.selected_level}`,
  );
  return el(
    "section.card.stack.pruning",
    { "aria-label": "Pruning" },
    el(
      "div.row.apart",
      el("h2", "Prune level"),
      el("div.row.muted", box, `of ${amount(range.max)}`),
    ),
    figures,
    el(
      "div.slider",
      { onclick: () => slider.focus({ preventScroll: true }) },
      curve.element,
      slider,
      el("div.row.apart", el("small", "Full tree"), el("small", "Root alone")),
    ),
    el("small", selected, howSelected(version.selection)),
  );
}

function howSelected({ method, optimistic }) {
  const by = {
    cross_validation: "cross-validation",
    holdout: "the pruning set",
    pessimistic: "the pessimistic estimate",
    none: "the pruning method alone",
  };
  const caveat = optimistic
    ? " Its validation error comes from the same rows, so it flatters."
    : "";
  return ` was selected by ${by[method]}.${caveat}`;
}
