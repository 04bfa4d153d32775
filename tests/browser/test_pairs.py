"""Edges with a label, and links."""

import re

from playwright.sync_api import expect

from glassgraph.data.sets.payments import payment_table
from tests.browser.reading import CY, downloaded, drawn, ends, send, settled, state, visit
from tests.browser.test_your_data import correct, train, upload

PAYMENTS = "payments-gnamrff"
TO = re.compile("^To$")
FROM = re.compile("^From$")


def marked(page):
    return set(page.evaluate(f"{CY}.nodes('.explained').map(node => node.data('node'))"))


def test_a_payment_is_drawn_between_its_ends_with_the_earlier_ones_and_is_edited(tab, api):
    visit(tab, model=PAYMENTS)
    payment = state(tab)["node"]
    answer = api(f"{PAYMENTS}/explanation", node=payment, budget=state(tab)["budget"], limit=16)
    assert marked(tab) == set(answer["ends"])
    assert drawn(tab, ".asked") == {tuple(answer["ends"])}
    assert drawn(tab, ".evidence") == ends(answer["edges"]) != set()
    expect(tab.locator("#pattern")).to_contain_text("other edges")
    reason = next(one for one in answer["reasons"] if one["rows"] and one["rows"]["rows"])
    opened = tab.locator(".reason", has_text=reason["text"])
    opened.locator("summary").click()
    expect(opened.locator("tbody tr")).to_have_count(len(reason["rows"]["rows"]))
    report = downloaded(tab, tab.get_by_role("link", name="Report"))[1].decode()
    assert report.count('stroke-width="2"/>') == 2
    assert "stroke-dasharray" in report

    visit(tab, page="what-if", model=PAYMENTS, node=payment)
    tab.locator(".value-row[data-column=amount] input").fill("1")
    tab.keyboard.press("Enter")
    expect(tab.locator("#edit-list")).to_contain_text("amount = 1")
    expect(tab.locator("#odds")).to_contain_text("fall")
    name, picture = downloaded(tab, tab.get_by_role("button", name="PNG"))
    assert name == f"{PAYMENTS}-{payment}-what-if.png"
    assert picture.startswith(b"\x89PNG")


def test_a_nodes_suggestions_are_opened_and_any_pair_is_typed_and_edited(tab, api):
    visit(tab, model="friends")
    send(tab, FROM, "P04")
    suggested = [one["node"] for one in api("friends/suggestions", node="P04")["explanations"]]
    rows = tab.locator("#suggestions .node-row")
    expect(rows.first).to_have_attribute("data-node", suggested[0])
    assert rows.evaluate_all("rows => rows.map(row => row.dataset.node)") == suggested
    rows.nth(1).click()
    settled(tab)
    assert (state(tab)["node"], state(tab)["inspected"]) == (suggested[1], "P04")

    tab.get_by_label(FROM).fill("P04")
    send(tab, TO, "nobody")
    expect(tab.locator(".finder .said")).to_contain_text("no node with the name or id 'nobody'")
    send(tab, TO, "p06")
    expect(tab.locator("#graph")).to_have_attribute("data-shown", "P04->P06")
    assert marked(tab) == {"P04", "P06"}

    visit(tab, page="what-if", model="friends", node="P04->P06", inspected="P04")
    expect(tab.locator(".value-row[data-column=age]")).to_have_attribute("data-owner", "P04")
    tab.get_by_label("Remove P04 – P05").click()
    expect(tab.locator("#odds")).to_contain_text("fall")
    assert drawn(tab, ".removed") == {("P04", "P05")}


def test_an_upload_of_edges_offers_their_label_their_time_and_their_links(tab):
    upload(tab, {"payments.csv": payment_table(accounts=60, payments=400).to_csv(index=False)})
    tab.get_by_role("button", name="A column of the edges").click()
    expect(tab.locator("#label-read")).to_contain_text("Predicts outcome of each edge")
    correct(tab, "Labels are known after", "7 days")
    expect(tab.locator("#corrections")).to_contain_text("Labels are known after: 7 days")
    expect(tab.locator(".columns")).to_contain_text("time: an edge reads only earlier ones")
    expect(tab.locator(".fields label", has_text="Edge source")).to_contain_text("payer")
    expect(train(tab)).to_be_enabled()

    tab.get_by_label("Undo Labels are known after").click()
    expect(tab.locator("#corrections")).not_to_contain_text("known after")
    correct(tab, "Answer for", "which pairs are linked")
    expect(tab.locator("#label-read")).to_have_text("Predicts which pairs of nodes are linked")
    expect(tab.locator(".fields").get_by_text("Predict", exact=True)).to_be_hidden()
