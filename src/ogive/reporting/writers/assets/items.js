// Long tables and the item table: sorting, filtering, and the picked item's curves and fit.

const ALPHABET = new Intl.Collator("en", { numeric: true });
const TALL_ROWS = 20;
const POINTS =
  "Points are observed proportions, with 95% intervals, among people with similar scores on the other items. " +
  "Dashes are what the model expects of those people.";

function cellValue(cell) {
  const text = (cell.querySelector("data")?.value ?? cell.textContent).trim();
  if (!cell.matches(".n")) return text || null;
  const number = parseFloat(text.replace("−", "-").replace("∞", "Infinity").replace(/[<>,\s]/g, ""));
  // "< .001" belongs below .001.
  return Number.isNaN(number) ? null : number + ({ "<": -1e-9, ">": 1e-9 }[text[0]] ?? 0);
}

/** Each heading sorts upward, then downward, then back to the report's order. Blanks stay last. */
function startSorting(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const sort = () => {
      const order = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")];
      for (const each of headings) each.removeAttribute("aria-sort");
      const keyed = rows.map((row) => ({ row, value: cellValue(row.cells[column]) }));
      if (order) {
        heading.setAttribute("aria-sort", order);
        const sign = order === "ascending" ? 1 : -1;
        keyed.sort(({ value: one }, { value: other }) => {
          if (one === null || other === null) return (one === null) - (other === null);
          return sign * (typeof one === "string" ? ALPHABET.compare(one, other) : one - other || 0);
        });
      }
      table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
    };
    heading.replaceChildren(button([...heading.childNodes], sort, { class: "sort" }));
  });
}

/** The page is `partial` if it holds the curves of only some of the items that have them. */
function startFiltering(table, rows, partial) {
  const folded = (text) => text.toLowerCase().replaceAll("−", "-");
  const texts = rows.map((row) => folded([...row.cells].map((cell) => cell.textContent).join("\n")));
  const status = html("span", { role: "status", id: "item-count" });
  const field = html("input", { type: "search", id: "item-filter" });
  const box = html("input", { type: "checkbox", id: "item-curves" });
  const oninput = () => {
    const words = folded(field.value).split(/\s+/).filter(Boolean);
    const passes = (row, at) =>
      words.every((word) => texts[at].includes(word)) && (!box.checked || row.querySelector(".pick"));
    rows.forEach((row, at) => row.classList.toggle("filtered", !passes(row, at)));
    const shown = rows.filter((row) => !row.matches(".filtered")).length;
    status.textContent = words.length || box.checked ? `${written(shown, 0)} of ${counted(rows.length, "item")}` : "";
  };
  const fields = [html("label", {}, "Filter", field)];
  if (partial) fields.push(html("label", {}, box, "Only items with a curve in this page"));
  table.parentElement.before(html("div", { class: "row", oninput }, fields, status));
}

function startPicking(test, host, rows, explore) {
  const detail = html("div", { id: "item-detail", class: "panel", role: "region", "aria-label": "The picked item" });
  const named = new Map(test.items.map((item) => [item.name, item]));
  // A superscript after a name points to the table's note.
  const nameIn = (cell) => [...cell.childNodes].filter((node) => node.nodeName !== "SUP").map((node) => node.textContent);
  const items = new Map(rows.map((row) => [row, named.get(nameIn(row.cells[0]).join(""))]));
  const picks = rows.filter((row) => items.get(row));
  if (!picks.length) return;
  const pick = (picked) => {
    for (const row of picks) row.cells[0].firstChild.setAttribute("aria-pressed", row === picked);
    showItem(test, items.get(picked), detail, explore);
  };
  for (const row of picks) {
    row.cells[0].replaceChildren(html("button", { type: "button", class: "pick" }, [...row.cells[0].childNodes]));
    row.addEventListener("click", () => {
      pick(row);
      if (detail.getBoundingClientRect().top > innerHeight - 200) detail.scrollIntoView({ block: "nearest" });
    });
  }
  host.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !event.target.matches(".pick")) return;
    event.preventDefault();
    const shown = [...host.querySelectorAll("tr:not(.filtered) .pick")];
    const next = shown[shown.indexOf(event.target) + step];
    if (!next) return;
    next.focus();
    pick(next.closest("tr"));
  });
  const which = picks.length < rows.length ? "an underlined item" : "an item";
  byId("item-count").before(html("span", {}, `Pick ${which} to see its curve, or a heading to sort.`));
  host.after(detail);
  pick(picks[0]);
}

function marksNote(marks) {
  if (!marks.length) return "";
  if (!marks[0].name) return " The triangle marks the item’s location.";
  const disorder = marks.some((mark) => mark.odd) ? " The orange ones are out of order." : "";
  return ` Triangles mark the item’s locations, by the score that each leads into.${disorder}`;
}

function showItem(test, item, detail, explore) {
  const binary = item.ordered && item.scores.length === 2;
  const categories = binary ? [1] : [...item.scores.keys()];
  const style = (category) => `${nthStyle(binary ? 0 : category)}${isKey(item, category) ? " key" : ""}`;
  const lines = categories.map((category) => ({
    name: binary ? "Model" : optionName(item, category),
    style: style(category),
    y: item.logChances[category].map(Math.exp),
  }));
  const points = categories.flatMap((category) =>
    item.observed
      .filter(([score]) => score === item.scores[category])
      .map(([, x, y, low, high, expected]) => ({ style: style(category), x, y, low, high, expected })),
  );
  const marks = item.marks.map(([x, score, odd]) => ({ x, odd, name: greatest(item.points) > 1 ? `${score}` : "" }));
  const chart = html("div", { class: "chart" });
  // These hold only numbers and symbols, written and escaped by the program that made the page.
  const statistics = item.fit.map((markup) => Object.assign(html("li"), { innerHTML: markup }));
  const facts = html(
    "div",
    { class: "facts", "aria-live": "polite" },
    html("h4", {}, item.name),
    [item.wording, item.status && `Status: ${item.status}.`].filter(Boolean).map((text) => html("p", {}, text)),
    html("ul", {}, statistics),
    html("p", { class: "note" }, POINTS, marksNote(marks)),
    html("a", { href: "#sliders", onclick: () => explore(item) }, "Reshape this item"),
  );
  detail.replaceChildren(html("div", { class: "beside" }, chart, facts));
  drawChart(chart, {
    theta: test.theta,
    range: test.drawn,
    lines: binary ? [{ name: "Where people are", style: "ground", y: test.density }, ...lines] : lines,
    points,
    marks,
    top: 1,
    axis: "Probability",
    label: `The ${binary ? "curve" : "category curves"} of ${item.name}, with observed proportions`,
    height: 270,
  });
}

/** A long table scrolls in a box of its own, so that it does not bury what follows, until it is unfolded. */
function startLongTables() {
  for (const table of document.querySelectorAll("figure table")) {
    const long = table.tBodies[0].rows.length > TALL_ROWS;
    const box = table.parentElement;
    if (long) {
      const all = `Show all ${counted(table.tBodies[0].rows.length, "row")}`;
      const fold = () => {
        const folded = box.classList.toggle("tall");
        control.textContent = folded ? all : "Show fewer rows";
        control.setAttribute("aria-expanded", !folded);
      };
      const control = html("button", { type: "button", class: "unfold" });
      control.addEventListener("click", () => {
        fold();
        if (box.matches(".tall")) control.scrollIntoView({ block: "nearest" });
      });
      fold();
      box.after(control);
    }
    if (long || table.closest("#items")) startSorting(table);
  }
}

function startItemTable(test, explore) {
  const host = document.querySelector("figure#items");
  const table = host?.querySelector("table");
  if (!table) return;
  const rows = [...table.tBodies[0].rows];
  startFiltering(table, rows, test && test.items.length < test.calibrated);
  if (test) startPicking(test, host, rows, explore);
}
