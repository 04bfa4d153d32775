"""Additive models: Explore's waterfall, molecules, and the Features page."""

import re

import pytest
from playwright.sync_api import expect

from glassgraph.schema import signed
from glassgraph.schema.drawing import palette
from tests.browser.reading import CY, open_view, positions, press_slider, shown

PLANTED = "planted-shapes-gnamrff"


def traces(page, name, mode):
    page.wait_for_selector(f"#{name} .scatterlayer .trace")
    return page.evaluate(f"document.querySelector('#{name} .js-plotly-plot').data.filter(t => t.mode === '{mode}')")


def test_the_waterfall_follows_the_budget_from_intercept_to_prediction(page, site, api):
    open_view(page, site, model=PLANTED, node="5", budget=3)
    for key, budget in (("ArrowLeft", 2), ("End", 9)):
        press_slider(page, key)
        shown(page, "5", budget)
        expected = api(f"{PLANTED}/explanation", node="5", budget=budget)
        expect(page.locator("button.step .number")).to_have_text(
            [signed(f["contribution"]) for f in expected["features"]]
        )
        expect(page.locator(".step.total .number")).to_have_text(expected["prediction"]["label"])


def test_clicking_a_feature_shows_its_curve_and_who_supplied_it(page, site, api):
    open_view(page, site, model=PLANTED, node="5")
    page.locator("button.step", has_text="sowing day").click()
    page.wait_for_selector("#graph[data-traced='sowing day']")
    expect(page.locator("#detail h2")).to_have_text("sowing day")
    sources = api(f"{PLANTED}/sources", node="5", feature="sowing day", limit=16)
    assert set(positions(page)) == {node["id"] for node in sources["nodes"]}
    top = max(sources["nodes"], key=lambda node: abs(node["contribution"]))
    colour = page.evaluate(f"{CY}.getElementById('n{top['id']}').data('colour')").upper()
    assert colour == (palette.FOR if top["contribution"] > 0 else palette.AGAINST)
    (reading,) = sources["readings"]
    page.wait_for_function(
        "x => document.querySelector('#detail-curve .js-plotly-plot')?.data?.at(-1).x[0] === x",
        arg=reading["filtered_value"],
    )
    page.get_by_role("link", name="Features").click()
    expect(page.locator("#shape h1")).to_have_text("What sowing day adds to yield")
    expect(page.locator("#shape")).to_contain_text("Node 5 is marked")


def test_the_features_page_ranks_searches_and_plots_the_apis_numbers(page, site, api):
    page.goto(f"{site}/?page=features&model={PLANTED}")
    names = page.locator("#feature-rows button .clip")
    expect(names).to_have_text([row["name"] for row in api(f"{PLANTED}/features")["features"]])
    page.get_by_placeholder("Find a feature").fill("rain")
    expect(names).to_have_text(["rainfall (mm)"])
    names.click()
    expect(page.locator("#shape-curve")).to_contain_text("rainfall (mm), filtered")
    shape = api(f"{PLANTED}/shape-function", feature="rainfall (mm)")
    (line,) = traces(page, "shape-curve", "lines")
    assert (line["x"], line["y"]) == (shape["x"], shape["curves"][0]["contribution"])
    with page.expect_download() as download:
        page.get_by_label("Download the shape-function as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + len(shape["x"])
    page.reload()
    expect(page.locator("#shape h1")).to_contain_text("rainfall (mm)")
    expect(page.locator("#reach")).to_contain_text("1 step")
    assert "fourier" not in page.locator("body").inner_text().lower()


def test_a_molecule_has_its_atoms_labelled_and_coloured_for_the_named_class(page, site, api):
    def colour_of_nitrogen():
        return page.evaluate(f"{CY}.nodes('[label = \"N\"]').data('colour')").upper()

    open_view(page, site, model="molecules", node="1", budget=4)
    atoms = api("molecules/explanation", graph="1")["nodes"]
    labels = page.evaluate(f"{CY}.nodes().map(n => [n.data('node'), n.style('label')])")
    assert dict(labels) == {atom["id"]: atom["name"] for atom in atoms}
    expect(page.locator("#reasons h2")).to_have_text("Score for active")
    assert colour_of_nitrogen() == palette.FOR
    page.locator(".toolbar button", has_text="the predicted class").click()
    page.get_by_role("option", name="plain").click()
    expect(page.locator("#graph-hint")).to_contain_text("to plain")
    assert colour_of_nitrogen() == palette.AGAINST
    page.locator(".toolbar button", has_text="any other").click()
    page.get_by_role("option", name="active").click()
    expect(page.locator("#reasons h2")).to_have_text("Score for plain rather than active")
    expect(page).to_have_url(re.compile("explains=plain&versus=active"))
    page.get_by_role("link", name="Features").click()
    expect(page.locator("#molecule .textpoint")).to_have_count(len(atoms))


def test_feature_and_class_names_stay_text_in_plots(page, site):
    page.goto(f"{site}/?page=features&model=awkward-additive&feature=<b>bold</b>&explains=<i>one</i>")
    expect(page.locator("#shape-curve")).to_contain_text("<b>bold</b>, filtered")
    expect(page.locator("#shape h1")).to_have_text("What <b>bold</b> adds to <i>one</i>")
    assert page.locator("main b, main i").count() == 0


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("model=star", "This model has no curves"),
        (f"model={PLANTED}&feature=x", "no feature 'x'"),
        (f"model={PLANTED}&node=x", "no node with the id 'x'"),
    ],
)
def test_what_the_features_page_cannot_show_is_explained(page, site, query, message):
    page.goto(f"{site}/?page=features&{query}")
    expect(page.locator("main")).to_contain_text(message)
