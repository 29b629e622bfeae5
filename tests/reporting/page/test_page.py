"""The whole report in a browser."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.display.document import Document, Heading, Paragraph, Table
from ogive.reporting.writers import page

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    '"><img src=x onerror=alert(1)>',
    "$title ${style} `${data}`",
    "a_b & 50% &amp;",
    "Größe 身長",
    "__proto__",
    "two\u2028lines\x07",
]
NAMES = "#items tbody tr:visible th"


def written(fit, folder):
    return ogive.report(fit, folder / "report.html").read_bytes()


@pytest.fixture(scope="module")
def fit():
    answers = ogive.example("checklist").reset_index(drop=True)
    return ogive.fit(ogive.read(answers.assign(id=[f"person-{n}" for n in answers.index]), id="id"))


@pytest.fixture(scope="module")
def report(fit, tmp_path_factory):
    return written(fit, tmp_path_factory.mktemp("page"))


def test_the_page_names_no_person_and_no_other_file(report):
    assert b"person-" not in report
    assert set(re.findall(rb'(?:src|href)="(data:|.)', report)) == {b"data:", b"#"}


def test_sections_nest_and_the_explorer_follows_the_reading():
    parts = [Paragraph("x"), Heading("A", anchor="reading"), Heading("B", 2), Heading("C", 3), Heading("D")]
    main = page.render(Document(parts), {}).decode().partition("<main")[2].partition("</main>")[0]
    outline = " ".join(each or "/" for each in re.findall(r'<section id="([\w-]+)"|</section>', main))
    assert (
        outline
        == "reading reading-1 reading-1-1 / / / explorer sliders / pattern / precision / / section-2 /"
    )


def test_the_policy_stops_anything_added_to_the_page(visit, report):
    shown = visit(report.replace(b"</main>", b"</main><script>window.ran = true</script>"))
    assert shown.evaluate("window.ran") is None
    assert not shown.evaluate("fetch('data:,text').then(() => true, () => false)")
    assert shown.complaints
    assert all("Content Security Policy" in each for each in shown.complaints)
    shown.complaints.clear()


def test_the_table_sorts_filters_and_shows_the_picked_item(visit, fit, report):
    shown, items = visit(report), fit.items
    heading = shown.locator("#items").get_by_role("button", name="b", exact=True)
    for order in items.sort_values("b"), items.sort_values("b", ascending=False), items:
        heading.click()
        assert shown.locator(NAMES).all_inner_texts() == list(order.index)
    shown.fill("#item-filter", "RR")
    assert shown.locator(NAMES).all_inner_texts() == ["worried", "irritable"]
    assert shown.inner_text("#item-count") == "2 of 8 items"

    shown.locator("#items tbody tr:visible td").first.click()
    statistics = ogive.item_fit(fit).loc["worried"]
    facts = shown.inner_text("#item-detail .facts").replace("\xa0", " ")
    assert facts.startswith("worried")
    assert f"({statistics.df:.0f}) = {statistics.s_x2:.2f}" in facts
    assert f"infit = {statistics.infit:.2f}" in facts

    # What is drawn, read back through the chart's own gridlines.
    chart = shown.locator("#item-detail .chart > svg")

    def path(selector):
        return np.array(re.findall(r"[\d.]+", chart.locator(selector).last.get_attribute("d")), float)

    (left, zero, right), one = path(".axis"), path(".grid")[1]
    x, y = path("path[class=c0]").reshape(-1, 2).T
    curve = fit.model.probabilities(8 * (x - left) / (right - left) - 4)[:, items.index.get_loc("worried")]
    assert (zero - y) / (zero - one) == pytest.approx(curve, abs=0.002)
    points = np.array(chart.locator("circle").evaluate_all("all => all.map(each => each.cy.baseVal.value)"))
    observed = ogive.observed_expected(fit).query("item == 'worried' and score == 1")["observed"]
    assert (zero - points) / (zero - one) == pytest.approx(observed.to_numpy(), abs=0.002)


def test_every_control_works_by_keyboard(visit, fit, report):
    shown = visit(report)

    def tab_to(selector, *keys):
        for _ in range(150):
            shown.keyboard.press("Tab")
            if shown.evaluate("selector => document.activeElement.matches(selector)", selector):
                break
        else:
            pytest.fail(f"Tab never reaches {selector}")
        for key in keys:
            shown.keyboard.press(key)

    tab_to(".skip", "Enter")
    tab_to("#copy-apa", "Enter")
    assert shown.get_by_text("Copied, with its formatting.").is_visible()
    tab_to("#item-filter", "w")
    tab_to("#items .sort", "Enter")
    assert shown.locator(NAMES).all_inner_texts() == ["overwhelmed", "withdrawn", "worried"]
    tab_to("#items .pick", "Space", "ArrowDown")
    assert shown.inner_text("#item-detail h4") == "withdrawn"
    tab_to("#item-detail a", "Enter")
    tab_to("#slider-c", "ArrowRight", "ArrowRight")
    slope = f"{fit.items.a['withdrawn']:.2f}"
    assert shown.locator("#slider-controls data").all_inner_texts()[:3:2] == [slope, "0.02"]
    tab_to("#pattern-presets button:last-child", "Enter")
    tab_to("#pattern-answers input", "Space")
    assert shown.inner_text("[data-key=total] dd") == "7 of 8"
    tab_to("#precision-items input", "Space")
    assert shown.inner_text("[data-key=items] dd") == "7 of 8"


def test_the_copied_text_is_the_apa_text_with_its_formatting(visit, fit, report):
    shown = visit(report, permissions=["clipboard-read"])
    shown.click("#copy-apa")
    plain, styled = shown.evaluate(
        """async () => {
            const [copy] = await navigator.clipboard.read();
            const read = async type => (await copy.getType(type)).text();
            return Promise.all(["text/plain", "text/html"].map(read));
        }"""
    )
    # Only the report has figures to point to.
    paragraphs = [each for each in plain.replace("\xa0", " ").split("\n\n") if not each.startswith("Figure")]
    assert paragraphs == ogive.apa(fit).split("\n\n")
    assert re.search(r"<i>M</i><sub>2</sub>", styled)


def test_without_scripts_it_is_a_plain_report(visit, report):
    shown = visit(report, java_script_enabled=False)
    assert shown.locator(NAMES).count() == 8
    assert shown.locator(":is(button, input, select):visible").count() == 0
    assert "needs JavaScript" in shown.inner_text("#explorer")
    for link in shown.locator("nav a").all():
        assert shown.locator(link.get_attribute("href")).inner_text().startswith(link.inner_text())


def test_it_fits_a_phone_and_prints_whole_tables_without_controls(visit, report):
    shown = visit(report, viewport={"width": 340, "height": 640})
    assert shown.evaluate("document.documentElement.scrollWidth") == 340
    pictures = shown.locator("img").evaluate_all(
        "all => all.map(each => each.naturalWidth > 0 && !!each.alt)"
    )
    assert set(pictures) == {True}
    shown.fill("#item-filter", "tired")
    shown.emulate_media(media="print")
    assert shown.locator(NAMES).count() == 8
    assert shown.locator(":is(nav, input, select, #copy-apa, #explorer):visible").count() == 0


def test_hostile_names_and_labels_stay_text(visit, fit, tmp_path):
    answers = ogive.simulate(fit, 400).set_axis(HOSTILE, axis=1)
    # A reversed item has a mark after its name in the table.
    answers[HOSTILE[0]] = 1 - answers[HOSTILE[0]]
    answers["group"] = pd.Series(["</script><b>", "<i>"]).take(answers.index % 2).to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        content = written(ogive.fit(ogive.read(answers, group="group")), tmp_path)
    shown = visit(content, viewport={"width": 340, "height": 640})
    expected = [*HOSTILE[:-1], r"two\u2028lines\x07"]
    for selector in "#start-item option", "#pattern-answers span", "#precision-items span":
        assert shown.locator(selector).all_text_contents() == expected
    for pick, name in zip(shown.locator("#items .pick").all(), expected, strict=True):
        pick.press("Enter")
        assert shown.text_content("#item-detail h4") == name
    assert "</script><b>" in shown.inner_text("#explorer-scope")
    assert shown.locator("script").count() == 2
    assert shown.locator("[onerror]").count() == 0
    assert shown.evaluate("document.documentElement.scrollWidth") == 340


def test_a_long_table_says_how_many_rows_it_has_and_unfolds(visit):
    table = Table(pd.DataFrame({"x": range(60)}), None, "Long", label="Table 1")
    shown = visit(page.render(Document([Heading("Rows"), table])))
    hidden = "box => box.scrollHeight - box.clientHeight"
    assert shown.locator(".scroll").evaluate(hidden) > 500
    shown.get_by_role("button", name="Show all 60 rows").press("Enter")
    assert shown.locator(".scroll").evaluate(hidden) == 0
    shown.emulate_media(media="print")
    assert not shown.locator(".unfold").is_visible()
