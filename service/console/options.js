// Form fields for the API's options. Their choices and hints come from its OpenAPI document.

import { get } from "./api.js";
import { el } from "./dom.js";
import { withCode } from "./feedback.js";
import { field, select } from "./widgets.js";

let openapi;

/** The JSON schemas of a named object's fields. */
export async function propertiesOf(schemaName) {
  openapi ??= await get("openapi.json");
  return openapi.components.schemas[schemaName].properties;
}

export const choicesOf = (property) => property.enum.filter((choice) => choice !== null);

/** `read()` gives the options that were filled in, as text, which the API takes for any type. */
export function optionFields(properties, names) {
  const controls = names.map((name) => control(name, properties[name]));
  const fields = controls.map((each) =>
    field(el("code", each.name), each, withCode(properties[each.name].description)),
  );
  const read = () =>
    Object.fromEntries(
      controls.filter(({ value }) => value).map(({ name, value }) => [name, value]),
    );
  return { element: el("div.fields", fields), controls, read };
}

function control(name, property) {
  const is = (type) => [property.type].flat().includes(type);
  const unset = ["", "default"];
  if (property.enum) return select({ name }, [unset, ...choicesOf(property)]);
  if (is("boolean")) return select({ name }, [unset, "true", "false"]);
  if (is("integer") || is("number")) {
    return el("input", { name, type: "number", step: is("integer") ? 1 : "any" });
  }
  const placeholder = is("array") ? "a JSON list" : null;
  return el("input", { name, placeholder, autocomplete: "off", spellcheck: "false" });
}
