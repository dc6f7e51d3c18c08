// Asking for an API key.

import { get, key } from "../api.js";
import { el } from "../dom.js";
import { action, problemView } from "../feedback.js";
import { field } from "../widgets.js";

export function keyPage(proceed, refusal) {
  const outlet = el("div", refusal && problemView(refusal));
  const input = el("input", { type: "password", required: true, autocomplete: "off" });

  async function submit() {
    key.set(input.value.trim());
    try {
      await get("v1/models", { limit: 1 });
    } catch (problem) {
      key.forget();
      throw problem;
    }
    proceed();
  }

  return el(
    "form.card.stack.dialogue",
    { onsubmit: action(outlet, submit) },
    el("h1", "Enter a key"),
    el("p.muted", "A read key can look at models. A write key can also upload, train and delete."),
    field("API key", input, [
      "It is kept until this tab closes. To make one: ",
      el("code", "secateur keys create NAME --scope write"),
    ]),
    outlet,
    el("button.primary", "Continue"),
  );
}
