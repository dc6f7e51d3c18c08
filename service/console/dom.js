// Building elements. A string only ever becomes a text node or an attribute's value.

/** `el("a.button", {href, onclick, style: {"--x": 1}}, "text", [more])`. Attributes are optional. */
export const el = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

/** Replaces an element's children. Arrays are flattened; null, undefined and false are skipped. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

function builder(namespace) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElementNS(namespace, tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) assign(element, name, value);
    element.classList.add(...classes);
    return fill(element, children);
  };
}

function assign(element, name, value) {
  if (value == null) return;
  if (name.startsWith("on")) {
    element.addEventListener(name.slice(2), value);
  } else if (name === "style") {
    // The content security policy allows this, where it would refuse a `style` attribute.
    for (const [property, setting] of Object.entries(value)) {
      element.style.setProperty(property, setting);
    }
  } else if (name === "class") {
    element.classList.add(...Object.keys(value).filter((key) => value[key]));
  } else if (typeof value === "boolean" && !name.startsWith("aria-")) {
    element.toggleAttribute(name, value);
  } else {
    element.setAttribute(name, value);
  }
}
