"""Every example in the README and the manual runs, as a reader would run it: in order, in an empty folder."""

import contextlib
import io
import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

import ogive
from ogive.cli import main
from ogive.cli.app import app

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]

FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
NOT_RUN = re.compile(r"# Not run by the tests: \S")
MOST_NOT_RUN = 5
TOOLING = re.compile(r"\S*python3? -m (venv|pip|pytest|benchmarks)\b")
"""Commands that install, test or time ogive. They are no examples of its use."""


class Block(NamedTuple):
    line: int
    language: str
    title: str
    text: str


def blocks(page):
    source = page.read_text("utf-8")
    for fence in FENCE.finditer(source):
        language, _, rest = fence[2].partition(" ")
        title = rest.removeprefix("title=").strip('"')
        yield Block(source.count("\n", 0, fence.start(3)), language, title, textwrap.dedent(fence[3]))


def run_command(command):
    """Run one `ogive` command in this process, with any `> file` at its end."""
    program, *arguments = shlex.split(command, comments=True)
    assert Path(program).name == "ogive", f"Cannot run {command!r}. See CONTRIBUTING.md."
    if ">" not in arguments:
        assert main(arguments) == 0, command
        return
    *arguments, _, target = arguments
    with Path(target).open("w", encoding="utf-8") as file, contextlib.redirect_stdout(file):
        assert main(arguments) == 0, command


def run(block, page, names):
    """Run a block of code, and give what it printed."""
    announced = pytest.warns(ogive.OgiveWarning) if "# warns" in block.text else contextlib.nullcontext()
    with announced, contextlib.redirect_stdout(io.StringIO()) as printed:
        if block.language == "python":
            # The blank lines make a traceback point to the page's own line.
            exec(compile("\n" * block.line + block.text, str(page), "exec"), names)
        else:
            for command in re.split(r"\n| && ", block.text.replace("\\\n", " ")):
                if shlex.split(command, comments=True) and not TOOLING.match(command):
                    run_command(command)
    return printed.getvalue()


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    names, printed = {"__name__": "__main__"}, ""
    for block in blocks(page):
        assert block.language in ("python", "sh", "text", "csv", "json"), (
            f"Line {block.line} needs a language."
        )
        if NOT_RUN.match(block.text):
            continue
        if block.language in ("python", "sh"):
            printed = " ".join(run(block, page, names).split())
        elif block.title == "Output":
            for line in block.text.splitlines():
                assert " ".join(line.split()).removesuffix("...").strip() in printed
        elif block.title:
            Path(block.title).write_text(block.text, "utf-8")


def test_few_examples_are_excused():
    excused = [page.name for page in PAGES for block in blocks(page) if NOT_RUN.match(block.text)]
    assert len(excused) <= MOST_NOT_RUN, excused


def test_the_reference_has_every_public_name():
    text = "\n".join(page.read_text("utf-8") for page in (DOCS / "api").glob("*.md"))
    public = [*ogive.__all__, *(f"plot.{name}" for name in ogive.plot.__all__)]
    assert sorted(re.findall(r"(?m)^::: ogive\.(\S+)", text)) == sorted(public)


def test_every_command_is_listed():
    listed = set(re.findall(r"(?m)^\| `ogive ([a-z-]+)", (DOCS / "commands.md").read_text("utf-8")))
    assert listed == {name for name in app if not name.startswith("-")}


def test_every_page_is_in_the_navigation():
    listed = re.findall(r'"([\w/-]+\.md)"', (ROOT / "zensical.toml").read_text("utf-8"))
    assert sorted(listed) == sorted(page.relative_to(DOCS).as_posix() for page in PAGES[1:])


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_outside_the_site_lead_to_files(name):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / name).read_text("utf-8"))
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {ogive.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {ogive.__version__}" in (ROOT / "CHANGELOG.md").read_text("utf-8")
