"""Additive models: Explore's waterfall, molecules, and the Features page."""

from playwright.sync_api import expect

from glassgraph.render import palette
from glassgraph.schema import shown_cell, signed
from tests.browser.reading import (
    CY,
    choose,
    cytoscape,
    downloaded,
    drawn,
    positions,
    press_slider,
    send,
    settled,
    shown,
    state,
    traces,
    visit,
)

PLANTED = "planted-shapes-gnamrff"
MOLECULES = "planted-molecules-gnamrff"


def test_the_waterfall_follows_the_budget_and_a_feature_opens_to_its_curve_and_suppliers(tab, api):
    visit(tab, model=PLANTED, node="5", budget=3)
    for key, budget in (("ArrowLeft", 2), ("End", api(PLANTED)["budget"]["max"])):
        press_slider(tab, key)
        shown(tab, "5", budget)
        expected = api(f"{PLANTED}/explanation", node="5", budget=budget)
        contributions = [signed(feature["contribution"]) for feature in expected["features"]]
        expect(tab.locator("button.step .number")).to_have_text(contributions)
        expect(tab.locator(".step.total .number")).to_have_text(expected["prediction"]["label"])

    feature = expected["features"][1]["name"]
    tab.locator("button.step").nth(1).click()
    expect(tab.locator("#detail h2")).to_have_text(feature)
    sources = api(f"{PLANTED}/sources", node="5", feature=feature, limit=16)
    assert set(positions(tab)) == {node["id"] for node in sources["nodes"]}
    top = max(sources["nodes"], key=lambda node: abs(node["contribution"]))
    colour = tab.evaluate(f"{CY}.getElementById('n{top['id']}').data('colour')").upper()
    assert colour == (palette.FOR if top["contribution"] > 0 else palette.AGAINST)
    tab.wait_for_function(
        "x => document.querySelector('#detail-curve .js-plotly-plot')?.data?.at(-1).x[0] === x",
        arg=sources["readings"][0]["filtered_value"],
    )
    tab.get_by_role("link", name="Features", exact=True).click()
    expect(tab.locator("#shape h1")).to_have_text(f"What {feature} adds to yield")
    expect(tab.locator("#shape")).to_contain_text("Node 5 is marked")


def test_scores_and_exports_follow_the_choice_of_classes(tab, api):
    predicted = api("wide/explanation", node="v3")["prediction"]["label"]
    label, versus = (name for name in "abc" if name != predicted)
    visit(tab, model="wide", node="v3", budget=3)
    choose(tab, "explains", label)
    settled(tab)
    tab.locator("[data-part=versus] button").first.click()
    expect(tab.get_by_role("option")).to_have_text([name for name in "abc" if name != label])
    tab.get_by_role("option", name=versus).click()
    expect(tab.locator("#waterfall h2")).to_have_text(f"Score for {label} rather than {versus}")
    expect(tab.locator("#scores")).to_contain_text(f"for {label}, rather than {versus}")

    question = {"node": "v3", "budget": 3, "label": label, "versus": versus}
    necessity = api("wide/fidelity", **question)["necessity"]["value"]
    assert necessity != api("wide/fidelity", node="v3", budget=3)["necessity"]["value"]
    expect(tab.locator("#score-necessity .number").first).to_have_text(f"{necessity:z.2f}")
    _, table = downloaded(tab, tab.locator("#exports").get_by_role("link", name="CSV"))
    assert str(api("wide/explanation", **question)["features"][0]["contribution"]) in table.decode()
    _, report = downloaded(tab, tab.get_by_role("link", name="Report"))
    assert f"Score for {label} rather than {versus}" in report.decode()
    assert f"<td>Necessity</td><td>{necessity:z.2f}</td>" in report.decode()


def test_hundreds_of_features_are_all_reachable(tab, api):
    names = [row["name"] for row in api("wide/features", limit=1000)["features"]]
    assert len(names) > 100
    visit(tab, page="features", model="wide")
    rows = tab.locator("#feature-rows button .name")
    expect(rows).to_have_text(names[:100])
    tab.get_by_label("Next page").click()
    expect(rows).to_have_text(names[100:200])

    visit(tab, model="wide", node="v3", budget=len(names))
    listed = [feature["name"] for feature in api("wide/explanation", node="v3", budget=len(names))["features"]]
    assert len(listed) > 40
    tab.get_by_label("Next features").click()
    expect(tab.locator("button.step .name")).to_have_text(listed[40:80])

    visit(tab, page="what-if", model="wide", node="v3")
    tab.get_by_label("Next columns").click()
    expect(tab.locator("#value-rows .pager")).to_contain_text("26–50 of 130")


def test_the_features_page_searches_and_plots_the_apis_numbers(tab, api):
    visit(tab, page="features", model=PLANTED)
    tab.get_by_label("Find a feature").fill("rain")
    feature = api(f"{PLANTED}/features", q="rain")["features"][0]["name"]
    rows = tab.locator("#feature-rows button .name")
    expect(rows.first).to_have_text(feature)
    rows.first.click()
    shape = api(f"{PLANTED}/shape-function", feature=feature)
    expect(tab.locator("#shape-curve")).to_contain_text(shape["axis"])
    (line,) = (trace for trace in traces(tab, "shape-curve") if trace.get("mode") == "lines")
    assert (line["x"], line["y"]) == (shape["x"], shape["curves"][0]["contribution"])
    _, table = downloaded(tab, tab.get_by_label("Download the shape-function as CSV"))
    assert len(table.splitlines()) == 1 + len(shape["x"])
    assert state(tab)["feature"] == feature
    expect(tab.locator("#reach")).to_contain_text("1 step")


def test_a_graphs_nodes_are_labelled_and_coloured_for_the_named_class(tab, api):
    def colour_of_nitrogen():
        settled(tab)
        return tab.evaluate(f"{CY}.nodes('[label = \"N\"]').data('colour')").upper()

    visit(tab, model="molecules", node="1", budget=4)
    atoms = api("molecules/explanation", graph="1")["nodes"]
    labels = tab.evaluate(f"{CY}.nodes().map(n => [n.data('node'), n.style('label')])")
    assert dict(labels) == {atom["id"]: atom["name"] for atom in atoms}
    assert colour_of_nitrogen() == palette.FOR
    choose(tab, "explains", "plain")
    expect(tab.locator(".hint")).to_contain_text("to plain")
    assert colour_of_nitrogen() == palette.AGAINST
    tab.get_by_role("link", name="Features", exact=True).click()
    settled(tab)
    assert len(positions(tab)) == len(atoms)


def test_feature_and_class_names_stay_text_in_plots(tab):
    visit(tab, page="features", model="awkward-additive", feature="<b>bold</b>", explains="<i>one</i>")
    expect(tab.locator("#shape-curve")).to_contain_text("<b>bold</b>")
    expect(tab.locator("#shape h1")).to_have_text("What <b>bold</b> adds to <i>one</i>")
    assert tab.locator("main b, main i").count() == 0


def test_a_columns_curves_stand_together_and_a_count_is_drawn_at_whole_numbers(tab, api):
    visit(tab, page="features", model="families", feature="children", explains="moves")
    related = api("families/shape-function", feature="children")["related"]
    assert len(related) > 1
    expect(tab.locator("#by-distance .tile")).to_have_count(len(related))
    (dots,) = (trace for trace in traces(tab, "shape-curve") if trace.get("mode") == "lines+markers")
    assert dots["x"] == [0, 1, 2, 3, 4]
    expect(tab.locator("#shape-curve .xtick")).to_have_text(list("01234"))
    tab.locator("#by-distance .chip").nth(1).click()
    expect(tab.locator("#shape h1")).to_have_text(f"What {related[1]} adds to moves")

    visit(tab, page="features", model="families", feature="trade", explains="moves")
    _, table = downloaded(tab, tab.get_by_label("Download the shape-function as CSV"))
    rows = [row.split(",")[1:3] for row in table.decode().splitlines()[1:]]
    assert rows == [["moves", trade] for trade in ("baker", "smith", "weaver")]
    expect(tab.locator("#shape-curve .xtick")).to_have_text(["baker", "smith", "weaver"])
    visit(tab, model="families", node="0", budget=12)
    expect(tab.locator('.step[title="trade"] small')).to_have_text(api("families/values", node="0")["values"]["trade"])


def test_a_reason_from_a_database_opens_to_its_source_rows_on_the_page_and_in_the_report(tab, api):
    def sourced_reasons(node):
        reasons = api("lender/explanation", node=node)["reasons"][:5]
        return [reason for reason in reasons if reason["rows"] and reason["rows"]["total"] > 1]

    node = next(row["id"] for row in api("lender/nodes")["nodes"] if sourced_reasons(row["id"]))
    reason = sourced_reasons(node)[0]
    source = reason["rows"]
    first_row = [shown_cell(cell) for cell in source["rows"][0]]

    visit(tab, model="lender", node=node)
    opened = tab.locator(".reason", has_text=reason["text"])
    opened.locator("summary").click()
    expect(opened).to_contain_text(f"{source['total']} rows of {source['table']}")
    assert sorted(opened.locator("tbody tr").first.locator("td").all_inner_texts()) == sorted(first_row)
    _, table = downloaded(tab, opened.get_by_role("link", name="CSV"))
    assert len(table.splitlines()) == 1 + source["total"]
    _, report = downloaded(tab, tab.get_by_role("link", name="Report"))
    assert "".join(f"<td>{cell}</td>" for cell in first_row) in report.decode()


def test_a_molecule_shows_its_fragments_and_its_nearest_and_is_edited_as_smiles(tab, api):
    nitrobenzene = "c1ccccc1[N+](=O)[O-]"
    visit(tab, model=MOLECULES)
    send(tab, "Paste a SMILES", nitrobenzene)
    shown(tab, f"smiles:{nitrobenzene}")
    settled(tab)
    before = api(f"{MOLECULES}/explanation", smiles=nitrobenzene)
    expect(tab.locator(".step .fragment code")).to_have_text([feature["name"] for feature in before["features"]])
    assert tab.locator(".step .formula").evaluate_all("images => images.every(image => image.naturalWidth > 0)")
    nearest = before["molecule"]["nearest"]
    expect(tab.locator("#similar .molecule-row .tag")).to_have_text([other["label"] for other in nearest])

    tab.get_by_role("link", name="What if…").click()
    send(tab, "Edit the SMILES", "c1ccccc1(")
    expect(tab.locator("#smiles-form .error")).to_contain_text("unchanged")
    send(tab, "Edit the SMILES", "c1ccccc1C")
    changed = api(f"{MOLECULES}/what-if", {"graph": before["node"], "new_smiles": "c1ccccc1C"})
    expect(tab.locator("#outcome")).to_contain_text(f"new verdict, was {before['prediction']['label']}")
    changes = [signed(fragment["change"]) for fragment in changed["fragments"][:12]]
    expect(tab.locator("#fragment-changes .molecule-row > .number")).to_have_text(changes)
    expect(tab.locator("#outcome .subject")).to_contain_text("Molecule c1ccccc1C, edited from")
    expect(tab.locator("#fragment-changes .formula")).to_have_count(len(changes))
    colours = tab.evaluate(f"{cytoscape('after-graph')}.nodes().map(n => n.data('colour'))")
    largest = max(abs(node["contribution"]) for side in ("before", "after") for node in changed[side]["nodes"])
    strongest = max(abs(node["contribution"]) for node in changed["after"]["nodes"])
    assert strongest < largest / 2
    assert not {palette.FOR, palette.AGAINST} & {colour.upper() for colour in colours}
    assert len(positions(tab, "before-graph")) == len(before["nodes"])
    assert len(positions(tab, "after-graph")) == len(changed["after"]["nodes"])

    visit(tab, model=MOLECULES, node="smiles:FS(F)(F)(F)(F)F")
    expect(tab.locator("#verdict .warning").first).to_be_visible()
    expect(tab.locator("#similar")).to_contain_text("none is close")


def test_whatever_a_page_shows_of_a_molecule_can_be_typed_and_a_mistyped_one_changes_nothing(tab, api):
    visit(tab, model=MOLECULES)
    assert tab.evaluate(f"{CY}.edges().every(edge => edge.hasClass('band') === (edge.numericStyle('z-index') === 0))")
    assert len(drawn(tab, ".band")) == 2
    summary = tab.locator("#summary").inner_text()
    send(tab, "Paste a SMILES", "C1CC(")
    expect(tab.locator(".finder form .error")).to_be_visible()
    expect(tab.locator("#summary")).to_have_text(summary)

    # The chosen fragment has nitrogen, which the next molecule lacks. With its hydrogens, that has 182 atoms.
    tab.locator("button.step").first.click()
    expect(tab.get_by_role("button", name="One feature is chosen")).to_be_visible()
    send(tab, "Paste a SMILES", "C" * 60)
    shown(tab, "smiles:" + "C" * 60)
    assert len(positions(tab)) == 182
    assert len(set(tab.evaluate(f"{CY}.nodes().map(n => n.data('colour'))"))) > 1

    tab.get_by_role("link", name="Features", exact=True).click()
    tab.get_by_label("Find a feature").fill("NH2")
    expect(tab.locator("#feature-rows button .name").first).to_have_text("NH2")
    send(tab, "Mark a molecule", "CCO")
    expect(tab.locator("#marked")).to_have_text("Molecule CCO")


def test_a_pair_is_a_step_of_the_waterfall_and_a_heat_map_over_its_data(tab, api):
    pair = "feature 0 × feature 1"
    visit(tab, model="paired", node="v3", feature=pair)
    expect(tab.locator("button.step .name").first).to_have_text(pair)
    expect(tab.locator("#detail .heatmaplayer image")).to_be_visible()

    visit(tab, page="features", model="paired", node="v3", feature=pair)
    expect(tab.locator("#shape .heatmaplayer image")).to_be_visible()
    table = api("paired/shape-function", feature=pair)["pair"]
    heat, density, mark = traces(tab, "shape-curve")
    assert heat["z"][2][5] == table["surfaces"][0]["contribution"][5][2]
    assert len(density["x"]) > 20
    assert len(mark["x"]) == 1
