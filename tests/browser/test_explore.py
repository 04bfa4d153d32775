"""Explore with a model of edges, and the one state behind every page."""

import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from glassgraph.schema import percent
from tests.browser.reading import (
    CY,
    HOUSES,
    choose,
    click_node,
    downloaded,
    drawn,
    ends,
    positions,
    press_slider,
    send,
    settled,
    shown,
    state,
    visit,
)


def test_the_first_screen_shows_a_house_whose_verdict_falls_without_its_edges(tab):
    visit(tab)
    lit = drawn(tab, ".rationale")
    assert lit <= drawn(tab, ".truth")
    assert len({node for pair in lit for node in pair}) == 5
    expect(tab.locator("#question")).to_contain_text("why house")
    expect(tab.locator(".assurance.sealed .badge")).to_have_text("Sealed")
    expect(tab.locator("#score-necessity")).to_be_in_viewport()
    expect(tab.locator(".score:not(.titles)").first).to_contain_text("Entropy")
    expect(tab.locator("#trust")).to_contain_text("Beats random")
    expect(tab.locator(f".node-row[data-node='{state(tab)['node']}']")).to_be_in_viewport()
    expect(tab.locator("#budget-caption")).to_contain_text("test accuracy")
    assert tab.evaluate("document.documentElement.scrollHeight <= innerHeight")

    verdict = tab.locator("#verdict h1 .tag").inner_text()
    press_slider(tab, "Home")
    expect(tab.locator("#verdict")).to_contain_text(f"Verdict changed: with everything kept it is {verdict}")
    expect(tab.locator("#question")).to_contain_text("No edge")


@pytest.mark.parametrize(
    ("model", "start", "steps"),
    [
        (HOUSES, 0.25, [("ArrowLeft", 0.24), ("Home", 0), ("PageUp", 0.1), ("End", 1)]),
        ("ba-shapes-mapselect-l", 2, [("ArrowLeft", 1), ("Home", 0), ("ArrowRight", 1), ("ArrowRight", 2)]),
    ],
)
def test_the_slider_draws_exactly_the_apis_edges(tab, api, model, start, steps):
    visit(tab, model=model, node="401", budget=start)
    before = positions(tab)
    pictures = set()
    for key, budget in steps:
        press_slider(tab, key)
        shown(tab, "401", budget)
        around = api(f"{model}/explanation", node="401", budget=budget, include_dropped=True, limit=30)
        assert drawn(tab, ".rationale") == ends(edge for edge in around["edges"] if edge["in_rationale"])
        assert drawn(tab, ".dropped") == ends(edge for edge in around["edges"] if edge["mask"] == 0)
        assert drawn(tab, ".shared") == ends(edge for edge in around["edges"] if 0 < edge["mask"] < 1)
        expect(tab.locator("#summary")).to_have_text(around["summary"])
        pictures.add(frozenset(drawn(tab, ".rationale")))
    assert len(pictures) >= 3
    assert positions(tab)["401"] == before["401"]


def test_a_drag_ends_on_its_last_position_and_keeps_zoom_and_history(tab, api):
    visit(tab, node="401", budget=0.25)
    tab.locator("#graph").hover()
    tab.mouse.wheel(0, 200)
    tab.wait_for_timeout(300)
    zoom = tab.evaluate(f"{CY}.zoom()")
    history = tab.evaluate("history.length")
    slider = tab.get_by_role("slider")
    track = slider.bounding_box()
    slider.hover(position={"x": track["width"] / 4, "y": 9})
    tab.mouse.down()
    for share in (0.9, 0.02, 0.12):
        tab.mouse.move(track["x"] + share * track["width"], track["y"], steps=8)
    tab.mouse.up()

    budget = int(slider.input_value()) / 100
    assert 0.08 < budget < 0.16
    shown(tab, "401", budget)
    assert state(tab)["budget"] == str(budget)
    expect(tab.locator("#scores")).to_contain_text(f"At budget {budget:.0%}")
    necessity = api(f"{HOUSES}/fidelity", node="401", budget=budget)["necessity"]
    expect(tab.locator("#score-necessity .number").first).to_have_text(f"{necessity['value']:z.2f}")
    assert tab.evaluate(f"{CY}.zoom()") == zoom
    assert tab.evaluate("history.length") == history


def test_a_late_answer_for_an_earlier_node_is_never_shown(tab, api):
    visit(tab, node="1")
    # The answers for node 3 ignore the page's abort, and arrive only after those for node 4.
    tab.evaluate(
        """() => {
            const fetch = (window.earlierFetch = window.fetch);
            window.summaries = [];
            const note = () => summaries.push(document.getElementById('summary')?.textContent);
            const changes = { childList: true, subtree: true, characterData: true };
            new MutationObserver(note).observe(document.getElementById('words'), changes);
            window.fetch = async (url, request) => {
                if (!/node=3\\b/.test(request?.body)) return fetch(url, request);
                const response = await fetch(url, { ...request, signal: null });
                await new Promise((resolve) => (window.release = resolve));
                return response;
            };
        }"""
    )
    try:
        tab.locator(".node-row[data-node='3']").click()
        tab.wait_for_function("'release' in window")
        expect(tab.locator("#verdict")).to_have_attribute("aria-busy", "true")
        expect(tab.locator("#scores")).to_have_attribute("aria-busy", "true")
        tab.locator(".node-row[data-node='4']").click()
        tab.evaluate("release()")
        shown(tab, "4")
        settled(tab)
    finally:
        tab.evaluate("() => { window.fetch = window.earlierFetch; }")
    assert set(tab.evaluate("summaries")) == {api(f"{HOUSES}/explanation", node="4")["summary"]}


def test_clicking_a_node_explains_it_and_back_returns(tab, api):
    visit(tab, node="401")
    click_node(tab, "404")
    expect(tab.locator("#summary")).to_have_text(api(f"{HOUSES}/explanation", node="404")["summary"])
    send(tab, "Find a node", "33")
    shown(tab, "33")
    tab.go_back()
    shown(tab, "404")


def test_a_link_restores_the_view_of_a_model_of_three_layers(tab, api):
    def widths():
        return tab.evaluate(f"{CY}.edges('.rationale').map(e => e.data('width')).sort((a, b) => a - b)")

    visit(tab, model="two-way", node="v5", budget=1)
    press_slider(tab, "ArrowRight")
    tab.get_by_role("radiogroup").get_by_text("3", exact=True).click()
    tab.get_by_text("Wrong", exact=True).click()
    tab.get_by_label("Find a node").fill("4")
    expect(tab).to_have_url(re.compile("(?=.*budget=2)(?=.*layer=3)(?=.*q=4)(?=.*misclassified)"))
    settled(tab)
    edges = api("two-way/explanation", node="v5", budget=2, include_dropped=True, limit=30)["edges"]
    assert widths() == sorted(round(1.2 + 6 * edge["attention"][2], 2) for edge in edges if edge["in_rationale"])
    before = widths()

    tab.reload()
    settled(tab)
    assert widths() == before
    expect(tab.get_by_label("Find a node")).to_have_value("4")
    expect(tab.get_by_label("Wrong")).to_be_checked()


def test_from_the_riskiest_account_to_its_reasons_and_its_smallest_rationale(tab, api):
    model = "transfers-mapselect-l"
    riskiest = api(f"{model}/nodes", order="risk", limit=1)["nodes"][0]
    visit(tab, model=model)
    expect(tab.locator("button.node-row").first).to_contain_text(riskiest["name"])
    tab.locator("button.node-row").first.click()
    shown(tab, riskiest["id"])
    usual = drawn(tab, ".rationale")
    # The summary says who, what, how sure and why, by the names in the tables.
    answer = api(f"{model}/explanation", node=riskiest["id"])
    sure = percent(answer["prediction"]["probabilities"]["mule"]).replace(">", "")
    for words in (riskiest["name"], "mule", sure, answer["reasons"][0]["nodes"][0]["name"]):
        expect(tab.locator("#summary")).to_contain_text(words)
    widths = tab.locator(".reason .bar > span").evaluate_all("bars => bars.map(bar => parseFloat(bar.style.width))")
    weights = [abs(reason["weight"]) for reason in answer["reasons"]]
    assert widths == pytest.approx([100 * weight / max(weights) for weight in weights[:5]], abs=0.1)

    tab.get_by_text("Smallest", exact=True).click()
    smallest = api(f"{model}/explanation", node=riskiest["id"], smallest=True)
    expect(tab.locator(".assurance.smallest")).to_contain_text(smallest["smallest"]["note"])
    assert tab.locator("main").inner_text().count(smallest["smallest"]["note"]) == 1
    assert drawn(tab, ".rationale") == ends(smallest["edges"])
    assert len(smallest["edges"]) < len(usual)
    expect(tab.locator("#scores")).to_contain_text("smallest")
    _, table = downloaded(tab, tab.locator("#exports").get_by_role("link", name="CSV"))
    assert len(table.splitlines()) == 1 + len(smallest["edges"])
    assert riskiest["name"] in table.decode()

    (other,) = smallest["reasons"][0]["nodes"]
    tab.locator(".reason summary").first.click()
    expect(tab.locator(".reason").first).to_contain_text(other["values"]["opened"])
    tab.locator(".witness").first.click()
    shown(tab, other["id"])


def test_the_whole_graph_shows_the_whole_mask(tab, api):
    visit(tab, node="401", budget=0.25, view="whole")
    for key, budget in (("PageDown", 0.15), ("ArrowRight", 0.16)):
        press_slider(tab, key)
        shown(tab, "401", budget, "whole")
        mask = api(f"{HOUSES}/mask", budget=budget, retained_only=True)
        assert drawn(tab, ".retained, .rationale") == set(zip(mask["source"], mask["target"], strict=True))
        assert drawn(tab, ".rationale") == ends(api(f"{HOUSES}/explanation", node="401", budget=budget)["edges"])
    assert downloaded(tab, tab.get_by_role("button", name="PNG"))[1].startswith(b"\x89PNG")
    tab.get_by_text("Neighbourhood").click()
    shown(tab, "401", 0.16)
    assert len(positions(tab)) <= 30


def test_a_hub_is_cut_and_a_sample_of_a_large_graph_holds_the_explained_node(tab, api):
    visit(tab, model="star", node="v0", budget=2)
    expect(tab.locator(".canvas .note")).to_contain_text("and 471 more nodes")

    assert "v3009" not in api("star/overview")["id"]
    visit(tab, model="star", node="v3009", view="whole")
    shown(tab, "v3009", mode="whole")
    expect(tab.locator(".canvas .note")).to_contain_text("3,000 of 3,010 nodes")
    assert tab.evaluate(f"{CY}.nodes('.explained').map(n => n.data('node'))") == ["v3009"]
    place = tab.evaluate(f"{CY}.nodes('.explained').renderedPosition()")
    box = tab.locator("#graph").bounding_box()
    assert 0 < place["x"] < box["width"]
    assert 0 < place["y"] < box["height"]


def test_the_list_searches_filters_and_pages(tab, api):
    def expect_rows(**query):
        expected = [row["id"] for row in api(f"{HOUSES}/nodes", **query)["nodes"]]
        expect(tab.locator("button.node-row > :first-child")).to_have_text(expected)

    visit(tab, node="0")
    tab.get_by_label("Next page").click()
    expect_rows(offset=50)
    choose(tab, "label", "house top")
    expect_rows(label="house top")
    tab.get_by_label("Find a node").fill("no such node")
    expect(tab.locator("#node-rows")).to_contain_text("No node fits")
    # Node 42 is no house top, and 424 is one.
    send(tab, "Find a node", "42")
    shown(tab, "42")


def test_users_text_stays_text_and_the_numbers_can_be_taken_away(tab, api):
    for node in ("<b>x</b>", 'a"b&c#', "007", "a/b?c"):
        visit(tab, model="awkward", node=node, budget=1)
        expect(tab.locator("#verdict")).to_contain_text(f"Node {node}")
        expect(tab.locator(".drawing .legend")).to_contain_text("<i>one</i>")
        tab.locator("#graph").hover(position=positions(tab)[node])
        expect(tab.locator(".tooltip")).to_contain_text(f"Node {node}")
        assert tab.locator("main b, main i").count() == 0

    expected = api("awkward/explanation", node=node, budget=1, include_dropped=True)
    tab.get_by_label("Copy the explanation request as curl").click()
    url = re.fullmatch("curl '(.*)'", tab.evaluate("navigator.clipboard.readText()"))[1]
    assert httpx.get(url, trust_env=False).json() == expected
    _, numbers = downloaded(tab, tab.get_by_label("Download the explanation as JSON"))
    assert json.loads(numbers) == expected


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"model": "nothing"}, "no model named 'nothing'"),
        ({"model": "broken"}, "is damaged"),
        ({"node": "7000"}, "no node with the id '7000'"),
        ({"budget": 7}, "The slider starts at 1"),
        ({"model": "cora-mapselect-l"}, "Download cora"),
        ({"page": "features", "model": "star"}, "is for an additive model"),
        ({"page": "features", "model": "planted-shapes-gnamrff", "feature": "x"}, "no feature 'x'"),
        ({"page": "features", "model": "planted-shapes-gnamrff", "node": "x"}, "no node with the id 'x'"),
        ({"page": "classes", "model": "planted-shapes-gnamrff"}, "is for a model that predicts classes"),
        ({"page": "compare", "model": "star"}, "shares its data with another"),
    ],
)
def test_what_cannot_be_shown_is_explained(tab, parts, message):
    visit(tab, **parts)
    expect(tab.locator("main")).to_contain_text(message)


@pytest.mark.parametrize(
    ("model", "tabs"),
    [
        (HOUSES, ["Explore", "Patterns", "Classes", "Compare", "Model", "Your data"]),
        ("planted-shapes-gnamrff", ["Explore", "Patterns", "Features", "Model", "Your data"]),
    ],
)
def test_a_page_that_does_not_apply_is_not_offered(tab, model, tabs):
    visit(tab, model=model)
    expect(tab.locator("nav a")).to_have_text(tabs)
