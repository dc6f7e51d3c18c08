// Shows the page that the address's fragment names.

import { get, key } from "./api.js";
import { el, fill } from "./dom.js";
import { problemView } from "./feedback.js";
import { datasetPage } from "./pages/dataset.js";
import { keyPage } from "./pages/key.js";
import { datasetsPage, modelsPage } from "./pages/lists.js";
import { versionPage } from "./pages/version.js";

const main = document.querySelector("main");
const forgetKey = document.querySelector("#forget-key");
let needsKey;
let visit;

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [address, query] = location.hash.split("?");
  const [, part, id] = address.split("/");
  const section = part === "datasets" ? part : "models";
  main.ariaBusy = true;
  const page = await build(section, id, new URLSearchParams(query), signal).catch(refusedPage);
  if (signal.aborted) return;

  main.ariaBusy = false;
  fill(main, page);
  forgetKey.hidden = !key.get();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  document.title = `${main.querySelector("h1").textContent} · Secateur`;
  scrollTo(0, 0);
  (main.querySelector("[type=password]") ?? main).focus({ preventScroll: true });
}

async function build(section, id, query, signal) {
  needsKey ??= (await get("console/access")).needs_key;
  if (needsKey && !key.get()) return keyPage(show);
  if (!id) return section === "datasets" ? datasetsPage() : modelsPage();
  const page = section === "datasets" ? datasetPage : versionPage;
  return page(decodeURIComponent(id), { query, signal, reload: show });
}

function refusedPage(problem) {
  if (problem.status === 401) return keyPage(show, problem);
  return el("div.page.stack", el("h1", "This page cannot be shown"), problemView(problem));
}

forgetKey.addEventListener("click", () => {
  key.forget();
  show();
});
addEventListener("hashchange", show);
show();
