// Elements and numbers. Strings always become text nodes, so that no item's name is ever read as markup.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat());
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);
const italic = (text) => html("i", {}, text);
const counted = (count, noun) => `${written(count, 0)} ${noun}${count === 1 ? "" : "s"}`;

function written(value, digits = 2) {
  if (Number.isNaN(value)) return "—";
  if (Math.abs(value) >= 1e6) return value > 0 ? "∞" : "−∞";
  const text = value.toFixed(digits).replace(/^(-?\d+)(\d{3})/, "$1,$2");
  return text.replace(/^-(?=[0.]+$)/, "").replace("-", "−");
}

/** A rounded number that keeps its full value in an attribute. */
const figure = (value, digits = 2) => html("data", { value }, written(value, digits));
/** The same for one that cannot pass 1, which APA style writes with no leading zero. */
const bounded = (value, digits = 2) => html("data", { value }, written(value, digits).replace("0.", "."));
/** A probability, which rounding must not turn into an impossibility. */
const probability = (value) => (value < 0.001 ? html("data", { value }, "< .001") : bounded(value, 3));

/** Fills a description list from `{key: [term, ...description]}`. */
function describe(list, entries) {
  const entry = ([key, [term, ...description]]) =>
    html("div", { "data-key": key }, html("dt", {}, term), html("dd", {}, ...description));
  list.replaceChildren(...Object.entries(entries).map(entry));
}

/** A table whose first column heads its rows and whose others hold numbers. */
function numberTable(headers, rows) {
  const heading = (text, place) => html("th", { scope: "col", class: place ? "n" : "" }, text);
  const cell = (text, place) => (place ? html("td", { class: "n" }, text) : html("th", { scope: "row" }, text));
  const body = html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))));
  return html("table", {}, html("thead", {}, html("tr", {}, headers.map(heading))), body);
}

const isKey = (item, category) => item.keyed && item.points[category] > 0;
const optionName = (item, category) => `${item.labels[category]}${isKey(item, category) ? " (key)" : ""}`;

function itemChoice(item, control) {
  const name = html("span", {}, item.name);
  const parts = control.type === "checkbox" ? [control, name] : [name, control];
  return html("label", { title: item.wording || item.name }, parts);
}
