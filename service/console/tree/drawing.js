// A picture of the outline: a box a node, joined by ribbons as wide as the rows that they carry.

import { el, svg } from "../dom.js";
import { amount, colour, counted, largestShares, leaves, percent } from "../format.js";
import { arrange } from "./layout.js";

// In pixels.
const [BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW, MARGIN] = [136, 58, 150, 112, 20];
const [THICKEST, THINNEST] = [72, 2];
const STRIPES = 6;

const x = ({ column }) => MARGIN + column * COLUMN + BOX_WIDTH / 2;
const y = ({ row }) => MARGIN + row * ROW;

/** Also gives each item its `element`. */
export function draw(items, classes, lit) {
  const { columns, rows } = arrange(items);
  const width = 2 * MARGIN + (columns - 1) * COLUMN + BOX_WIDTH;
  const height = 2 * MARGIN + (rows - 1) * ROW + BOX_HEIGHT + 8;
  const thickness = ({ node }) =>
    Math.max(THINNEST, (THICKEST * node.support) / items[0].node.support);
  for (const item of items) item.element = box(item, classes, lit);
  const element = el(
    "div.drawing",
    {
      role: "tree",
      "aria-label": "Decision tree",
      "aria-orientation": "horizontal",
      class: { tracing: lit.size > 0 },
      style: {
        width: `${width}px`,
        height: `${height}px`,
        "--box-width": `${BOX_WIDTH}px`,
        "--box-height": `${BOX_HEIGHT}px`,
      },
    },
    svg(
      "svg",
      { width, height, "aria-hidden": true },
      items.map((item) => ribbons(item, thickness, lit)),
    ),
    depthFirst(items[0]).map((item) => item.element),
  );
  return { element, width, height };
}

/** The order in which a screen reader expects a tree. */
function depthFirst(top) {
  const ordered = [];
  for (const stack = [top]; stack.length > 0;) {
    ordered.push(stack.pop());
    stack.push(...ordered.at(-1).children.toReversed());
  }
  return ordered;
}

/** A node's classes in their own order, so that stripes do not cross. */
const mixture = ({ counts }) => largestShares(counts, STRIPES).sort((a, b) => a.index - b.index);

function ribbons(parent, thickness, lit) {
  const total = parent.children.reduce((sum, child) => sum + thickness(child), 0);
  const squeeze = Math.min(1, THICKEST / total);
  const top = y(parent) + BOX_HEIGHT;
  let from = x(parent) - (squeeze * total) / 2;
  return parent.children.map((child) => {
    const mix = mixture(child.node);
    const unit = thickness(child) / mix.reduce((sum, { share }) => sum + share, 0);
    let to = x(child) - thickness(child) / 2;
    const stripes = mix.map(({ index, share }) => {
      const width = share * unit;
      const d = stripe(from + (squeeze * width) / 2, to + width / 2, top, y(child));
      from += squeeze * width;
      to += width;
      return svg("path", { d, "stroke-width": width, style: { stroke: colour(index) } });
    });
    return svg("g.ribbon", { class: { lit: lit.has(child.node.id) } }, stripes);
  });
}

function stripe(from, to, top, bottom) {
  const bend = top + 0.45 * (bottom - top);
  return `M${from},${top} C${from},${bend} ${to},${top + 8} ${to},${bottom}`;
}

function box(item, classes, lit) {
  const { node, children, hidden } = item;
  const isLeaf = node.children.length === 0;
  const decided = classes.indexOf(node.prediction);
  const title = isLeaf ? String(node.prediction) : node.feature;
  const rows = counted(node.support, "row");
  const stripe = ({ index, share }) =>
    el("i", { style: { width: percent(share), background: colour(index) } });
  return el(
    "div.node",
    {
      role: "treeitem",
      tabindex: -1,
      "aria-level": item.row + 1,
      "aria-expanded": isLeaf ? null : children.length > 0,
      "aria-label": [node.condition?.text, `${isLeaf ? "predicts" : "tests"} ${title}`, rows]
        .filter(Boolean)
        .join(", "),
      class: { leaf: isLeaf, lit: lit.has(node.id) },
      style: { left: `${x(item)}px`, top: `${y(item)}px`, "--colour": colour(decided) },
    },
    item.parent && el("span.branch", { title: node.condition.text }, branchText(node.condition)),
    el("b", { title }, title),
    el(
      "small",
      rows,
      isLeaf && node.support > 0 && ` · ${percent(node.counts[decided] / node.support, 0)}`,
    ),
    el("span.mixture", mixture(node).map(stripe)),
    hidden > 0 &&
      el(
        "span.more",
        children.length > 0 ? `+ ${amount(hidden)} more` : `+ ${leaves(node.leaves)}`,
      ),
  );
}

/** The condition without its feature, which the box above names. Numbers are rounded. */
function branchText({ op, value, missing }) {
  const values = [value]
    .flat()
    .map((each) => (typeof each === "number" ? +each.toPrecision(10) : each));
  const text = {
    "<=": `≤ ${values[0]}`,
    ">": `> ${values[0]}`,
    between: `> ${values[0]}, ≤ ${values[1]}`,
    missing: "missing",
    present: "present",
  };
  const orMissing = missing && op !== "missing" && el("em", "or missing");
  return [el("span", text[op] ?? values.join(", ")), orMissing];
}
