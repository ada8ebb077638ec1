"""Headless Chromium, with pages that fail a test on a console error or a request to anywhere but this machine."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

# Without these Chromium calls its maker at every start.
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = {"width": 1360, "height": 860}, {"width": 390, "height": 800}


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*_FLAGS, "--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser, **options):
    """`options` are those of a Playwright context, such as `viewport` and `color_scheme`."""
    problems = []

    def outside(url):
        return url.startswith(("http:", "https:")) and urlsplit(url).hostname not in ("127.0.0.1", "localhost")

    def refuse(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    with browser.new_context(**{"viewport": DESKTOP, **options}) as context:
        context.set_default_timeout(60_000)
        context.route(outside, refuse)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(f"console: {message.text}"))
        page.on("pageerror", lambda error: problems.append(f"exception: {error}"))
        page.on("dialog", lambda dialog: (problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        yield page
    assert not problems, problems


def wait_for_charts(page):
    """Until each chart that is not hidden has been drawn in the present theme."""
    page.wait_for_function(
        """() => [...document.querySelectorAll(".chart")].every(
            (chart) => chart.closest("[hidden]") || chart.dataset.drawn === document.documentElement.dataset.theme)"""
    )


def off_screen(page):
    """Unfolds the page, and returns the text of each table cell or figure that reaches past the screen's edge."""
    return page.evaluate(
        """() => {
        for (const folded of document.querySelectorAll("details")) folded.open = true;
        return [...document.querySelectorAll("td, .changes .figure")]
            .filter((td) => td.getBoundingClientRect().right > innerWidth || td.scrollWidth > td.clientWidth + 1)
            .map((cell) => cell.textContent);
        }"""
    )
