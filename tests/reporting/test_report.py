"""The files: what they hold, what they never hold, and what they never replace."""

import html
import re
import shlex
import zipfile
from pathlib import Path

import docx
import pytest

import ogive
from ogive.cli import main
from ogive.cli.analyze import _public
from ogive.reporting.sections.analysis import Analysis

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
FORMATS = ["html", "docx", "md", "tex"]
HOSTILE = [
    "<script>x</script>",
    "=SUM(A1)",
    "a_b & 50%",
    "$x$ {0} *y*",
    r"\input{z}",
    "[l](u)|Größe",
    "問\x07題",
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def one_figure(monkeypatch):
    """Drawing all twelve takes a second."""
    charts = Analysis.charts.func
    monkeypatch.setattr(
        Analysis, "charts", property(lambda self: {"information": charts(self)["information"]})
    )


@pytest.fixture(scope="module")
def fit():
    return ogive.fit(ogive.example("lsat7"))


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def source_text(path):
    if path.suffix != ".docx":
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


def test_hostile_names_stay_text_and_no_id_appears():
    frame = ogive.example("checklist").astype("Int64")
    frame.columns = [*HOSTILE, "plain"]
    frame.index = [f"secret{row % 799}" for row in range(800)]
    frame.iloc[5] = None
    frame["plain"] = 1 - frame["plain"]
    frame.rename_axis("id").to_csv("<b>&_.csv")
    assert main(["analyze", "<b>&_.csv", "--out", "out", "--reports", ",".join(FORMATS)]) == 0
    assert "secret0" in Path("out/results.json").read_text()
    texts = {suffix: source_text(Path(f"out/report.{suffix}")) for suffix in FORMATS}
    for text in texts.values():
        assert "on more than one row" in text
        assert "secret" not in text
        assert "\x07" not in text

    tables = docx.Document("out/report.docx").tables
    stubs = next([cell.text for cell in each.columns[0].cells] for each in tables if len(each.rows) == 9)
    assert stubs[1:7] == HOSTILE[:6]
    assert not re.search("<script>x|<b>&", texts["html"])
    assert all(name in html.unescape(texts["html"]) for name in HOSTILE[:6])
    outside_code = re.sub(r"(?s)```.*?```", "", texts["md"])
    assert not re.search(r"(?<!\\)(<script|\$x|\*y\*|\[l\])", outside_code)
    assert not re.search(r"\\input\b|a_b|50%|\$x\$", texts["tex"])
    assert re.search(r"a\\_\S*b \\& 50\\%", texts["tex"])


@pytest.mark.usefixtures("one_figure")
@pytest.mark.parametrize("suffix", FORMATS)
def test_only_an_unedited_report_is_replaced(fit, suffix):
    path = ogive.report(fit, f"r.{suffix}")
    assert "2PL" in source_text(path)
    assert "Rasch model was fitted" in source_text(ogive.report(fit.refit(model="rasch"), path))
    written = path.read_bytes()
    for content in b"my notes", b"", written + b"more", written[:40] + b"?" + written[41:]:
        path.write_bytes(content)
        before = contents()
        with pytest.raises(ogive.OgiveError, match="will not be overwritten"):
            ogive.report(fit, path)
        assert contents() == before


@pytest.mark.usefixtures("one_figure")
def test_a_figure_file_of_the_users_is_kept(fit):
    ogive.report(fit, "r.md")
    (figure,) = Path().glob("*.png")
    figure.write_bytes(b"retouched")
    before = contents()
    with pytest.raises(ogive.OgiveError, match=figure.name):
        ogive.report(fit, "r.md")
    assert contents() == before


@pytest.mark.usefixtures("one_figure")
def test_a_failed_write_leaves_the_earlier_report(fit, monkeypatch):
    ogive.report(fit, "r.md")
    before, steps, rename = contents(), iter(range(9)), Path.rename

    def failing(path, target):
        if next(steps) == 3:
            raise OSError(28, "No space left")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(ogive.OgiveError, match="No space left"):
        ogive.report(fit.refit(model="rasch"), "r.md")
    assert contents() == before


def test_bad_requests_are_refused(fit, capsys):
    with pytest.raises(ogive.OgiveError, match=r"r\.pdf.*\.docx"):
        ogive.report(fit, "r.pdf")
    with pytest.raises(ogive.ModelError, match="not Model"):
        ogive.apa(fit.model)
    assert main(["analyze", "example:lsat7", "--reports", "pdf"]) == 2
    assert "html, docx, md and tex" in capsys.readouterr().err
    assert not contents()


@pytest.mark.usefixtures("one_figure")
def test_analyze_writes_everything_or_nothing_and_never_mixes_runs(monkeypatch):
    command, numbers = (
        ["analyze", "example:lsat7", "--out", "out"],
        {"items.csv", "scores.csv", "score_table.csv", "model.json"},
    )
    assert main(command) == 0
    before = contents("out")
    assert before.keys() == {"report.html", "report.docx", "results.json", *numbers}
    with monkeypatch.context() as patch:
        patch.setattr("ogive.reporting.writers.word.render", lambda _: Path("absent").read_bytes())
        assert main([*command, "--model", "rasch"]) == 2
    assert contents("out") == before

    Path("out/report.docx").write_bytes(b"edited")
    assert main(command) == 2
    assert main([*command, "--reports", "none"]) == 0
    assert contents("out").keys() == {"report.docx", "results.json", *numbers}
    assert contents("out")["report.docx"] == b"edited"


@pytest.mark.usefixtures("one_figure")
def test_the_command_in_the_report_reproduces_the_run():
    ogive.example("checklist").to_csv("my data.csv")
    options = ["--model", "3pl", "--fixed", "c=0.1", "--items", "tired:withdrawn", "--reverse", "tired"]
    assert main(["analyze", "my data.csv", *options, "--reports", "md", "--out", "first"]) == 0
    command = re.findall(r"(?m)^ogive analyze .*", Path("first/report.md").read_text(encoding="utf-8"))[-1]
    assert main([*shlex.split(command)[1:], "--reports", "md", "--out", "second"]) == 0
    assert contents("first") == contents("second")


def test_an_address_loses_its_secrets():
    assert _public("https://me:p@ss@example.org/a.csv?token=1#x") == "https://example.org/a.csv"
    assert _public("me@home?.csv") == "me@home?.csv"


@pytest.mark.parametrize("arguments", ["chess_long.csv", "science.csv", "sat12_raw.csv --key sat12_key.csv"])
def test_real_data(real_data, arguments):
    words = [str(real_data / word) if "." in word else word for word in arguments.split()]
    assert main(["analyze", *words, "--out", "out"]) == 0
    word = docx.Document("out/report.docx")
    assert len(word.tables) >= 5
    assert (
        len(word.inline_shapes) == Path("out/report.html").read_text(encoding="utf-8").count('-figure"') >= 10
    )


@pytest.mark.usefixtures("one_figure")
def test_a_large_bank_is_summarized_on_paper_and_whole_on_the_page(monkeypatch):
    monkeypatch.setattr("ogive.reporting.sections.items.MOST_ON_PAPER", 7)
    monkeypatch.setattr("ogive.reporting.sections.items.MOST_LISTED", 7)
    fit = ogive.fit(ogive.example("checklist"))
    table = docx.Document(ogive.report(fit, "report.docx")).tables[0]
    rows = {row.cells[0].text: [cell.text for cell in row.cells[1:]] for row in table.rows}
    assert len(rows) == 6
    assert rows["Median"][1:3] == [f"{fit.items[name].median():.2f}" for name in ("a", "se_a")]
    assert '<figure id="items">' in ogive.report(fit, "report.html").read_text(encoding="utf-8")
