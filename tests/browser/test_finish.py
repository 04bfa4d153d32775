"""Accessibility, small screens and exports."""

from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from glassgraph.render import palette
from tests.browser.reading import CY, HOUSES, downloaded, positions, settled, visit

PAGES = [
    {"model": "transfers-mapselect-l"},
    {"model": "planted-molecules-gnamrff"},
    {"model": "friends"},
    {"page": "features", "model": "planted-shapes-gnamrff"},
    {"page": "patterns", "model": HOUSES},
    {"page": "classes", "model": HOUSES},
    {"page": "compare", "model": "transfers-gnamrff"},
    {"page": "models", "model": HOUSES},
    {"page": "trade-offs"},
    {"page": "model", "model": "awkward"},
    {"page": "what-if", "model": "transfers-gnamrff"},
    {"page": "what-if", "model": "planted-molecules-gnamrff"},
    {"page": "data"},
]


def serious_violations(page, **options):
    page.wait_for_function("!document.getAnimations().length")
    violations = Axe().run(page, options={"resultTypes": ["violations"], **options}).response["violations"]
    return [
        (violation["id"], node["html"][:150], node["failureSummary"][:200])
        for violation in violations
        for node in violation["nodes"][:2]
        if violation["impact"] in ("serious", "critical")
    ]


def switch_theme(page):
    page.get_by_role("button", name="Switch between light and dark").click()


@pytest.mark.parametrize("parts", PAGES, ids=lambda parts: "-".join(parts.values()))
def test_a_page_fits_the_screen_and_axe_finds_nothing_serious_in_either_theme(tab, parts):
    visit(tab, **parts)
    assert tab.locator(".notice.error").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth <= 1280 && document.documentElement.scrollHeight <= 720")
    assert serious_violations(tab) == []
    switch_theme(tab)
    assert serious_violations(tab, runOnly=["color-contrast"]) == []
    switch_theme(tab)


def test_the_theme_is_remembered(tab):
    def line_colour():
        return tab.evaluate(f"{CY}.edges('.rationale').style('line-color')")

    visit(tab)
    before = line_colour()
    switch_theme(tab)
    tab.reload()
    settled(tab)
    assert line_colour() != before
    switch_theme(tab)
    assert line_colour() == before


def test_an_exported_picture_is_named_after_model_and_node_and_has_its_legend(tab):
    visit(tab, model="awkward", node="<b>x</b>")
    name, picture = downloaded(tab, tab.get_by_role("link", name="PNG"))
    assert name == "awkward-_b_x_b_.png"
    assert picture.startswith(b"\x89PNG")
    name, picture = downloaded(tab, tab.get_by_role("link", name="SVG"))
    assert name == "awkward-_b_x_b_.svg"
    texts = list(ElementTree.fromstring(picture).itertext())
    assert any(text.startswith("<b>x</b>: ") for text in texts)
    assert {"predicted <i>one</i>", *positions(tab)} <= set(texts)
    assert any("rationale" in text for text in texts)
    assert downloaded(tab, tab.get_by_role("link", name="CSV"))[1].startswith(b"source,target")
    assert b"<graphml" in downloaded(tab, tab.get_by_role("link", name="GraphML"))[1]


def test_the_report_says_what_the_page_says_in_its_colours(tab, page, api):
    model = "transfers-mapselect-l"
    visit(tab, model=model, budget=0)
    said = tab.locator("#summary, .answer .notice.warning, .reason > summary > :first-child").all_inner_texts()
    assert any(text.startswith("Verdict changed") for text in said)
    answer = api(f"{model}/explanation", node=tab.locator("#graph").get_attribute("data-shown"), budget=0)
    name, report = downloaded(tab, tab.get_by_role("link", name="Report"))
    assert name == f"{model}-{answer['node']}.html"

    page.set_content(report.decode())
    for text in (*said, answer["sealed_note"], f"Its known label is {answer['label']}"):
        expect(page.locator("main")).to_contain_text(text)
    colour = tab.evaluate(f"{CY}.nodes('.explained').data('colour')")
    assert colour == palette.colour(answer["prediction"]["label"], api(model)["data"]["classes"])
    expect(page.locator("circle[stroke]")).to_have_attribute("fill", colour)


def test_nothing_runs_off_the_side_of_a_phone(tab):
    tab.set_viewport_size({"width": 375, "height": 700})
    try:
        for parts in ({"model": "lender"}, {"page": "data"}, {"page": "compare", "model": HOUSES}):
            visit(tab, **parts)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        upper, lower = (side.bounding_box() for side in tab.locator(".side").all())
        assert upper["y"] + upper["height"] <= lower["y"] + 1
    finally:
        tab.set_viewport_size({"width": 1280, "height": 720})
