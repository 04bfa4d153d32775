"""Accessibility, exports, and the pages behind a proxy and a token."""

from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.reading import drawn, open_view, press_slider, shown
from tests.browser.services import running

PAGES = {
    "": "#curve-legend .tag",
    "model=transfers-mapselect-l": "#score-entropy",
    "model=planted-molecules-gnamrff": "#detail .scatterlayer",
    "page=features&model=planted-shapes-gnamrff": ".response .scatterlayer",
    "page=classes&model=ba-shapes-mapselect-g": ".matrix",
    "page=compare&model=transfers-gnamrff": "#pair-picture .point",
    "page=trade-offs": ".chart .point",
    "page=what-if&model=transfers-gnamrff": "#what-if-picture .point",
    "page=data": "#jobs h2",
}


@pytest.mark.parametrize("query", PAGES)
def test_axe_finds_nothing_serious_in_either_theme(page, site, query):
    page.goto(f"{site}/?{query}")
    page.wait_for_selector(PAGES[query], state="attached")
    expect(page.locator(".stale")).to_have_count(0)
    for _ in ("light", "dark"):
        page.wait_for_function("!document.getAnimations().length")
        found = Axe().run(page).response["violations"]
        serious = [
            (one["id"], node["html"][:150], node["failureSummary"][:200])
            for one in found
            for node in one["nodes"][:2]
            if one["impact"] in ("serious", "critical")
        ]
        assert serious == []
        page.get_by_role("button", name="Switch between light and dark").click()


def test_the_picture_and_the_rationale_leave_as_files(page, site):
    open_view(page, site, model="awkward", node="<b>x</b>")

    def downloaded(role, name):
        with page.expect_download() as download:
            page.get_by_role(role, name=name, exact=True).click()
        return download.value.path().read_bytes()

    assert downloaded("button", "PNG").startswith(b"\x89PNG")
    assert "<b>x</b>" in "".join(ElementTree.fromstring(downloaded("button", "SVG")).itertext())
    assert downloaded("link", "CSV").startswith(b"source,target")
    assert b"<graphml" in downloaded("link", "GraphML")
    page.set_content(downloaded("link", "Report").decode())
    expect(page.locator("h1")).to_contain_text("Node <b>x</b>")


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
        assert browser.new_page().request.get(f"{url}/why/_dash-layout").status == 401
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
        expect(page.locator("body")).to_contain_text("/api/v1/models")
        assert outside == []
        stripped = page.request.get(f"{url}/api/v1/models", headers={"Authorization": "Bearer secret"})
        assert stripped.ok, "for a proxy that strips the prefix"
        context.close()
