import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH, or skips the test and names the package that has it."""

    def find(name, debian_package):
        return shutil.which(name) or pytest.skip(
            f"{name} is not on PATH; Debian's {debian_package} package has it"
        )

    return find


# Per module: Playwright keeps an event loop running, which would disturb tests of the flows.
@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium", "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A fresh tab. The test fails if a script throws or anything is asked of the network."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r))
    yield page
    context.close()
    assert not faults
