"""Reasons, molecules, Compare, what-if and Classes."""

import re

from playwright.sync_api import expect

from tests.browser.reading import CY, drawn, shown

HOUSES = "ba-shapes-mapselect-g"


def test_from_the_riskiest_account_to_its_reasons(page, site, api):
    model = "transfers-mapselect-l"
    riskiest = api(f"{model}/nodes", order="risk", limit=1)["nodes"][0]
    reason = api(f"{model}/explanation", node=riskiest["id"])["reasons"][0]
    (other,) = reason["nodes"]
    page.goto(f"{site}/?model={model}")
    shown(page)
    expect(page.locator("button.node-row").first).to_contain_text(riskiest["name"])
    page.locator("button.node-row").first.click()
    shown(page, riskiest["id"])
    expect(page.locator("#summary")).to_contain_text(f"It pays {other['name']}")
    page.locator(".reason summary").first.click()
    expect(page.locator(".reason").first).to_contain_text(other["values"]["opened"])
    assert (riskiest["id"], other["id"]) in drawn(page, ".rationale")
    page.locator(".witness").first.click()
    shown(page, other["id"])


def test_from_a_pasted_smiles_to_its_picture(page, site):
    page.goto(f"{site}/?model=planted-molecules-gnamrff")
    shown(page)
    expect(page.locator("#blind")).to_contain_text("cannot see bond orders")
    for smiles, words in {"C[Se]C": "element 'Se'", "c1ccccc1[N+](=O)[O-]": "Predicted active"}.items():
        page.get_by_label("Paste a SMILES").fill(smiles)
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text(words)
    page.reload()
    shown(page, f"smiles:{smiles}")
    atoms = page.evaluate(f"{CY}.nodes().map(n => [n.data('label'), n.data('colour')])")
    assert sorted(label for label, _ in atoms) == [*"CCCCCCHHHHH", "N+", "O", "O−"]
    assert all(colour[1:3] > colour[5:7] for label, colour in atoms if label[0] in "NO"), "more red than blue"
    assert page.evaluate(f"{CY}.edges('.multiple').length") == 8


def test_two_models_share_their_positions_and_their_overlap_is_counted(page, site, api):
    other = "ba-shapes-top-k"
    page.goto(f"{site}/?page=compare&model={HOUSES}&other={other}&node=404")
    first, second = (
        {(e["source"], e["target"]) for e in api(f"{name}/explanation", node="404")["edges"]}
        for name in (HOUSES, other)
    )
    expect(page.locator("#overlap")).to_contain_text(
        f"{len(first & second)} edges in common, of {len(first)} and {len(second)}"
    )
    page.wait_for_selector("#pair-picture .point")
    left, right = page.evaluate(
        """document.querySelector('#pair-picture .js-plotly-plot').data.filter(t => t.text)
            .map(t => Object.fromEntries(t.text.map((name, k) => [name, [t.x[k], t.y[k]]])))"""
    )
    assert len(both := left.keys() & right.keys()) > 4
    assert all(left[name] == right[name] for name in both)
    page.locator("#second-budget").fill("0")
    expect(page.locator(".side").last).to_contain_text("No neighbour was used")
    expect(page).to_have_url(re.compile("other_budget=0"))
    page.get_by_role("link", name="Trade-offs").click()
    expect(page.locator("#trade-offs")).to_contain_text("NeuralSparse")
    page.wait_for_selector(".chart .point")
    page.get_by_text("Local", exact=True).click()
    expect(page.locator("#trade-offs")).not_to_contain_text("DropEdge")


def test_what_if_shows_the_new_answer_beside_the_old_and_lives_in_the_url(page, site, api):
    page.goto(f"{site}/?model={HOUSES}&node=404")
    shown(page, "404")
    page.get_by_role("link", name="What if…").click()
    found = api(f"{HOUSES}/counterfactual", node="404")
    page.get_by_role("button", name="What would change this prediction?").click()
    expect(page.locator("#search-result")).to_have_text(found["summary"])
    for _ in range(2):
        expect(page.locator(".side h1")).to_contain_text([found["before"]["label"], found["after"]["label"]])
        expect(page).to_have_url(re.compile("remove_edges"))
        page.reload()
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator(".side h1").last).to_contain_text(found["before"]["label"])
    page.locator("#edge-target").fill("nobody")
    page.get_by_role("button", name="Add edge").click()
    expect(page.locator("#outcome-text")).to_contain_text("no node with the id 'nobody'")


def test_a_value_is_set_by_hand(page, site):
    page.goto(f"{site}/?page=what-if&model=awkward-additive&node=alice")
    expect(page.locator(".side p")).to_have_count(2)
    before = page.locator(".side p").last.inner_text()
    page.locator("#value-column").click()
    page.get_by_role("option", name="<b>bold</b>").click()
    page.locator("#value").fill("-2")
    page.get_by_role("button", name="Set value").click()
    expect(page.locator("#edit-list")).to_contain_text("alice: <b>bold</b> = -2")
    expect(page.locator(".side p").last).not_to_have_text(before)
    expect(page.locator(".side p").first).to_have_text(before)


def test_a_cell_of_the_confusion_matrix_filters_the_node_list(page, site, api):
    count = api(f"{HOUSES}/classes")["confusion"][3][3]
    page.goto(f"{site}/?page=classes&model={HOUSES}")
    page.get_by_role("link", name="labelled house top and predicted house top").click()
    expect(page.locator(".pager")).to_contain_text(f"of {count}")
    expect(page.locator("#verdict h1")).to_contain_text("house top")
