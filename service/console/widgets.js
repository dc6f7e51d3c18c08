// The pieces that pages are made of.

import { get } from "./api.js";
import { el } from "./dom.js";
import { refresher } from "./feedback.js";
import { amount, colour, largestShares, percent } from "./format.js";

const PAGE = 25;
const CLASS_BARS = 3;

export const heading = (title, summary, ...actions) =>
  el("header.heading", el("div", el("h1", title), el("p.muted", summary)), el("div.row", actions));

export const card = (title, ...content) =>
  el("section.card.stack", { "aria-label": title }, el("h2", title), content);

export const field = (label, control, hint) =>
  el("div.field", el("label", el("span", label), control), hint && el("small", hint));

/** `choices` are values, or `[value, text]` pairs. */
export function select(attributes, choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const option = ([value, text]) => el("option", { value, selected: value === chosen }, text);
  return el("select", attributes, pairs.map(option));
}

export const swatch = (classIndex) => el("i.swatch", { style: { "--colour": colour(classIndex) } });

/** `bars` are `{label, share, colour}`. */
export const barChart = (bars) =>
  el(
    "ul.bars",
    bars.map(({ label, share, colour = "var(--accent)" }) =>
      el(
        "li",
        { style: { "--share": `${100 * share}%`, "--colour": colour } },
        el("span", { title: label }, label),
        el("i"),
        el("b", percent(share)),
      ),
    ),
  );

export const classBars = (classes, weights) =>
  barChart(
    largestShares(weights, CLASS_BARS).map(({ index, share }) => ({
      label: String(classes[index]),
      share,
      colour: colour(index),
    })),
  );

/** `columns` are `{title, cell(item), numeric}`. */
export function table(columns, items) {
  const head = ({ title, numeric }) => el("th", { scope: "col", class: { numeric } }, title);
  const row = (item) =>
    el(
      "tr",
      columns.map(({ cell, numeric }) => el("td", { class: { numeric } }, cell(item))),
    );
  return el(
    "div.scroller",
    el("table", el("thead", el("tr", columns.map(head))), el("tbody", items.map(row))),
  );
}

/** One of the API's lists, a page at a time. */
export function pagedTable(url, columns, whenEmpty) {
  const element = el("div.stack", { tabindex: -1 });
  let offset = 0;

  async function load() {
    const page = await get(url, { limit: PAGE, offset });
    if (page.items.length > 0 || offset === 0) return page;
    offset -= PAGE;
    return load();
  }

  function turn(text, to, total) {
    const onclick = () => {
      offset = to;
      element.focus();
      reload();
    };
    return el("button", { onclick, disabled: to < 0 || to >= total }, text);
  }

  function show({ items, total }) {
    if (total === 0) return el("p.empty", whenEmpty);
    const range = `${amount(offset + 1)}–${amount(offset + items.length)} of ${amount(total)}`;
    const turns = [turn("Previous", offset - PAGE, total), turn("Next", offset + PAGE, total)];
    return [table(columns, items), total > PAGE && el("div.row.end", el("small", range), turns)];
  }

  const reload = refresher(element, load, show);
  reload();
  return { element, reload };
}

/** `panels` are `{title, element, refresh()}`. Only the one in view is ever refreshed. */
export function tabs(panels) {
  let current = 0;
  const refresh = () => panels[current].refresh();
  const buttons = panels.map(({ title }, index) =>
    el("button", { role: "tab", onclick: () => choose(index) }, title),
  );
  const bodies = panels.map(({ title, element }) =>
    el("div", { role: "tabpanel", "aria-label": title }, element),
  );

  function choose(chosen) {
    current = chosen;
    buttons.forEach((button, index) => {
      button.ariaSelected = index === current;
      button.tabIndex = index === current ? 0 : -1;
      bodies[index].hidden = index !== current;
    });
    refresh();
  }

  function onkeydown({ key }) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    choose((current + step + panels.length) % panels.length);
    buttons[current].focus();
  }

  choose(0);
  const list = el("div.tabs", { role: "tablist", onkeydown }, buttons);
  return { element: el("section.card.stack", list, bodies), refresh };
}
