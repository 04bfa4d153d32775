"""The Explore page: pick a node, move the budget, and see why."""

from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render.picture import picture_options
from glassgraph.schema import (
    SMILES_ID,
    BudgetCurve,
    BudgetPath,
    Explanation,
    Fidelity,
    ModelInfo,
    NodePage,
    Overview,
    OverviewMask,
    ShapeFunction,
    Sources,
)
from glassgraph.schema.forecasts import History
from glassgraph_ui.address import FILTERS, QUESTION, Address
from glassgraph_ui.client import ApiError
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.figures.budget_curves import budget_curves
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import (
    budget,
    class_choice,
    contributions,
    controls,
    legend,
    molecules,
    node_finder,
    node_list,
    suggestions,
    trust,
    verdict,
)
from glassgraph_ui.panels.audit import principal_reasons
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import exports, picture_tool, tools
from glassgraph_ui.panels.forecast import history_panel, is_forecast
from glassgraph_ui.panels.parts import aria, card, heading, loading, notice, page_link, plot
from glassgraph_ui.panels.reasons import reasons
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View, explains_any_class
from glassgraph_ui.wording import indefinite

_VIEWS = {"near": "Neighbourhood", "whole": "Whole graph"}
_LISTINGS = {"suggested": "Suggestions", "stored": "Known pairs"}
_MOST_DOWNLOADED_EDGES = 1_000_000


def _by_edges(info: ModelInfo) -> bool:
    return "edges" in info.capabilities


def _is_additive(info: ModelInfo) -> bool:
    return "shape-functions" in info.capabilities


def _frame(view: View) -> Component:
    info = view.info
    address = view.address
    children = [
        _finder_card(view),
        _edges_card(info, address) if _by_edges(info) else _additive_card(info, address),
        budget.curves_card(info.budget, address.budget),
        _answer_card(info, address, view.link.budget),
    ]
    return html.Main(children, className="explore")


def _finder_card(view: View) -> Component:
    info = view.info
    address = view.address
    unit = info.data.items.noun
    children: list[Component] = []
    if info.data.items.is_any_pair:
        children += [suggestions.pair_form(view), controls.segments(address, "listing", _LISTINGS)]
        if address.listing == "suggested":
            return card([*children, loading("suggestions")], "Links", "finder")
    if info.data.chemistry:
        pasted = address.node if address.node and address.node.startswith(SMILES_ID) else None
        box = node_list.smiles_box("smiles", "Paste a SMILES", pasted, "Explain")
        children.append(controls.form(_pasted, box, keeps_text=True))
    search = controls.search_box(address, "q", f"Find {indefinite(unit)}")
    children += [
        controls.form(_best_match, search, keeps_text=True),
        *node_list.filters(info, address),
        loading("node-rows"),
    ]
    return card(children, f"{unit.title()}s", "finder")


def _edges_card(info: ModelInfo, address: Address) -> Component:
    toolbar: list[Any] = [controls.smallest_toggle(address, info)]
    if len(info.data.items.views) > 1:
        toolbar.insert(0, controls.segments(address, "view", {name: _VIEWS[name] for name in info.data.items.views}))
    if "attention" in info.capabilities and info.hops and info.hops > 1:
        layers = {str(layer): str(layer) for layer in range(1, info.hops + 1)}
        title = html.Span("Layer", className="muted", title="Whose attention gives the edges their widths")
        toolbar += [title, controls.segments(address, "layer", {"mean": "All"} | layers)]
    body = [html.Div(id="question"), canvas("graph", info.data.items.picks)]
    return _drawing_card(info, address, toolbar, body)


def _additive_card(info: ModelInfo, address: Address) -> Component:
    if info.data.items.views:
        beside = canvas("graph", info.data.items.picks)
    else:
        # Rows without edges have no picture, which leaves the room for the rows behind each reason.
        beside = html.Div(id="reasons", className="scroll", tabIndex=0)
    halves = html.Div([html.Div(id="waterfall"), beside], className="halves")
    return _drawing_card(info, address, class_choice.frame(address, info), [halves])


def _drawing_card(info: ModelInfo, address: Address, toolbar: list[Any], body: list[Component]) -> Component:
    what_if = page_link("What if…", address, "what-if", className="chip action push")
    keys = html.Div(legend.picture_keys(info), className="legend")
    return card([html.Div([*toolbar, what_if], className="toolbar"), *body, keys], "Graph", "drawing")


def _answer_card(info: ModelInfo, address: Address, linked_budget: float | None) -> Component:
    children: list[Component] = []
    if linked_budget is not None and linked_budget != address.budget:
        text = f"The link's budget, {linked_budget:g}, is not one of this model's. "
        children.append(notice(f"{text}The slider starts at {address.budget:g}.", "warning"))
    lead = [loading("verdict", **aria(live="polite")), html.Div(id="pattern"), html.Div(id="trust")]
    children.append(html.Div(lead, className="lead"))
    panels = ["reasons"] if info.data.items.views else []
    children += [
        html.Div(id=panel)
        for panel in (*panels, "history", "detail", "scores", "similar", "words", "neighbours", "exports")
    ]
    children.append(html.Div(trust.limits(info, address)))
    return card(children, "Explanation", "answer", scrolls=True)


PAGE = Page("explore", "Explore", _frame, completed, forms=[suggestions.chosen_pair])
PAGE.section("suggestions", depends_on=("node", "inspected"), when=lambda info: info.data.items.is_any_pair)(
    suggestions.suggestions
)
PAGE.sections.append(replace(class_choice.SECTION, when=explains_any_class))


@PAGE.section(
    *("verdict", "question", "graph", "graph-tools"),
    depends_on=(*QUESTION, "view", "layer"),
    timing="first",
    when=_by_edges,
)
def _edge_answer(view: View) -> Content:
    info = view.info
    explanation = view.answer(Explanation, "explanation", **picture_options(info), reasons=False)
    if _shows_whole_graph(view):
        picture = scene.scene(explanation, info, {}, view.address.layer)
        picture["retained"] = view.get(OverviewMask, "overview-mask", budget=explanation.budget).retained
        resource = "attention" if "attention" in info.capabilities else "mask"
        mask = tools(info.name, resource, budget=explanation.budget, limit=_MOST_DOWNLOADED_EDGES)
        numbers: Any = [picture_tool(info.name, view.address.node, "whole"), mask]
    else:
        picture = scene.scene(explanation, info, scene.places_for([explanation], view.places), view.address.layer)
        numbers = tools(info.name, "explanation", **view.question, include_dropped=True)
    return {
        "verdict": verdict.verdict(explanation, info),
        "question": verdict.picture_title(explanation, info),
        "graph": picture,
        "graph-tools": numbers,
    }


def _shows_whole_graph(view: View) -> bool:
    return view.address.view == "whole" and "whole" in view.info.data.items.views


@PAGE.section(depends_on=("view",), timing="at-rest", when=_by_edges)
def _backdrop(view: View) -> Content:
    if not _shows_whole_graph(view):
        return {}
    try:
        return {"backdrop": scene.backdrop(view.get(Overview, "overview"), view.info.data.classes)}
    except ApiError as error:
        return {"backdrop": {"failed": True, "note": str(error)}}


@PAGE.section(
    *("verdict", "waterfall", "graph", "graph-tools"),
    depends_on=(*QUESTION, "feature", "term_offset"),
    timing="first",
    when=_is_additive,
)
def _additive_answer(view: View) -> Content:
    info = view.info
    explanation = view.answer(Explanation, "explanation", **picture_options(info), reasons=False)
    numbers = tools(info.name, "explanation", **view.question)
    feature = _chosen_feature(view, explanation)
    content: Content = {
        "verdict": verdict.verdict(explanation, info),
        "waterfall": contributions.waterfall(explanation, info, view.address.replaced(feature=feature), numbers),
    }
    if info.data.items.views:
        supplied: supply_scene.Supplied = explanation
        if feature is not None:
            supplied = view.answer(Sources, "sources", feature=feature, **picture_options(info))
        content["graph"] = supply_scene.traced_scene(supplied, info, view.places)
        content["graph-tools"] = tools(info.name, "sources", **view.question, feature=feature)
    return content


@PAGE.section("words", "reasons", "neighbours", "similar", "exports", depends_on=QUESTION)
def _in_words(view: View) -> Content:
    """A step of the slider waits only for the verdict and the picture. These follow when it rests."""
    info = view.info
    explanation = view.answer(Explanation, "explanation", **picture_options(info))
    content: Content = {
        "words": verdict.in_detail(explanation, info),
        "exports": heading("Take it with you", exports(info.name, view.question)),
    }
    if explanation.molecule is not None:
        content["similar"] = molecules.nearest(explanation.molecule, info)
    elif info.data.reading:
        content["reasons"] = [*principal_reasons(explanation), *reasons(explanation, info)]
    if _by_edges(info):
        content["neighbours"] = verdict.neighbours(explanation, info)
    return content


def _chosen_feature(view: View, explanation: Explanation) -> str | None:
    """A fragment that was chosen for another molecule counts only if this one has it too."""
    feature = view.address.feature
    if explanation.molecule and all(fragment.smarts != feature for fragment in explanation.molecule.fragments):
        return None
    return feature


@PAGE.section("detail", depends_on=("node", "explains", "versus", "feature"), when=_is_additive)
def _feature_detail(view: View) -> Content:
    """The curve of the chosen feature, or else that of the largest contribution."""
    largest = view.answer(Explanation, "explanation", budget=1, limit=1, reasons=False)
    feature = _chosen_feature(view, largest) or next((one.name for one in largest.features), None)
    if feature is None:
        return {}
    shape = view.get(ShapeFunction, "shape-function", feature=feature)
    sources = view.answer(Sources, "sources", feature=feature, limit=1)
    return {"detail": contributions.detail(shape, sources, view.info, view.address)}


@PAGE.section("history", depends_on=("node",), when=is_forecast)
def _history(view: View) -> Content:
    return {"history": history_panel(view.get(History, "history", **view.item), view.info, view.address.node)}


@PAGE.section("scores", "trust", depends_on=QUESTION)
def _scores(view: View) -> Content:
    fidelity = view.answer(Fidelity, "fidelity")
    return {"scores": trust.scores(fidelity, view.info, view.question), "trust": trust.in_a_line(fidelity)}


@PAGE.section("curve-legend", "curves", depends_on=("node",))
def _curves(view: View) -> Content:
    path = view.get(BudgetPath, "budget-path", **view.item)
    curve = view.get(BudgetCurve, "curve", budget=view.stops)
    return {
        "curve-legend": budget.curve_legend(view.info, path, view.item),
        "curves": plot(budget_curves(view.stops, view.info, curve, path), "budget-curves"),
        "captions": budget.captions(curve, view.info),
    }


@PAGE.section("node-rows", depends_on=(*FILTERS, "offset", "budget"), timing="at-rest")
def _list(view: View) -> Content:
    if view.info.data.items.is_any_pair and view.address.listing == "suggested":
        return {}
    query = node_list.query(view.info, view.address)
    # A list by risk is a queue of work, and opens at its top.
    if view.address.offset is None and "order" not in query and not view.address.q:
        query["around"] = view.address.node
    listed = view.listed(NodePage, "nodes", view.address.offset or 0, node_list.PAGE_SIZE, **query)
    return {"node-rows": node_list.rows(listed, view.info, view.address)}


@PAGE.form
def _best_match(view: View) -> Content:
    """An exact id or name wins, whatever the filters hide. Otherwise it is the first row of the list."""
    text = view.form["q"]
    try:
        return {"change": {"node": node_finder.find_item(view, text)}}
    except ApiError:
        rows = view.get(NodePage, "nodes", **node_list.query(view.info, view.address.replaced(q=text)), limit=1).nodes
    return {"change": {"node": rows[0].id}} if rows else {}


@PAGE.form
def _pasted(view: View) -> Content:
    smiles = view.form["smiles"].strip()
    if not smiles:
        raise ApiError("Type or paste a molecule as SMILES.")
    return {"change": {"node": node_finder.find_item(view, SMILES_ID + smiles)}}
