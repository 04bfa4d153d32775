import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.reading import CY, click_node, drawn, open_view, positions, press_slider, shown

HOUSES = "ba-shapes-mapselect-g"


def pairs(edges, fits=lambda edge: True):
    return {(edge["source"], edge["target"]) for edge in edges if fits(edge)}


def test_the_first_screen_shows_a_lit_house_beside_its_scores(page, site):
    open_view(page, site)
    lit = drawn(page, ".rationale")
    assert lit <= drawn(page, ".truth")
    assert len({node for pair in lit for node in pair}) == 5
    expect(page.locator("#summary")).to_contain_text("Predicted house")
    expect(page.locator("#score-necessity")).to_be_in_viewport()
    expect(page.locator("#budget-caption")).to_contain_text("test accuracy")
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


@pytest.mark.parametrize(
    ("model", "start", "steps"),
    [
        (HOUSES, 0.25, [("ArrowLeft", 0.24), ("Home", 0), ("PageUp", 0.1), ("End", 1)]),
        ("ba-shapes-mapselect-l", 2, [("ArrowLeft", 1), ("Home", 0), ("ArrowRight", 1), ("ArrowRight", 2)]),
    ],
)
def test_the_slider_draws_exactly_the_apis_edges(page, site, api, model, start, steps):
    open_view(page, site, model=model, node="401", budget=start)
    page.wait_for_selector("#score-agreement")
    before, pictures = positions(page), set()
    for key, budget in steps:
        press_slider(page, key)
        shown(page, "401", budget)
        around = api(f"{model}/explanation", node="401", budget=budget, include_dropped=True)
        assert drawn(page, ".rationale") == pairs(api(f"{model}/explanation", node="401", budget=budget)["edges"])
        assert drawn(page, ".dropped") == pairs(around["edges"], lambda edge: edge["mask"] == 0)
        assert drawn(page, ".shared") == pairs(around["edges"], lambda edge: 0 < edge["mask"] < 1)
        expect(page.locator("#summary")).to_have_text(around["summary"])
        pictures.add(frozenset(drawn(page, ".rationale")))
    assert len(pictures) >= 3
    assert positions(page) == before


def test_a_drag_ends_on_its_last_position_and_keeps_zoom_and_history(page, site, api):
    open_view(page, site, node="401", budget=0.25)
    page.locator("#graph").hover()
    page.mouse.wheel(0, 200)
    page.wait_for_timeout(300)
    zoom, history = page.evaluate(f"{CY}.zoom()"), page.evaluate("history.length")
    slider, track = page.get_by_role("slider"), page.locator(".dash-slider-track").bounding_box()
    slider.hover()
    page.mouse.down()
    for share in (0.9, 0.02, 0.12):
        page.mouse.move(track["x"] + share * track["width"], track["y"], steps=15)
    page.mouse.up()
    budget = int(slider.get_attribute("aria-valuenow")) / 100
    assert 0.08 < budget < 0.16
    shown(page, "401", budget)
    expect(page).to_have_url(re.compile(f"budget={budget}(&|$)"))
    expect(page.locator("#scores")).to_contain_text(f"At budget {budget:.0%}")
    necessity = api(f"{HOUSES}/fidelity", node="401", budget=budget)["necessity"]
    numbers = page.locator("#score-necessity .number")
    expect(numbers).to_have_text([f"{necessity['value']:z.2f}", f"{necessity['random']:z.2f}"])
    assert (page.evaluate(f"{CY}.zoom()"), page.evaluate("history.length")) == (zoom, history)


def test_clicking_a_node_explains_it_and_back_returns(page, site, api):
    open_view(page, site, node="401")
    click_node(page, "404")
    shown(page, "404")
    expect(page.locator("#summary")).to_have_text(api(f"{HOUSES}/explanation", node="404")["summary"])
    page.locator(".node-row[data-node='3']").click()
    shown(page, "3")
    page.go_back()
    shown(page, "404")


def test_a_link_restores_the_view(page, site):
    open_view(page, site, model="ba-shapes-mapselect-l", node="404")
    press_slider(page, "ArrowRight")
    page.get_by_text("Layer 2").click()
    page.get_by_text("Wrong", exact=True).click()
    page.get_by_placeholder("Find a node").fill("4")
    expect(page).to_have_url(re.compile("(?=.*budget=3)(?=.*layer=2)(?=.*q=4)(?=.*misclassified)"))
    edges, widths = drawn(page, ".rationale"), page.evaluate(f"{CY}.edges().map(e => e.data('width')).sort()")
    page.goto(page.url)
    shown(page, "404", 3)
    assert drawn(page, ".rationale") == edges
    assert page.evaluate(f"{CY}.edges().map(e => e.data('width')).sort()") == widths
    expect(page.get_by_placeholder("Find a node")).to_have_value("4")
    expect(page.get_by_label("Wrong")).to_be_checked()


def test_the_whole_graph_shows_the_whole_mask(page, site, api):
    open_view(page, site, node="401", budget=0.25, view="whole")
    for key, budget in (("PageDown", 0.15), ("ArrowRight", 0.16)):
        press_slider(page, key)
        shown(page, "401", budget, "whole")
        mask = api(f"{HOUSES}/mask", budget=budget, retained_only=True)
        assert drawn(page, ".retained, .rationale") == set(zip(mask["source"], mask["target"], strict=True))
        assert drawn(page, ".rationale") == pairs(api(f"{HOUSES}/explanation", node="401", budget=budget)["edges"])
    page.get_by_text("Neighbourhood").click()
    shown(page, "401", 0.16)
    assert len(positions(page)) < 30


def test_the_list_searches_filters_and_pages(page, site, api):
    def expect_rows(**query):
        expected = [row["id"] for row in api(f"{HOUSES}/nodes", **query)["nodes"]]
        expect(page.locator("button.node-row > :first-child")).to_have_text(expected)

    open_view(page, site)
    page.get_by_label("Next page").click()
    expect_rows(offset=50)
    page.locator("#label").click()
    page.get_by_role("option", name="house top").click()
    expect_rows(label="house top")
    page.get_by_placeholder("Find a node").fill("no such node")
    expect(page.locator("#node-rows")).to_contain_text("No node fits")


def test_a_changed_verdict_is_flagged(page, site):
    open_view(page, site)
    page.locator("#model-chooser summary").click()
    page.locator(".chosen").get_by_text("The rationale decides").click()
    expect(page.locator("#summary")).to_contain_text("alone would")
    press_slider(page, "Home")
    expect(page.locator("#verdict")).to_contain_text("Verdict changed")


def test_a_hub_is_cut_and_both_directions_are_drawn(page, site):
    open_view(page, site, model="star", node="v0", budget=2)
    expect(page.locator("#graph-note")).to_contain_text("and 471 more nodes")
    leaf, hub = next(iter(drawn(page, ".dropped")))
    assert (hub, leaf) in drawn(page, ".retained")


@pytest.mark.parametrize("node", ["<b>x</b>", "a/b?c", 'a"b&c#', "007"])
def test_users_text_stays_text(page, site, node):
    open_view(page, site, model="awkward", node=node)
    expect(page.locator("#verdict")).to_contain_text(f"Node {node}")
    expect(page.locator(".drawing .legend")).to_contain_text("<i>one</i>")
    page.locator("#graph").hover(position=positions(page)[node])
    expect(page.locator("#tooltip")).to_contain_text(f"Node {node}")
    assert page.locator("main b, main i").count() == 0


def test_curl_and_download_give_the_numbers_behind_the_picture(page, site, api):
    open_view(page, site, model="awkward", node="a/b?c", budget=1)
    expected = api("awkward/explanation", node="a/b?c", budget=1, include_dropped=True)
    page.get_by_label("Copy the explanation request as curl").click()
    url = re.fullmatch("curl '(.*)'", page.evaluate("navigator.clipboard.readText()"))[1]
    assert httpx.get(url, trust_env=False).json() == expected
    with page.expect_download() as download:
        page.get_by_label("Download the explanation as JSON").click()
    assert json.loads(download.value.path().read_text()) == expected


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("model=nothing", "no model named 'nothing'"),
        ("model=broken", "is damaged"),
        ("node=7000", "no node with the id '7000'"),
        ("budget=7", "The slider starts at 1"),
        ("model=cora-mapselect-l", "Download cora"),
    ],
)
def test_what_cannot_be_shown_is_explained(page, site, query, message):
    page.goto(f"{site}/?{query}")
    expect(page.locator("main")).to_contain_text(message)


def test_the_theme_is_remembered(page, site):
    open_view(page, site)
    light = page.evaluate(f"{CY}.edges('.rationale').style('line-color')")
    page.get_by_label("Switch between light and dark").click()
    open_view(page, site)
    assert page.evaluate(f"{CY}.edges('.rationale').style('line-color')") != light


def test_the_api_docs_need_no_other_host(page, site):
    page.goto(f"{site}/docs")
    expect(page.locator("#swagger-ui")).to_contain_text("Explain Node")
