import shutil

import page_runs
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
RUNS = {
    "hausa": page_runs.run_hausa,
    "thai": page_runs.run_thai,
    "darija": page_runs.run_darija,
    "pairs": page_runs.run_pairs,
}


@pytest.fixture(scope="session")
def finished_runs(tmp_path_factory):
    return {name: run(tmp_path_factory.mktemp(name)) for name, run in RUNS.items()}


@pytest.fixture
def copy_run(finished_runs, tmp_path):
    """A function that copies a finished run, by its name, to the test's directory."""
    return lambda name: shutil.copytree(finished_runs[name], tmp_path / name)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not CHROMIUM:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A phone-sized page. Any console error, such as a rejected request, fails the test."""
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.errors, page.requests, page.expects_errors = [], [], False
    page.on("console", lambda message: page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("request", lambda request: page.requests.append(request.url))
    yield page
    page.close()
    # A test that expects errors cannot clear them, because they may arrive after it ends.
    assert page.expects_errors or page.errors == []
