"""Compare, Classes and Model."""

import re

from playwright.sync_api import expect

from tests.browser.reading import HOUSES, choose, drawn, ends, positions, press_slider, send, settled, state, visit

LOCAL = "ba-shapes-mapselect-l"


def test_two_models_share_their_places_and_each_has_its_own_budget(tab):
    visit(tab, page="compare", model=HOUSES, other=LOCAL, node="404", budget=0.25, other_budget=2)
    left = positions(tab, "left-graph")
    right = positions(tab, "right-graph")
    both = left.keys() & right.keys()
    assert len(both) > 4
    assert all(left[node] == right[node] for node in both)
    expect(tab.locator(".budget-value")).to_have_text(["25% of edges", "2 edges per node"])

    press_slider(tab, "Home", part="other_budget")
    expect(tab.locator("#overlap")).to_contain_text(". 0 edges in common")
    assert drawn(tab, ".rationale", "left-graph")
    assert not drawn(tab, ".rationale", "right-graph")


def test_compare_offers_only_other_models_of_the_data_and_remembers_them(tab):
    visit(tab, page="compare", model=HOUSES, other=HOUSES)
    assert state(tab)["other"] != HOUSES
    tab.locator("[data-part=other] button").first.click()
    expect(tab.get_by_role("option")).to_have_text([LOCAL, "ba-shapes-top-k"])
    tab.keyboard.press("Escape")
    choose(tab, "other", "ba-shapes-top-k")
    expect(tab.locator(".side").last).to_contain_text("Top-k")
    settled(tab)
    send(tab, "Another node", "412")
    expect(tab.locator("#overlap")).to_contain_text("Node 412")
    chosen = state(tab)

    for name in ("Classes", "Your data", "Compare"):
        tab.get_by_role("link", name=name, exact=True).click()
        settled(tab)
    assert state(tab) == chosen


def test_the_overlap_is_of_the_whole_rationales_without_rounding_noise(tab, api):
    visit(tab, page="compare", model=HOUSES, other=LOCAL, node="0", budget=1, other_budget=4)
    first = ends(api(f"{HOUSES}/explanation", node="0", budget=1)["edges"])
    second = ends(api(f"{LOCAL}/explanation", node="0", budget=4)["edges"])
    assert len(first) > len(drawn(tab, ".rationale", "left-graph"))
    counts = f"{len(first & second):,} edges in common, of {len(first):,} and {len(second):,}"
    expect(tab.locator("#overlap")).to_contain_text(counts)

    visit(tab, page="compare", model="transfers-gnamrff", node="AC05809")
    nodes = api("transfers-gnamrff/explanation", node="AC05809")["nodes"]
    suppliers = [node for node in nodes if node["id"] != "AC05809" and node["importance"] > 1e-5]
    expect(tab.locator("#overlap")).to_contain_text(f"in common, of {len(suppliers):,} and")


def test_all_models_of_the_data_stand_under_the_same_scores(tab, api):
    visit(tab, page="models", model=LOCAL, node="404", budget=1)
    for model, budget in {LOCAL: {"budget": 1}, "ba-shapes-top-k": {"budget": 1}, HOUSES: {}}.items():
        necessity = api(f"{model}/fidelity", node="404", **budget)["necessity"]["value"]
        row = tab.locator(".all-models tr", has_text=model)
        expect(row.locator("td").last).to_contain_text(f"{necessity:z.2f}")
    tab.locator(".all-models").get_by_role("link", name="ba-shapes-top-k").click()
    expect(tab.locator(".side").last).to_contain_text("Top-k")


def test_the_trade_offs_have_room_and_can_be_narrowed(tab):
    visit(tab, page="trade-offs")
    expect(tab.locator("#trade-offs")).to_contain_text("DropEdge")
    expect(tab.locator("#trade-offs > small")).to_contain_text(re.compile("a single run|mean of [1-9]"))
    box = tab.locator(".chart").first.bounding_box()
    assert box["width"] > 500
    assert box["height"] > 350
    tab.get_by_text("Local", exact=True).click()
    expect(tab.locator("#trade-offs")).not_to_contain_text("DropEdge")


def test_a_cell_of_the_confusion_matrix_lists_its_nodes_at_its_budget(tab, api):
    summary = api(f"{HOUSES}/classes", budget=0)
    names = [profile["name"] for profile in summary["classes"]]
    cells = [(row, column) for row in range(4) for column in range(4)]
    counts = summary["confusion"]
    usual = api(f"{HOUSES}/classes")["confusion"]
    row, column = next((r, c) for r, c in cells if counts[r][c] not in (0, usual[r][c]))

    visit(tab, page="classes", model=HOUSES)
    press_slider(tab, "Home")
    about = f"{counts[row][column]} labelled {names[row]} and predicted {names[column]}"
    expect(tab.locator("#confusion")).to_contain_text("At a budget of 0%")
    tab.get_by_role("link", name=about).click()
    expect(tab.locator("#node-rows .pager")).to_contain_text(f"of {counts[row][column]}at budget 0%")
    expect(tab.locator(".budget-value")).to_have_text("0% of edges")
    expect(tab.locator("#verdict h1")).to_contain_text(names[column])


def test_a_wrapped_model_says_that_it_is_post_hoc_and_its_rankers_are_compared(tab, api):
    def pairs(explanation):
        return sorted(map(sorted, {frozenset(pair) for pair in ends(explanation["edges"])}))

    visit(tab, model="gcn-deletion", node="5", budget=2)
    answer = api("gcn-deletion/explanation", node="5", budget=2)
    expect(tab.locator(".assurance")).to_have_text(f"Post hoc {answer['post_hoc_note']}")
    expect(tab.locator(".drawing")).not_to_contain_text(re.compile("dropped|model read the bold"))
    # An undirected edge counts once in the budget, and so is drawn once.
    assert sorted(map(sorted, drawn(tab, ".rationale"))) == pairs(answer)
    expect(tab.locator("#budget-caption")).not_to_contain_text("kept")
    expect(tab.locator("#node-rows .pager")).not_to_contain_text("at budget")

    tab.get_by_role("link", name="Compare").click()
    settled(tab)
    expect(tab.locator(".budget-value")).to_have_text(["2 edges", "2 edges"])
    other = api("gcn-gnnexplainer/explanation", node="5", budget=2)
    assert sorted(map(sorted, drawn(tab, ".rationale", "right-graph"))) == pairs(other)
    expect(tab.locator("#overlap")).to_contain_text(f"in common, of {len(pairs(answer))} and {len(pairs(other))} (")
    for side, model in {"left": "gcn-deletion", "right": "gcn-gnnexplainer"}.items():
        necessity = api(f"{model}/fidelity", node="5", budget=2)["necessity"]
        scores = f"Necessity {necessity['value']:z.2f} (random {necessity['random']:z.2f})"
        expect(tab.locator(f"#{side}-scores")).to_contain_text(scores)


def test_the_model_page_warns_if_a_plain_model_wins(tab, api):
    visit(tab, page="model", model="star")
    board = api("star/scoreboard")
    assert board["beaten_by"]
    expect(tab.locator("#scoreboard .warning")).to_contain_text(board["summary"])
    expect(tab.locator("#scoreboard .warning")).to_be_in_viewport()
