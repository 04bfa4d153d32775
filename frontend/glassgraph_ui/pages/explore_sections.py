"""What the Explore page shows for a state."""

from functools import partial

from glassgraph.schema import (
    SMILES_ID,
    BudgetCurve,
    BudgetPath,
    Explanation,
    Fidelity,
    NodePage,
    Overview,
    OverviewMask,
    ShapeFunction,
    Sources,
)
from glassgraph_ui.address import FILTERS, QUESTION
from glassgraph_ui.client import ApiError
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.figures.budget_curves import budget_curves
from glassgraph_ui.figures.elements import captions
from glassgraph_ui.panels import budget, contributions, controls, molecules, node_list, trust, verdict
from glassgraph_ui.panels.downloads import exports, tools
from glassgraph_ui.panels.parts import plot
from glassgraph_ui.panels.reasons import reasons
from glassgraph_ui.sections import Content, Section
from glassgraph_ui.view import View
from glassgraph_ui.wording import has_picture

_MOST_DOWNLOADED_EDGES = 1_000_000


def _edge_answer(view: View) -> Content:
    info = view.info
    explanation = view.answer(Explanation, "explanation", include_dropped=True, limit=scene.NODES_DRAWN)
    if view.address.view == "whole" and info.data.items_are_nodes:
        picture = scene.scene(explanation, info, {}, view.address.layer)
        picture["retained"] = view.get(OverviewMask, "overview-mask", budget=explanation.budget).retained
        resource = "attention" if "attention" in info.capabilities else "mask"
        numbers = tools(info.name, resource, budget=explanation.budget, limit=_MOST_DOWNLOADED_EDGES)
    else:
        places = scene.places_for([explanation], view.places)
        picture = scene.scene(explanation, info, places, view.address.layer)
        numbers = tools(info.name, "explanation", **view.question, include_dropped=True)
    panels = {
        "verdict": verdict.verdict(explanation, info),
        "question": verdict.picture_title(explanation, info),
        "reasons": reasons(explanation, info) if info.data.reading else None,
        "neighbours": verdict.neighbours(explanation, info),
        "graph-tools": numbers,
        "exports": exports(info.name, view.question),
    }
    return Content(panels, {"scenes": {"graph": picture}})


def _additive_answer(view: View) -> Content:
    info = view.info
    explanation = view.answer(Explanation, "explanation", limit=1)
    numbers = tools(info.name, "explanation", **view.question)
    content = Content()
    content.panels = {
        "verdict": verdict.verdict(explanation, info),
        "waterfall": contributions.waterfall(explanation, info, view.address, numbers),
        "exports": exports(info.name, view.question),
    }
    if explanation.molecule is not None:
        content.panels["similar"] = molecules.nearest(explanation.molecule, info)
    elif info.data.reading:
        content.panels["reasons"] = reasons(explanation, info)
    if has_picture(info):
        feature = view.address.feature
        sources = view.answer(Sources, "sources", feature=feature, limit=supply_scene.nodes_drawn(info))
        picture = supply_scene.traced_scene(sources, info, view.places) | captions(explanation, info)
        content.signals["scenes"] = {"graph": picture}
        content.panels["graph-tools"] = tools(info.name, "sources", **view.question, feature=feature)
    return content


def _feature_detail(view: View) -> Content:
    """The curve of the chosen feature, or else that of the largest contribution."""
    feature = view.address.feature
    if feature is None:
        largest = view.answer(Explanation, "explanation", budget=1, limit=1, reasons=False).features
        if not largest:
            return Content()
        feature = largest[0].name
    shape = view.get(ShapeFunction, "shape-function", feature=feature)
    sources = view.answer(Sources, "sources", feature=feature, limit=1)
    return Content({"detail": contributions.detail(shape, sources, view.info, view.address)})


def _backdrop(view: View) -> Content:
    if view.address.view != "whole":
        return Content()
    try:
        backdrop = scene.backdrop(view.get(Overview, "overview"), view.info.data.classes)
    except ApiError as error:
        return Content(signals={"backdrop": {"failed": True, "note": str(error)}})
    return Content(signals={"backdrop": backdrop})


def _scores(view: View) -> Content:
    fidelity = view.answer(Fidelity, "fidelity")
    return Content({"scores": trust.scores(fidelity, view.info, view.question)})


def _curves(view: View) -> Content:
    path = view.get(BudgetPath, "budget-path", **view.item)
    curve = view.get(BudgetCurve, "curve", budget=view.stops)
    panels = {
        "curve-legend": budget.curve_legend(view.info, path, view.item),
        "curves": plot(budget_curves(view.stops, view.info, curve, path), "budget-curves"),
    }
    return Content(panels, {"captions": budget.captions(curve, view.info)})


def _list(view: View) -> Content:
    fetch = partial(view.get, NodePage, "nodes", **node_list.query(view.info, view.address))
    listed = controls.fetch_page(fetch, view.address.offset, node_list.PAGE_SIZE)
    return Content({"node-rows": node_list.rows(listed, view.info, view.address)})


def _best_match(view: View) -> Content:
    query = node_list.query(view.info, view.address.replaced(q=view.form["q"]))
    rows = view.get(NodePage, "nodes", **query, limit=1).nodes
    if not rows:
        return Content()
    return Content(signals={"change": {"node": rows[0].id}})


def _pasted(view: View) -> Content:
    smiles = view.form["smiles"].strip()
    if not smiles:
        raise ApiError("Type or paste a molecule as SMILES.")
    return Content(signals={"change": {"node": SMILES_ID + smiles}})


BEST_MATCH = Section("best-match", _best_match, depends_on=("node",), panels=("finder-problem",), timing="on-demand")
PASTED = Section("pasted", _pasted, depends_on=("node",), panels=("finder-problem",), timing="on-demand")
_OF_ALL_MODELS = (
    Section("scores", _scores, depends_on=QUESTION, panels=("scores",)),
    Section("curves", _curves, depends_on=("node",), panels=("curve-legend", "curves")),
    Section("node-list", _list, depends_on=(*FILTERS, "offset", "budget"), panels=("node-rows",), timing="at-rest"),
    BEST_MATCH,
    PASTED,
)
OF_EDGE_MODELS = (
    Section(
        "edge-answer",
        _edge_answer,
        depends_on=(*QUESTION, "view", "layer"),
        panels=("verdict", "question", "reasons", "neighbours", "graph-tools", "exports"),
        canvases=("graph",),
        timing="first",
    ),
    Section("backdrop", _backdrop, depends_on=("view",), panels=(), timing="at-rest"),
    *_OF_ALL_MODELS,
)
OF_ADDITIVE_MODELS = (
    Section(
        "additive-answer",
        _additive_answer,
        depends_on=(*QUESTION, "feature", "term_offset"),
        panels=("verdict", "waterfall", "reasons", "similar", "graph-tools", "exports"),
        canvases=("graph",),
        timing="first",
    ),
    Section(
        "feature-detail", _feature_detail, depends_on=("node", "explains", "versus", "feature"), panels=("detail",)
    ),
    *_OF_ALL_MODELS,
)
SECTIONS = (*OF_EDGE_MODELS, *OF_ADDITIVE_MODELS)
