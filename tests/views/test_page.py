"""The HTML page in a real browser."""

import re
import shutil

import pytest
from support.reports import ERROR, A, B, cause, cell, obstructed, report

from canary.views import html

pytestmark = pytest.mark.browser

PYTHONS = ("3.9.19", "3.10.14", "3.11.7", "3.12.4", "3.13.1")
FAILING = {"1.9": (), "1.10": (A,), "2.0": (A, B)}
REPORT = report(
    *(
        cell(version, *tests, lane="matrix", python=python)
        for version, tests in FAILING.items()
        for python in PYTHONS
        if (version, python) != ("1.9", "3.13.1")
    ),
    cell("1.9", lane="pinned"),
    obstructed(lane="latest", problem="<script>document.title = 'run'</script>" + "x" * 400),
    cause("1.9", "1.10", A),
    cause("1.11", "2.0", B),
)
# The colours of each text and of the nearest background behind it.
COLOURS = """() => [...document.querySelectorAll("body *")]
    .filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeValue?.trim()))
    .map(e => {
        let behind = e;
        while (getComputedStyle(behind).backgroundColor.startsWith("rgba"))
            behind = behind.parentNode;
        return [getComputedStyle(e).color, getComputedStyle(behind).backgroundColor];
    })"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    assert program, "these tests need chromium or google-chrome on PATH"
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser, tmp_path):
    path, requests = tmp_path / "report.html", []
    path.write_text(html.render(REPORT), "utf-8")
    page = browser.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert requests == [path.as_uri()]


def words(element):
    return " ".join(element.inner_text().split())


def test_the_grid_says_it_all_without_colour(page):
    rows = page.locator("table").first.locator("tr").all()
    grid = [[words(entry) for entry in row.locator("th, td").all()] for row in rows]

    assert grid == [
        ["dep", *(f"Python 3.{minor}" for minor in range(9, 14))],
        ["2.0 2 first bad", *["✗ failed 1 2 2 failed"] * 5],
        ["1.11 last good for 2", "the search saw 1 test pass"],
        ["1.10 1 first bad", *["✗ failed 1 1 failed, 1 passed"] * 5],
        ["1.9 last good for 1", *["✓ passed 2 passed"] * 4, "not run"],
    ]
    assert page.title() == "red: app 1.0"


def test_failures_pins_and_log_are_a_click_away(page):
    shown = page.locator(".cell:visible")
    assert shown.count() == 0

    page.get_by_title("matrix dep 1.10 on 3.12.4").click()

    assert all(text in words(shown) for text in (A, "app/core.py:4", "dep==1.10", f"E {ERROR}"))
    assert 0 <= shown.bounding_box()["y"] < 100
    shown.get_by_role("link", name="Log").click()
    shown.get_by_text("Back to the grid").click()
    assert shown.count() == 0


def test_on_a_phone_nothing_is_out_of_sight(page):
    page.set_viewport_size({"width": 360, "height": 740})
    boxes = [tile.bounding_box() for tile in page.locator(".tile").all()]
    assert max(box["x"] + box["width"] for box in boxes) <= 360

    page.get_by_title("latest on 3.11.7").click()

    assert page.evaluate("document.documentElement.scrollWidth") == 360


def luminance(colour):
    channels = (int(number) / 255 for number in re.findall(r"\d+", colour))
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks_for(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.get_by_title("matrix dep 2.0 on 3.11.7").click()

    pairs = [sorted(map(luminance, pair)) for pair in page.evaluate(COLOURS)]

    assert min((light + 0.05) / (dark + 0.05) for dark, light in pairs) >= 4.5
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(background) > 0.5) == (scheme == "light")
