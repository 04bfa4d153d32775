"""Edits by hand, and the search for a change."""

import json

from playwright.sync_api import expect

from glassgraph_ui.wording import precise_percent
from tests.browser.reading import (
    CY,
    HOUSES,
    click_node,
    drawn,
    press_slider,
    send,
    settled,
    shown,
    state,
    visit,
)

TRANSFERS = "transfers-mapselect-l"


def edits(page):
    settled(page)
    return json.loads(state(page).get("edits", "{}"))


def point_on(page, source, target):
    """The middle of an edge as it is drawn, which for one of two ways is on its own arc. A node there is moved off."""
    script = """id => {
        const edge = CY.getElementById(id);
        const middle = edge.midpoint();
        const covers = (one) => Math.hypot(one.position('x') - middle.x, one.position('y') - middle.y) < one.width();
        CY.nodes().filter(covers).not(edge.connectedNodes()).shift('x', 10000);
        return edge.renderedMidpoint();
    }"""
    return page.evaluate(script.replace("CY", CY), f'["{source}","{target}"]')


def expect_edited_column(page, prediction):
    row = page.locator(".before-after tr", has=page.get_by_text(prediction["label"], exact=True))
    expect(row.locator("td").last).to_have_text(precise_percent(prediction["probabilities"][prediction["label"]]))


def test_the_edge_under_the_pointer_is_marked_and_removed_even_at_a_crossing(tab):
    visit(tab, page="what-if", model=HOUSES, node="404")
    # The nodes are dragged so that two edges cross at a narrow angle, and all others are far away.
    first, second = ("400", "403"), ("401", "402")
    assert {first, second} <= drawn(tab, ".editable")
    places = {"400": (60, 60), "403": (460, 100), "401": (60, 100), "402": (460, 60)}
    tab.evaluate(
        f"""places => void {CY}.nodes().forEach((node) => {{
            const [x, y] = places[node.data('node')] ?? [260, 400];
            node.renderedPosition({{ x, y }});
        }})""",
        places,
    )
    for edge, point in ((first, {"x": 240, "y": 77}), (second, {"x": 240, "y": 83})):
        tab.locator("#graph").hover(position=point)
        assert drawn(tab, ".aimed") == {edge}
        expect(tab.locator(".tooltip")).to_contain_text(f"{edge[0]} – {edge[1]}")
    tab.locator("#graph").click(position=point)
    expect(tab.locator("#edit-list")).to_contain_text("Without 401 – 402")
    assert drawn(tab, ".removed") == {second}


def test_a_change_shows_between_two_confident_answers_and_follows_the_budget(tab, api):
    def asked(node, edge, **more):
        return api(f"{TRANSFERS}/what-if", {"node": node, "remove_edges": [edge], **more})

    def is_subtle(result):
        before, after = (result[side]["prediction"] for side in ("before", "after"))
        shares = [side["probabilities"][before["label"]] for side in (before, after)]
        return min(shares) > 0.995 and abs(shares[0] - shares[1]) > 1e-6

    candidates = (
        (row["id"], {"source": edge["source"], "target": edge["target"]})
        for row in api(f"{TRANSFERS}/nodes", order="risk")["nodes"]
        for edge in api(f"{TRANSFERS}/explanation", node=row["id"])["edges"]
    )
    node, edge = next(candidate for candidate in candidates if is_subtle(asked(*candidate)))
    visit(tab, page="what-if", model=TRANSFERS, node=node, edits=json.dumps({"remove_edges": [edge]}))
    _, before, after = tab.locator(".before-after tbody tr").first.locator("td").all_inner_texts()
    assert before != after
    expect(tab.locator("#odds")).to_contain_text("from")

    press_slider(tab, "Home")
    shown(tab, node, 0)
    expect_edited_column(tab, asked(node, edge, budget=0)["after"]["prediction"])


def test_each_way_of_a_directed_pair_is_an_edit_of_its_own_and_can_be_undone(tab, api):
    there = {"source": "v0", "target": "v1"}
    back = {"source": "v1", "target": "v0"}
    visit(tab, page="what-if", model="two-way", node="v1", budget=1)
    tab.locator("#graph").click(position=point_on(tab, "v1", "v0"))
    assert edits(tab) == {"remove_edges": [back]}
    assert drawn(tab, ".removed") == {("v1", "v0")}
    expected = api("two-way/what-if", {"node": "v1", "budget": 1, "remove_edges": [back]})
    expect_edited_column(tab, expected["after"]["prediction"])

    tab.get_by_label("Remove Person 0 → Person 1").click()
    assert edits(tab) == {"remove_edges": [back, there]}
    tab.get_by_role("button", name="Undo").click()
    assert edits(tab) == {"remove_edges": [back]}

    visit(tab, **state(tab))
    expect(tab.locator("#edit-list")).to_contain_text("Without Person 1 → Person 0")
    tab.locator("#graph").click(position=point_on(tab, "v1", "v0"))
    assert edits(tab) == {}


def test_all_of_a_nodes_own_edges_are_listed_and_nodes_are_named_with_completion(tab):
    visit(tab, page="what-if", model="two-way", node="v0")
    rows = tab.locator(".edge-row .clip")
    listed = rows.all_inner_texts()
    tab.get_by_label("Next edges").click()
    expect(tab.locator("#edge-rows .pager")).to_contain_text("26–42 of 42")
    listed += rows.all_inner_texts()
    assert sorted(listed) == sorted(["from Person 1", *(f"to Person {other}" for other in range(1, 42))])
    tab.get_by_label("Find an edge").fill("person 41")
    expect(rows).to_have_text(["to Person 41"])

    tab.get_by_text("Add an edge").click()
    tab.locator("#edge-source").fill("Person 5")
    expect(tab.locator("#nodes-hints option[value=v50]")).to_have_text("Person 50")
    tab.locator("#edge-source").fill("person 50")
    for text, problem in {"nobody": "no node with the name or id 'nobody'", "Twin": "such as v58, v59"}.items():
        tab.locator("#edge-target").fill(text)
        tab.get_by_role("button", name="Add edge").click()
        expect(tab.locator("form .error")).to_contain_text(problem)
    tab.locator("#edge-target").fill("v0")
    tab.get_by_role("button", name="Add edge").click()
    expect(tab.locator("#edit-list")).to_contain_text("With Person 50 → Person 0")
    assert drawn(tab, ".added") == {("v50", "v0")}

    click_node(tab, "v50")
    expect(tab.locator("#edges-title")).to_have_text("Edges of Person 50")


def test_a_value_is_edited_in_place_and_a_mistyped_one_is_refused_at_its_box(tab, api):
    visit(tab, page="what-if", model="awkward-additive", node="alice")
    stored = tab.get_by_label("<b>bold</b>").input_value()
    send(tab, "<b>bold</b>", "-2")
    expect(tab.locator("#edit-list")).to_contain_text("alice: <b>bold</b> = -2")
    value = {"node": "alice", "column": "<b>bold</b>", "value": -2}
    expected = api("awkward-additive/what-if", {"node": "alice", "set_values": [value]})
    expect_edited_column(tab, expected["after"]["prediction"])

    tab.locator("[data-column='<b>bold</b>'] input").fill("many")
    tab.keyboard.press("Enter")
    expect(tab.locator("[data-column='<b>bold</b>'] .error")).to_contain_text("many")
    expect_edited_column(tab, expected["after"]["prediction"])
    tab.get_by_label("Take back").click()
    expect(tab.locator("[data-column='<b>bold</b>'] input")).to_have_value(stored)
    assert edits(tab) == {}


def test_the_search_for_a_change_keeps_the_edits_and_starts_from_them(tab, api):
    visit(tab, model=TRANSFERS, node="AC05244")
    tab.get_by_role("link", name="What if…").click()
    settled(tab)
    expect(tab.locator(".edge-row")).to_have_count(api(f"{TRANSFERS}/edges", node="AC05244")["total"])
    search = tab.get_by_role("button", name="What would change this prediction?")
    search.click()
    expect(tab.locator("#outcome")).to_contain_text("new verdict")
    tab.get_by_role("button", name="Undo").click()
    assert edits(tab) == {}

    tab.locator(".edge-row button").first.click()
    given = edits(tab)
    found = api(f"{TRANSFERS}/counterfactual", {"node": "AC05244", **given})
    assert found["found"]

    search.click()
    expect(tab.locator(".said")).to_have_text(found["summary"])
    assert edits(tab)["remove_edges"] == given["remove_edges"] + found["edits"]["remove_edges"]
    expect(tab.locator("#outcome h1")).to_contain_text(found["after"]["label"])
    expect(tab.locator("#outcome")).to_contain_text("new verdict")

    tab.get_by_role("button", name="Undo").click()
    assert edits(tab) == given
    expect(tab.locator(".said")).to_have_count(0)


def test_added_transfers_add_up_and_the_search_makes_the_change_that_it_claims(tab, api):
    visit(tab, page="what-if", model=TRANSFERS, node="AC03763")
    tab.get_by_text("Add an edge").click()
    for count in (1, 2, 3):
        expect(tab.locator("#edge-source")).to_have_value("")
        tab.locator("#edge-source").fill("AC03763")
        tab.locator("#edge-target").fill("AC02012")
        tab.get_by_label("amount", exact=True).fill("500")
        tab.get_by_role("button", name="Add edge").click()
        expect(tab.locator("#edit-list .edit")).to_have_count(count)
    tab.locator("#edit-list .edit button").first.click()
    transfer = {"source": "AC03763", "target": "AC02012", "values": {"amount": "500"}}
    assert edits(tab) == {"add_edges": [transfer] * 2}

    found = api(f"{TRANSFERS}/counterfactual", {"node": "AC03763", **edits(tab)})
    assert {"source": "AC03763", "target": "AC02012"} in found["edits"]["remove_edges"]
    tab.get_by_role("button", name="What would change this prediction?").click()
    expect(tab.locator("#outcome")).to_contain_text("new verdict")
    expect_edited_column(tab, found["after"])


def test_edits_outlast_a_visit_to_explore_and_a_reload_and_are_undone_in_their_order(tab):
    visit(tab, page="what-if", model="awkward-additive", node="alice")
    tab.locator(".edge-row button").first.click()
    settled(tab)
    send(tab, "<b>bold</b>", "-2")
    expect(tab.locator("#edit-list .edit")).to_have_count(2)
    two = edits(tab)
    tab.locator(".edge-row.stored button").first.click()
    expect(tab.locator("#outcome .subject")).to_contain_text("with your edits")
    three = edits(tab)

    tab.get_by_role("link", name="‹ Explore").click()
    tab.get_by_role("link", name="What if…").click()
    assert edits(tab) == three
    tab.reload()
    settled(tab)
    tab.get_by_role("button", name="Undo").click()
    assert edits(tab) == two

    tab.get_by_text("Add an edge").click()
    for source, target in (("alice", "v30"), ("v30", "alice")):
        expect(tab.locator("#edge-source")).to_have_value("")
        tab.locator("#edge-source").fill(source)
        tab.locator("#edge-target").fill(target)
        tab.get_by_role("button", name="Add edge").click()
    expect(tab.locator("form .error")).to_contain_text("already")
    assert len(edits(tab)["add_edges"]) == 1
