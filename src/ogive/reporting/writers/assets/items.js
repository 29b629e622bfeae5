// The item table: sorting, filtering, and the picked item's curves and fit.

const ALPHABET = new Intl.Collator("en", { numeric: true });
const TALL_ROWS = 16;

function cellValue(cell) {
  const text = cell.textContent.trim();
  if (!cell.matches(".n")) return text || null;
  const number = parseFloat(text.replace("−", "-").replace("∞", "Infinity").replace(/[<>,\s]/g, ""));
  // "< .001" belongs below .001.
  return Number.isNaN(number) ? null : number + ({ "<": -1e-9, ">": 1e-9 }[text[0]] ?? 0);
}

/** Each heading sorts upward, then downward, then back to the report's order. Blanks stay last. */
function startSorting(table, rows) {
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

function startFiltering(table, rows) {
  const folded = (text) => text.toLowerCase().replaceAll("−", "-");
  const texts = rows.map((row) => folded([...row.cells].map((cell) => cell.textContent).join("\n")));
  const status = html("span", { role: "status", id: "item-count" });
  const oninput = ({ target }) => {
    const words = folded(target.value).split(/\s+/).filter(Boolean);
    rows.forEach((row, at) => row.classList.toggle("filtered", !words.every((word) => texts[at].includes(word))));
    const shown = rows.filter((row) => !row.matches(".filtered")).length;
    status.textContent = words.length ? `${shown.toLocaleString("en-US")} of ${counted(rows.length, "item")}` : "";
  };
  const field = html("label", {}, "Filter ", html("input", { type: "search", id: "item-filter", oninput }));
  table.parentElement.before(html("div", { class: "row" }, field, status));
}

function startPicking(test, host, rows, explore) {
  const detail = html("div", { id: "item-detail", class: "panel", role: "region", "aria-label": "The picked item" });
  const named = new Map(test.items.map((item) => [item.name, item]));
  const picks = rows.filter((row) => named.has(row.cells[0].textContent));
  if (!picks.length) return;
  const pick = (picked) => {
    for (const row of picks) row.cells[0].firstChild.setAttribute("aria-pressed", row === picked);
    showItem(test, named.get(picked.cells[0].textContent), detail, explore);
  };
  for (const row of picks) {
    row.cells[0].replaceChildren(html("button", { type: "button", class: "pick" }, [...row.cells[0].childNodes]));
    row.addEventListener("click", () => {
      pick(row);
      if (detail.getBoundingClientRect().top > innerHeight - 200) detail.scrollIntoView({ block: "nearest" });
    });
  }
  const which = picks.length < rows.length ? "an underlined item" : "an item";
  byId("item-count").before(html("span", {}, `Pick ${which} to see its curve, or a heading to sort.`));
  host.after(detail);
  pick(picks[0]);
}

function showItem(test, item, detail, explore) {
  const binary = item.scores.length === 2;
  const categories = binary ? [1] : [...item.scores.keys()];
  const style = (category) => nthStyle(binary ? 0 : category);
  const lines = categories.map((category) => ({
    name: binary ? "Model" : item.labels[category],
    style: style(category),
    y: item.logChances[category].map(Math.exp),
  }));
  const points = categories.flatMap((category) =>
    item.points
      .filter(([score]) => score === item.scores[category])
      .map(([, x, y, low, high]) => ({ style: style(category), x, y, low, high })),
  );
  const chart = html("div", { class: "chart" });
  // These hold only numbers and symbols, written and escaped by the program that made the page.
  const statistics = item.fit.map((markup) => Object.assign(html("li"), { innerHTML: markup }));
  const facts = html(
    "div",
    { class: "facts", "aria-live": "polite" },
    html("h4", {}, item.name),
    [item.wording, item.status && `Status: ${item.status}.`].filter(Boolean).map((text) => html("p", {}, text)),
    html("ul", {}, statistics),
    html("p", { class: "note" }, "Points are the observed proportions, with 95% intervals, in groups of people " +
      "with similar scores on the other items."),
    html("a", { href: "#sliders", onclick: () => explore(item) }, "Reshape this item"),
  );
  detail.replaceChildren(html("div", { class: "beside" }, chart, facts));
  drawChart(chart, {
    theta: test.theta,
    range: test.drawn,
    lines: [{ name: "Where people are", style: "ground", y: test.density }, ...lines],
    points,
    top: 1,
    axis: "Probability",
    label: `The ${binary ? "curve" : "category curves"} of ${item.name}, with observed proportions`,
    height: 270,
  });
}

function startItemTable(test, explore) {
  const host = document.querySelector("figure#items");
  const table = host?.querySelector("table");
  if (!table) return;
  const rows = [...table.tBodies[0].rows];
  table.parentElement.classList.toggle("tall", rows.length > TALL_ROWS);
  startSorting(table, rows);
  startFiltering(table, rows);
  if (test) startPicking(test, host, rows, explore);
}
