import os
import shutil

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="install playwright to test the page")
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    program = os.environ.get("OGIVE_BROWSER") or next(filter(None, found), None)
    if not program:
        pytest.skip("install Chromium, or name a build of it in OGIVE_BROWSER, to test the page")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    """Gives an offline tab with some options. Starting one is slow, so tests take turns with it."""
    tabs = {}

    def with_options(**options):
        if str(options) not in tabs:
            page = tabs[str(options)] = browser.new_page(offline=True, **options)
            page.on("request", lambda request: page.requested.append(request.url))
            for event in "console", "pageerror", "dialog":
                page.on(event, lambda what: page.complaints.append(str(what)))
        return tabs[str(options)]

    return with_options


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a page from a file. The test fails if the page logs, raises or requests anything."""
    path, pages = tmp_path / "page.html", set()

    def open_page(content, **options):
        path.write_bytes(content)
        page = tab(**options)
        if page not in pages:
            page.complaints, page.requested = [], []
            page.emulate_media(media="screen")
            pages.add(page)
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        assert page.complaints == []
        assert {url for url in page.requested if not url.startswith("data:")} == {path.as_uri()}
