// A picture of the outline: a box a node, joined by ribbons as wide as the rows that they carry.

import { el, svg } from "../dom.js";
import { amount, clamp, colour, counted, largestShares, leaves, percent } from "../format.js";
import { arrange } from "./layout.js";

// In pixels. A pair is the least and the most.
const BOX_WIDTH = [120, 154];
const COLUMN_GAP = [12, 130];
const ROW_GAP = [48, 96];
const THICKNESS = [2, 84];
const [BOX_HEIGHT, MARGIN, LETTER] = [56, 18, 7.5];
const STRIPES = 6;

const titleOf = (node) => (node.children.length > 0 ? node.feature : String(node.prediction));

/** Spreads out to fill the size that `roomFor(least size)` gives. Gives each item its `element`. */
export function draw(items, classes, lit, roomFor) {
  const { columns, rows } = arrange(items);
  const longest = items.reduce((most, { node }) => Math.max(most, titleOf(node).length), 0);
  const boxWidth = clamp(BOX_WIDTH, LETTER * longest + MARGIN);
  const room = roomFor({
    width: extent(columns, boxWidth, COLUMN_GAP[0]),
    height: extent(rows, BOX_HEIGHT, ROW_GAP[0]),
  });
  const [column, width] = spacing(columns, boxWidth, COLUMN_GAP, room.width);
  const [row, height] = spacing(rows, BOX_HEIGHT, ROW_GAP, room.height);
  for (const item of items) {
    item.x = MARGIN + item.column * column + boxWidth / 2;
    item.y = MARGIN + item.row * row;
    item.thickness = clamp(
      THICKNESS,
      (THICKNESS[1] * item.node.support) / items[0].node.support || 0,
    );
    item.element = box(item, classes, lit);
  }
  const element = el(
    "div.drawing",
    {
      role: "tree",
      "aria-label": "Decision tree",
      "aria-orientation": "horizontal",
      class: { tracing: lit.size > 0 },
      style: {
        "--box-width": `${boxWidth}px`,
        "--box-height": `${BOX_HEIGHT}px`,
        "--column": `${column}px`,
      },
    },
    svg(
      "svg",
      { width, height, "aria-hidden": true },
      items.map((item) => ribbons(item, lit)),
    ),
    depthFirst(items[0]).map((item) => item.element),
  );
  return { element, width, height };
}

const extent = (count, size, gap) => 2 * MARGIN + count * size + (count - 1) * gap;

/** The step from one box to the next, and the extent of them all. */
function spacing(count, size, gaps, room) {
  const gap = clamp(gaps, (room - extent(count, size, 0)) / (count - 1 || 1));
  return [size + gap, extent(count, size, gap)];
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

/** A node's main classes, in their own order so that stripes do not cross, and then all the rest. */
function mixture({ counts }) {
  const main = largestShares(counts, STRIPES).sort((a, b) => a.index - b.index);
  const rest = main.reduce((left, { share }) => left - share, 1);
  const stripes = main.map(({ index, share }) => ({ share, color: colour(index) }));
  return rest > 1e-9 ? [...stripes, { share: rest, color: "var(--edge)" }] : stripes;
}

function ribbons(parent, lit) {
  const total = parent.children.reduce((sum, child) => sum + child.thickness, 0);
  const squeeze = Math.min(1, THICKNESS[1] / total);
  let from = parent.x - (squeeze * total) / 2;
  return parent.children.map((child) => {
    let to = child.x - child.thickness / 2;
    const stripes = mixture(child.node).map(({ share, color }) => {
      const starts = [from, (from += squeeze * share * child.thickness)];
      const ends = [to, (to += share * child.thickness)];
      const d = band(starts, ends, parent.y + BOX_HEIGHT, child.y);
      return svg("path", { d, style: { color } });
    });
    return svg("g.ribbon", { class: { lit: lit.has(child.node.id) } }, stripes);
  });
}

/** The area between two curves, from a span of x at the top to another at the bottom. */
function band([startLeft, startRight], [endLeft, endRight], top, bottom) {
  const bend = top + 0.4 * (bottom - top);
  const curve = (from, to, y) => `C${from},${bend} ${to},${bend} ${to},${y}`;
  const [down, up] = [curve(startLeft, endLeft, bottom), curve(endRight, startRight, top)];
  return `M${startLeft},${top} ${down} H${endRight} ${up} Z`;
}

function box(item, classes, lit) {
  const { node, children, hidden } = item;
  const isLeaf = node.children.length === 0;
  const decided = classes.indexOf(node.prediction);
  const title = titleOf(node);
  const rows = counted(node.support, "row");
  const stripe = ({ share, color }) => el("i", { style: { flex: share, background: color } });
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
      style: { left: `${item.x}px`, top: `${item.y}px`, "--colour": colour(decided) },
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

/** The condition without its feature, which the box above names. Rounding drops binary noise. */
function branchText({ op, value, missing }) {
  const values = [value]
    .flat()
    .map((each) => (typeof each === "number" ? +each.toPrecision(14) : each));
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
