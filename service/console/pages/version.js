// A version's page, by its status: the progress of training, why it failed, or the model itself.

import { get, path, referenceOf, remove } from "../api.js";
import { el, fill } from "../dom.js";
import { action, problemView, warningsView } from "../feedback.js";
import { counted, moment, percent, words } from "../format.js";
import { workbench } from "../model/workbench.js";
import { card, heading } from "../widgets.js";
import { versionsCard } from "./lists.js";

const POLL_MILLISECONDS = 400;

const unfinished = ({ status }) => status === "queued" || status === "training";

export async function versionPage(reference, visit) {
  const level = visit.query.get("level") ?? "auto";
  const version = await get(path`v1/models/${reference}`, { prune_level: level });
  const { name, target, status, options, dataset } = version;
  const again =
    dataset && `${path`#/datasets/${dataset}`}?${new URLSearchParams({ name, target })}`;
  const top = heading(
    [name, " ", el("span.badge", `version ${version.version}`)],
    [
      ["Predicts ", el("b", target)],
      status === "ready" && ` from ${counted(version.features.length, "feature")}`,
      options.algorithm && ` · preset ${options.algorithm}`,
      ` · ${moment(version.created_at)}`,
    ],
    again && !unfinished(version) && el("a.button", { href: again }, "Train again"),
  );
  if (status !== "ready") {
    const state = unfinished(version)
      ? progressCard(version, again, visit)
      : card("Training failed", problemView(new Error(version.failure.detail)));
    return el("div.page.stack", top, state, versionsCard(version));
  }
  return el(
    "div.page.wide.stack",
    top,
    warningsView(version.warnings),
    await workbench(version, visit.signal),
    versionsCard(version),
    optionsCard(options),
  );
}

function progressCard(version, whenCancelled, { signal, reload }) {
  const url = path`v1/models/${referenceOf(version)}`;
  const [bar, text, outlet] = [el("progress", { "aria-label": "Training" }), el("p"), el("div")];
  const trouble = el("div");
  let cancelling = false;

  function show({ status, progress }) {
    bar.value = progress;
    text.textContent =
      status === "queued" ? "Waiting for a trainer…" : `${percent(progress, 0)} done`;
    setTimeout(poll, POLL_MILLISECONDS);
  }

  async function poll() {
    if (signal.aborted) return;
    try {
      if (!cancelling) version = await get(url);
      fill(trouble);
    } catch (problem) {
      fill(trouble, problemView(problem));
      // A job outlives a restart of the server, so only a refusal is final.
      if (problem.status < 500) return;
    }
    if (unfinished(version)) show(version);
    else if (!signal.aborted) reload();
  }

  async function cancel() {
    cancelling = true;
    await remove(url).catch((problem) => {
      cancelling = false;
      throw problem;
    });
    location.hash = whenCancelled ?? "#/models";
  }

  show(version);
  const button = el("button", { onclick: action(outlet, cancel) }, "Cancel training");
  return card("Training", bar, el("div.row.apart", text, button), trouble, outlet);
}

function optionsCard(options) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const entries = Object.entries(options)
    .filter(([, value]) => value != null && !["{}", "[]"].includes(text(value)))
    .map(([name, value]) => el("div", el("dt", words(name)), el("dd", text(value))));
  return card("Training options", el("dl.options", entries));
}
