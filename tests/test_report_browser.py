"""The reports in headless Chromium."""

from xml.etree import ElementTree

import browser as chromium
import pytest
from reports import LABELS, MARKUP
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.skipif(not (chromium.CHROMIUM and chromium.DRIVER), reason="needs chromium and chromedriver")

EVERY_VIEW = """
const [done] = arguments, texts = [];
(async () => {
  for (const figure of document.querySelectorAll("figure")) {
    for (const button of [null, ...[...figure.querySelectorAll("nav button")].slice(1)]) {
      await button?.onclick();
      texts.push(figure.querySelector(".plot .cartesianlayer .trace, .plot .cartesianlayer image") && figure.innerText);
    }
  }
  done(texts);
})();
"""


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as browser:
        browser.set_script_timeout(120)
        yield browser


def figure(browser, title):
    return browser.find_element("xpath", f"//figure[.//h2 = '{title}']")


@pytest.mark.parametrize(
    "name", ["cluster", "sweep", "train", "crossval", "regions", "otu", "strains", "predict", "large"]
)
def test_every_view_draws_offline_and_markup_stays_text(name, browser, report):
    chromium.show(browser, report(name))
    views = browser.execute_async_script(EVERY_VIEW)
    assert len(views) >= 2 and all(views)
    assert not chromium.complaints(browser)
    text = browser.execute_script("return document.body.innerText")
    assert all(label in text for label in LABELS) or name == "large"
    assert not browser.find_elements("css selector", "img, i, u, br, figure a, figure b")


@pytest.mark.parametrize(("name", "title"), [("cluster", "Map of the sequences"), ("strains", "Tree of the sequences")])
def test_hovering_shows_an_id_as_it_is(name, title, browser, report):
    chromium.show(browser, report(name))
    plot = figure(browser, title).find_element("class name", "plot")
    hover = "Plotly.Fx.hover(arguments[0], [{curveNumber: 1, pointNumber: 0}])"
    browser.execute_script(hover, plot)
    text = chromium.wait_for(browser, "document.querySelector('.hovertext')?.textContent")
    assert text.startswith(MARKUP + "genome") and text.endswith(tuple(LABELS))
    assert not chromium.complaints(browser)


def test_a_figure_is_saved_for_a_paper(browser, report, tmp_path):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    chromium.show(browser, report("train"))
    svg, png = tmp_path / "confusion-matrix.svg", tmp_path / "confusion-matrix.png"
    for button, path in zip(
        figure(browser, "Confusion matrix").find_elements("class name", "save"), (svg, png), strict=True
    ):
        button.click()
        WebDriverWait(browser, 60, 0.05).until(lambda _, path=path: path.exists() and path.stat().st_size)
    assert set(LABELS) <= set(ElementTree.parse(svg).getroot().itertext())
    assert png.read_bytes().startswith(b"\x89PNG") and not chromium.complaints(browser)


def test_an_error_or_a_request_would_be_noticed(browser, tmp_path):
    page = tmp_path / "report.html"
    page.write_text("<body data-drawn=yes><img src=missing.png><script>undefined.x</script>")
    chromium.show(browser, page)
    complaints = chromium.complaints(browser)
    assert (tmp_path / "missing.png").as_uri() in complaints and any("TypeError" in line for line in complaints)
