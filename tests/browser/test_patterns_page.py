"""The Patterns page, and the way to it from an explanation."""

from playwright.sync_api import expect

from tests.browser.reading import HOUSES, press_slider, visit


def test_an_explanation_leads_to_its_pattern_and_a_member_leads_back(tab, api):
    found = api(f"{HOUSES}/patterns")
    top = next(pattern for pattern in found["patterns"] if pattern["label"] == "house top")
    visit(tab, model=HOUSES, node=top["example"])
    expect(tab.locator("#pattern")).to_contain_text(f"As for {top['count'] - 1} other nodes")
    tab.get_by_role("link", name="See the pattern").click()

    chosen = tab.locator(".pattern-card[aria-current=true]")
    expect(chosen).to_contain_text(top["text"])
    assert chosen.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    expect(tab.locator(".unusual")).to_contain_text(f"{found['unusual']} nodes")
    chosen.get_by_role("link", name=top["members"][1], exact=True).click()
    expect(tab.locator("#verdict")).to_contain_text(f"Node {top['members'][1]}")

    visit(tab, page="patterns", model=HOUSES)
    press_slider(tab, "Home")
    expect(tab.locator("#patterns")).to_contain_text("nothing in common")
