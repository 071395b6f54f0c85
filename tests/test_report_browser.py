"""The reports in headless Chromium, at the widths of a laptop and a phone."""

from collections import Counter
from xml.etree import ElementTree

import browser as chromium
import pytest
from conftest import read_tsv
from reports import HOST, HOSTS, LABELS, MARKUP, MISLABELLED, read_tables
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.skipif(not (chromium.CHROMIUM and chromium.DRIVER), reason="needs chromium and chromedriver")

LAPTOP, PHONE = 1280, 390
MAP, TREE, MATRIX = "Map of the sequences", "Tree of the sequences", "Confusion matrix"
EVERY_VIEW = """
const [done] = arguments, texts = [];
(async () => {
  for (const figure of document.querySelectorAll("figure")) {
    for (const button of [null, ...[...figure.querySelectorAll("nav button")].slice(1)]) {
      await button?.onclick();
      texts.push(figure.querySelector(".plot .cartesianlayer .trace, .plot .cartesianlayer image") !== null);
    }
  }
  done(texts);
})();
"""
POSITION = """
const [plot, x, y] = arguments, { xaxis, yaxis } = plot._fullLayout;
plot.scrollIntoView({ block: "center" });
plot.parentElement.scrollLeft = xaxis.l2p(x);
const { left, top } = plot.getBoundingClientRect();
return [left + xaxis._offset + xaxis.l2p(x), top + yaxis._offset + yaxis.l2p(y)];
"""


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as browser:
        browser.set_script_timeout(120)
        yield browser


def figure(browser, title):
    return browser.find_element("xpath", f"//figure[.//h2 = '{title}']")


def plot(browser, title):
    return figure(browser, title).find_element("class name", "plot")


def traces(browser, title):
    return browser.execute_script("return JSON.parse(JSON.stringify(arguments[0].data))", plot(browser, title))


def marked(browser, title):
    """The points of the selected sequences, as {id: (x, y)}. Each hover text starts with the id."""
    own = [trace for trace in traces(browser, title) if trace.get("marker", {}).get("opacity") == 1]
    points = (point for trace in own for point in zip(trace["hovertext"], trace["x"], trace["y"], strict=True))
    return {text.partition("<br>")[0].rpartition("'\"")[2]: (x, y) for text, x, y in points}


def selection(browser):
    chromium.wait_for(browser, "document.body.ariaBusy !== 'true'")
    return browser.find_element("css selector", "#selection span").text


def listed(browser):
    return [cell.text for cell in browser.find_elements("css selector", "#sequences tbody td:nth-child(2)")]


def mouse(browser, title, *points):
    """Click one point of a figure, or drag from one to another."""
    actions = ActionChains(browser, duration=0)
    places = [browser.execute_script(POSITION, plot(browser, title), *point) for point in points]
    pointer = actions.w3c_actions.pointer_action
    pointer.move_to_location(*places[0]).pause(0.1).pointer_down()
    for place in places[1:]:
        pointer.move_to_location(*place).pause(0.2)
    pointer.pointer_up()
    actions.perform()


def clear(browser):
    browser.find_element("css selector", "#selection button").send_keys(Keys.ENTER)
    assert selection(browser) == ""


@pytest.mark.parametrize("name", ["sweep", "crossval", "regions", "otu", "samples", "strains", "compare", "predict"])
def test_every_view_draws_offline_on_a_phone_and_markup_stays_text(name, browser, report):
    chromium.show(browser, report(name), PHONE)
    views = browser.execute_async_script(EVERY_VIEW)
    assert len(views) >= 2 and all(views)
    assert not chromium.complaints(browser)
    text = browser.execute_script("return document.querySelector('main').innerText.toWellFormed()")
    assert all(label in text for label in LABELS) or name in ("samples", "compare")
    assert not browser.find_elements("css selector", "img, i, u, br, .plot a, main b")
    assert browser.execute_script("return document.documentElement.scrollWidth") == PHONE


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_selecting_in_one_place_selects_in_the_others(width, browser, report):
    chromium.show(browser, report("cluster"), width)
    browser.find_element("css selector", "#sequences tbody input").send_keys(Keys.SPACE)
    assert selection(browser) == "1 of 37 selected"
    assert list(marked(browser, MAP)) == list(marked(browser, TREE)) == ["genome7"]
    tip = marked(browser, TREE)["genome7"]
    cells, outline = traces(browser, MATRIX)
    x, y = (round(outline[axis][0]) for axis in "xy")
    assert cells["text"][y][x] == "1" and len(outline["x"]) == 6
    clear(browser)

    for title, point in (MATRIX, (x, y)), (TREE, tip):
        mouse(browser, title, point)
        assert selection(browser) == "1 of 37 selected" and listed(browser) == [MISLABELLED]
        assert list(marked(browser, MAP)) == ["genome7"]
        clear(browser)

    browser.find_element("css selector", "#controls .legend button").send_keys(Keys.ENTER)
    assert selection(browser) == "12 of 37 selected" and len(marked(browser, TREE)) == 12
    members = marked(browser, MAP)
    clear(browser)
    size, mode = browser.execute_script(
        "const { _size, dragmode } = arguments[0]._fullLayout; return [_size.w, dragmode]", plot(browser, MAP)
    )
    if width == PHONE:
        assert size > 250 and mode is False, "a finger can scroll past it"
    else:
        xs, ys = zip(*members.values(), strict=True)
        mouse(browser, MAP, (min(xs) - 0.04, min(ys) - 0.04), (max(xs) + 0.04, max(ys) + 0.04))
        assert selection(browser) == "12 of 37 selected" and marked(browser, TREE).keys() == members.keys()
    assert not chromium.complaints(browser)


def test_the_table_is_searched_sorted_and_downloaded_as_text(browser, report, tmp_path):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    chromium.show(browser, report("cluster"))
    browser.find_element("css selector", "#sequences input[type=search]").send_keys("2001-06")
    chromium.wait_for(browser, "document.querySelector('#selection span').textContent.startsWith('9 of')")
    browser.find_element("css selector", "#sequences th:nth-child(2) .dt-column-order").send_keys(Keys.ENTER)
    expected = [f"{MARKUP}genome{number}" for number in range(2, 37, 4)]
    WebDriverWait(browser, 60, 0.05).until(lambda _: listed(browser) == expected)
    browser.find_element("css selector", "#sequences .save").click()
    path = tmp_path / "the-sequences.tsv"
    WebDriverWait(browser, 60, 0.05).until(lambda _: path.exists() and path.stat().st_size)
    rows = read_tsv(path)
    assert [row["sequence_id"] for row in rows] == expected
    assert {row[HOST] for row in rows} == {"'=1+1", "'-cmd|x", HOSTS[2]}
    assert not browser.find_elements("css selector", "img, i, u, br, .plot a, main b")


def test_metadata_colours_the_figures_and_is_tabulated(browser, report):
    chromium.show(browser, report("cluster"))
    Select(browser.find_element("id", "colouring")).select_by_visible_text("date")
    for title in MAP, TREE:
        sizes = {trace["name"]: len(trace["x"]) for trace in traces(browser, title) if trace.get("showlegend")}
        assert sizes == dict.fromkeys(["2000-06", "2001-06", "2002-06", "2003-06"], 9)
    table = read_tables(report("cluster"))["The sequences"]
    counts = [int(text) for line in traces(browser, "Clusters and metadata")[0]["text"] for text in line if text]
    assert sorted(counts) == sorted(Counter(zip(table[HOST], table["cluster"], strict=True)).values())
    browser.execute_script("Plotly.Fx.hover(arguments[0], [{curveNumber: 0, pointNumber: 0}])", plot(browser, MAP))
    text = chromium.wait_for(browser, "document.querySelector('.hoverlayer .hovertext')?.textContent")
    assert text.startswith(MARKUP + "genome") and any(label in text for label in LABELS) and "trace" not in text


def test_a_large_page_switches_levels_and_finds_any_sequence(browser, report):
    chromium.show(browser, report("large"))
    Select(browser.find_element("id", "level")).select_by_visible_text("4 clusters")
    assert "coarser level" in browser.find_element("id", "remark").text
    assert len(browser.find_elements("css selector", "#controls .legend button")) == 4
    counts = traces(browser, MATRIX)[0]["text"]
    assert len(counts[0]) == 4 and sum(int(text or 0) for line in counts for text in line) == 200_000
    bars = next(trace for trace in traces(browser, TREE) if trace["type"] == "bar")
    assert {text.partition(":")[0] for text in bars["hovertext"]} == set("1234")
    browser.find_element("css selector", "#sequences tbody input").send_keys(Keys.SPACE)
    assert selection(browser) == "1 of 200,000 selected"
    assert list(marked(browser, MAP)) == list(marked(browser, TREE)) == listed(browser)[:1]
    assert not chromium.complaints(browser)


def test_the_keyboard_steps_through_spectrograms(browser, report):
    chromium.show(browser, report("regions"))
    before = traces(browser, "Spectrograms")[0]["z"]
    figure(browser, "Spectrograms").find_element("tag name", "input").send_keys(Keys.RIGHT)
    assert figure(browser, "Spectrograms").find_element("tag name", "output").text.startswith(f"1 of 8: {MARKUP}")
    assert traces(browser, "Spectrograms")[0]["z"]["bdata"] != before["bdata"]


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
