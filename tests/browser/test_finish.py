"""Accessibility, exports, and the pages behind a proxy and a token."""

from xml.etree import ElementTree

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from glassgraph.render import palette
from tests.browser.reading import CY, HOUSES, downloaded, drawn, positions, press_slider, settled, shown, visit
from tests.browser.services import running

PAGES = [
    {"model": "transfers-mapselect-l"},
    {"model": "planted-molecules-gnamrff"},
    {"page": "features", "model": "planted-shapes-gnamrff"},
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


def test_the_pages_work_under_a_prefix_with_a_token(browser, tmp_path):
    with running(
        ["glassgraph", "serve", "--port", "0", "--root-path", "/why"], tmp_path / "log", GLASSGRAPH_TOKEN="secret"
    ) as url:
        context = browser.new_context(
            http_credentials={"username": "", "password": "secret"}, permissions=["clipboard-read", "clipboard-write"]
        )
        page, outside = context.new_page(), []
        page.on(
            "request", lambda request: request.url.startswith((f"{url}/why", "data:")) or outside.append(request.url)
        )
        assert httpx.get(f"{url}/why/_dash-layout", trust_env=False).status_code == 401
        page.goto(f"{url}/why?node=404")
        shown(page, "404")
        press_slider(page, "Home")
        shown(page, budget=0)
        assert not drawn(page, ".rationale")
        page.locator("#graph-tools [data-curl]").click()
        command = page.evaluate("navigator.clipboard.readText()")
        assert command.startswith(f"curl '{url}/why/api/v1/")
        assert "$GLASSGRAPH_TOKEN" in command
        page.goto(f"{url}/why/docs")
        expect(page.locator("#swagger-ui")).to_contain_text("/api/v1/models")
        assert outside == []
        stripped = page.request.get(f"{url}/api/v1/models", headers={"Authorization": "Bearer secret"})
        assert stripped.ok, "for a proxy that strips the prefix"
        context.close()
