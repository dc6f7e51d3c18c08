// A dataset's columns, and the form that trains on it.

import { get, path, post, referenceOf } from "../api.js";
import { el } from "../dom.js";
import { action, warningsView } from "../feedback.js";
import { amount, counted, moment } from "../format.js";
import { choicesOf, optionFields, propertiesOf } from "../options.js";
import { card, field, heading, select, table } from "../widgets.js";

const PRESETS = [
  ["auto", "auto: small and accurate"],
  ["c4.5", "C4.5"],
  ["cart", "CART"],
  ["id3", "ID3"],
];
const ADVANCED = {
  Growth: ["criterion", "categorical_split", "numeric_split", "missing", "min_leaf", "max_depth"],
  Pruning: ["pruning", "risk", "confidence"],
  Selection: [
    "selection",
    "folds",
    "validation_fraction",
    "validation_dataset",
    "metric",
    "se_rule",
    "max_leaves",
    "seed",
  ],
  "Weights and costs": ["weight", "class_weight", "costs"],
};
// Seconds. A small table is ready by then, and goes straight to its tree.
const WAIT = 1;

export async function datasetPage(id, { query, signal }) {
  const dataset = await get(path`v1/datasets/${id}`);
  const properties = await propertiesOf("TrainRequest");
  const fileName = sessionStorage.getItem(`secateur.file.${id}`);
  const columns = columnsTable(dataset, choicesOf((await propertiesOf("Column")).type));
  const names = dataset.columns.map(({ name }) => name);
  const suggested = query.get("name") ?? modelName(fileName ?? "");

  const name = el("input", { required: true, value: suggested, autocomplete: "off" });
  const onchange = () => columns.markTarget(target.value);
  const target = select({ onchange }, names, query.get("target") ?? names.at(-1));
  const algorithm = select({}, PRESETS);
  const groups = Object.entries(ADVANCED).map(([title, options]) => ({
    title,
    ...optionFields(properties, options),
  }));
  const outlet = el("div");
  onchange();

  async function train() {
    const version = await post("v1/models", {
      name: name.value,
      target: target.value,
      algorithm: algorithm.value,
      dataset: id,
      wait: WAIT,
      ...columns.read(),
      ...Object.assign({}, ...groups.map(({ read }) => read())),
    });
    if (!signal.aborted) location.hash = path`#/models/${referenceOf(version)}`;
  }

  const form = el(
    "form.stack",
    { onsubmit: action(outlet, train) },
    field("Model name", name, "A name in use gets its next version."),
    field("Target", target, "The column to predict."),
    field("Preset", algorithm),
    el(
      "details",
      el("summary", "Advanced options"),
      groups.map(({ title, element }) => el("fieldset", el("legend", title), element)),
    ),
    outlet,
    el("button.primary", "Train"),
  );
  const size = `${counted(dataset.row_count, "row")} · ${counted(names.length, "column")}`;
  return el(
    "div.page.stack",
    heading(fileName ?? "Dataset", [size, ` · ${moment(dataset.created_at)} · `, el("code", id)]),
    warningsView(dataset.warnings),
    el("div.split", card("Train a model", form), card("Columns", columns.element)),
  );
}

/** `read()` gives the training options that the user's changes amount to. */
function columnsTable({ columns, rows }, columnTypes) {
  const items = columns.map((column) => ({
    ...column,
    use: el("input", { type: "checkbox", checked: true, "aria-label": `Use ${column.name}` }),
    chosen: select({ "aria-label": `Type of ${column.name}` }, columnTypes, column.type),
    mark: el("span.badge.ready", "target"),
  }));

  function firstValues({ name }) {
    const values = new Set(rows.map((row) => row[name]).filter((value) => value != null));
    return el("span.clipped.muted", [...values].join(", "));
  }

  function markTarget(target) {
    for (const { name, use, mark } of items) {
      use.disabled = name === target;
      mark.hidden = name !== target;
    }
  }

  function read() {
    const unused = items.filter(({ use }) => !use.checked && !use.disabled);
    const retyped = items.filter(({ type, chosen }) => chosen.value !== type);
    return {
      ignore: unused.length > 0 ? unused.map(({ name }) => name) : null,
      types: Object.fromEntries(retyped.map(({ name, chosen }) => [name, chosen.value])),
    };
  }

  const element = table(
    [
      { title: "Use", cell: ({ use }) => use },
      { title: "Column", cell: ({ name, mark }) => [name, " ", mark] },
      { title: "Type", cell: ({ chosen }) => chosen },
      { title: "Missing", numeric: true, cell: ({ missing }) => amount(missing) },
      { title: "Distinct", numeric: true, cell: ({ distinct }) => amount(distinct) },
      { title: "First values", cell: firstValues },
    ],
    items,
  );
  return { element, markTarget, read };
}

const modelName = (fileName) =>
  (fileName.split(".")[0].match(/[a-z0-9]+/gi) ?? []).join("-").slice(0, 64);
