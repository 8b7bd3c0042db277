// Building blocks. Strings only ever become text nodes, so nothing that users write is markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key === "for" || key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const panel = (title, aside, ...children) =>
  h("section.panel", {}, h("header", {}, h("h2", {}, title), aside), children);

export const empty = (title, advice) => h(".empty", {}, h("strong", {}, title), h("p", {}, advice));

export const note = (...text) => h("p.note", {}, text);

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

export const legend = (...entries) =>
  h(".legend", {}, entries.filter(Boolean).map(([mark, text]) => h("span", {}, h(`i.${mark}`), text)));

export function meter(part, whole) {
  const width = `${Math.min(100, (100 * part) / (whole || 1))}%`;
  return h(".meter", {}, h("i", { style: { width } }));
}

export const facts = (...pairs) =>
  h("dl.facts", {}, pairs.filter((pair) => pair && pair[1]).map(([name, value]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value))));

// A heading that starts with # is over a column of numbers. An empty column is left out.
export function table(headings, rows) {
  const filled = headings.map((_, at) => rows.some((row) => row[at]));
  const cell = (tag, at, content) => filled[at] && h(headings[at].startsWith("#") ? `${tag}.number` : tag, {}, content);
  return h(".scroll", {}, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading, at) => cell("th", at, heading.replace("#", ""))))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((content, at) => cell("td", at, content)))))));
}

export function tell(text, tone = "good") {
  const toast = h(`.toast.${tone}`, {}, text);
  fill(document.getElementById("toasts"), toast);
  setTimeout(() => toast.remove(), tone === "good" ? 5000 : 15000);
}

// Runs the action once at a time, and shows why it failed.
export function button(text, action, properties = {}) {
  async function onclick() {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      tell(error.message, "bad");
    } finally {
      element.disabled = false;
    }
  }
  const element = h("button", { type: "button", onclick, ...properties }, text);
  return element;
}
