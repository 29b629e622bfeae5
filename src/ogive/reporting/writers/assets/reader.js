// What helps with reading any report: the contents, and copying the APA text.

const APA_SECTIONS = "#method, #results, #references";
const MANUSCRIPT = "font-family:'Times New Roman',serif;font-size:12pt;line-height:200%;margin:0;";

function startContents() {
  const contents = document.querySelector("nav details");
  const wide = matchMedia("(min-width: 64rem)");
  const fold = () => (contents.open = wide.matches);
  wide.addEventListener("change", fold);
  fold();

  const links = [...contents.querySelectorAll("a")];
  const mark = () => {
    const passed = (link) => byId(link.getAttribute("href").slice(1)).getBoundingClientRect().top < innerHeight / 4;
    const current = links.filter(passed).at(-1) ?? links[0];
    for (const link of links) link.setAttribute("aria-current", link === current);
  };
  addEventListener("scroll", mark, { passive: true });
  mark();
}

/** Whether `text` has the reference's first author, closely followed by its year. */
function cites(text, reference) {
  const [, author, year] = reference.textContent.match(/^([^,.]+).*?\((\d{4})/) ?? [];
  return !author || text.split(author).slice(1).some((after) => after.match(/\d{4}/)?.[0] === year);
}

/** The APA sections' headings and paragraphs, and the references that they cite, as HTML and as plain text. */
function apaText() {
  const all = [...document.querySelectorAll(`:is(${APA_SECTIONS}) :is(h2, h3, h4, p)`)];
  const prose = all.filter((block) => !block.closest("figure, .panel, .note, .reference"));
  const text = prose.map((block) => block.textContent).join("\n");
  const blocks = all.filter((block) => prose.includes(block) || (block.matches(".reference") && cites(text, block)));
  const styled = (block) => {
    if (block.tagName !== "P") {
      const centred = block.parentElement.matches(APA_SECTIONS) ? "text-align:center" : "";
      return `<p style="${MANUSCRIPT}${centred}"><b>${block.innerHTML}</b></p>`;
    }
    const indent = block.matches(".reference") ? "margin-left:0.5in;text-indent:-0.5in" : "text-indent:0.5in";
    return `<p style="${MANUSCRIPT}${indent}">${block.innerHTML}</p>`;
  };
  return {
    "text/html": `<meta charset="utf-8">${blocks.map(styled).join("\n")}`,
    "text/plain": blocks.map((block) => block.textContent).join("\n\n"),
  };
}

/** Through a copy event, which needs no permission and so works from a file and from a plain HTTP server. */
function copied(forms) {
  const supply = (event) => {
    for (const [type, content] of Object.entries(forms)) event.clipboardData.setData(type, content);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return done;
}

function startCopying() {
  const section = document.querySelector("#method, #results");
  if (!section) return;
  const status = html("span", { role: "status" }, "The method, the results and their references.");
  const copy = () => {
    // Safari copies only when something is selected, and a reader can then copy by hand if this fails.
    getSelection().selectAllChildren(section);
    const done = copied(apaText());
    if (done) getSelection().removeAllRanges();
    status.textContent = done ? "Copied, with its formatting." : "The browser refused. Select the text and copy it.";
  };
  const control = button("Copy the APA text", copy, { id: "copy-apa" });
  section.firstElementChild.after(html("div", { class: "row" }, control, status));
}
