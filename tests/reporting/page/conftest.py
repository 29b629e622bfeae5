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


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, offline. The test fails if the page logs, raises or requests anything."""
    contexts, complaints = [], []

    def open_page(content, **options):
        path = tmp_path / f"page{len(contexts)}.html"
        path.write_bytes(content)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)

        def requested(request):
            if request.url != path.as_uri() and not request.url.startswith("data:"):
                complaints.append(request.url)

        page.on("request", requested)
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda what: complaints.append(str(what)))
        page.goto(path.as_uri())
        page.complaints = complaints
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
