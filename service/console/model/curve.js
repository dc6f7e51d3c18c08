// Training and validation error, from the full tree on the left to the root on the right, above the
// slider's track.

import { fill, svg } from "../dom.js";
import { clamp, percent } from "../format.js";

const [WIDTH, HEIGHT] = [360, 176];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, WIDTH - 12, 14, 132];
const [LABELS, TRACK] = [BOTTOM + 15, HEIGHT - 12];
// With more levels than this, even spacing would crush the small trees, which matter most.
const EVENLY_SPACED = 80;
const LABEL_GAP = 44;
const SERIES = { training: "train_error", validation: "validation_error" };

const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function errorCurve(levels, selected, onmove) {
  const xs = positions(levels);
  const ticks = errorTicks(levels);
  const y = (error) => BOTTOM - ((BOTTOM - TOP) * error) / ticks.at(-1);
  const series = Object.entries(SERIES).filter(([, key]) => levels[0][key] != null);
  const upright = (name, x) => svg(`line.${name}`, { x1: x, x2: x, y1: TOP, y2: BOTTOM });
  const track = (name, x) => svg(`line.track.${name}`, { x1: LEFT, x2: x, y1: TRACK, y2: TRACK });
  const marker = svg("g");

  function mark(level) {
    const dot = ([name, key]) =>
      svg(`circle.${name}`, { cx: xs[level], cy: y(levels[level][key]), r: 4 });
    const thumb = svg("circle.thumb", { cx: xs[level], cy: TRACK, r: 8 });
    fill(marker, upright("marker", xs[level]), series.map(dot), track("passed", xs[level]), thumb);
  }

  function follow({ clientX, pointerId }) {
    if (!element.hasPointerCapture(pointerId)) return;
    const box = element.getBoundingClientRect();
    const distance = (level) => Math.abs(xs[level] - ((clientX - box.left) * WIDTH) / box.width);
    onmove(xs.reduce((best, _, level) => (distance(level) < distance(best) ? level : best), 0));
  }

  function grab(event) {
    element.setPointerCapture(event.pointerId);
    follow(event);
  }

  const gridLine = (error) => [
    svg("line.grid", { x1: LEFT, x2: RIGHT, y1: y(error), y2: y(error) }),
    svg("text.rate", { x: LEFT - 7, y: y(error) }, percent(error, ticks[1] < 0.01 ? 1 : 0)),
  ];
  const line = ([name, key]) =>
    svg(`polyline.${name}`, {
      points: levels.map((each, at) => `${xs[at]},${y(each[key])}`).join(" "),
    });
  const leafCount = (level) =>
    svg("text", { x: xs[level], y: LABELS }, compact.format(levels[level].leaves));
  const element = svg(
    "svg.curve",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Training and validation error by number of leaves",
      onpointerdown: grab,
      onpointermove: follow,
    },
    ticks.map(gridLine),
    spacedOut(xs).map(leafCount),
    svg("text.unit", { x: 0, y: LABELS }, "leaves"),
    upright("selected", xs[selected]),
    svg("text", { x: clamp([LEFT + 20, RIGHT - 12], xs[selected]), y: TOP - 5 }, "selected"),
    series.map(line),
    track("whole", RIGHT),
    marker,
  );
  return { element, mark };
}

function positions(levels) {
  const along =
    levels.length <= EVENLY_SPACED
      ? ({ level }) => level / (levels.length - 1 || 1)
      : ({ leaves }) => 1 - Math.log(leaves) / Math.log(levels[0].leaves);
  return levels.map((level) => LEFT + (RIGHT - LEFT) * along(level));
}

/** Round rates from 0 up to the worst error or just past it. */
function errorTicks(levels) {
  const worst = levels.reduce(
    (most, each) => Math.max(most, each.train_error, each.validation_error),
    0,
  );
  const step =
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2].find((s) => worst <= 4 * s) ?? 0.25;
  return Array.from(
    { length: Math.max(Math.ceil(worst / step), 1) + 1 },
    (_, index) => index * step,
  );
}

/** The levels that get a label: from the root leftward, as many as fit. */
function spacedOut(xs) {
  const labelled = [xs.length - 1];
  for (let level = xs.length - 2; xs[level] > LEFT + LABEL_GAP / 3; level--) {
    if (xs[labelled.at(-1)] - xs[level] >= LABEL_GAP) labelled.push(level);
  }
  return labelled;
}
