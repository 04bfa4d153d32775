"""The Compare page: two models of the same data on one node, and the scores of all such models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render.placement import Places
from glassgraph.schema import Explanation, Fidelity, ModelInfo, ModelSummary, rationale_nodes
from glassgraph_ui.address import QUESTION, Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.figures.elements import Scene, captions
from glassgraph_ui.pages import unavailable
from glassgraph_ui.pages.start import completed, usable_budget
from glassgraph_ui.panels import budget, controls, legend, node_finder, sides
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.header import comparison_switch, method_title
from glassgraph_ui.panels.parts import card, loading
from glassgraph_ui.sections import Content, Section, state_store
from glassgraph_ui.view import View
from glassgraph_ui.wording import item_noun, item_title

_NODES_DRAWN = 22
_SUPPLIERS_DRAWN = 12


def page(api: Api, info: ModelInfo, link: Address, models: Sequence[ModelSummary]) -> Component:
    """Return the frame of the two sides, or of the table of all models, as the link's page says."""
    peers = {peer.name: peer for peer in _peers(api, info, models)}
    if not peers:
        return unavailable.nothing_to_compare(info)
    address = completed(api, info, link)
    if address.other not in peers:
        address = address.replaced(other=next(iter(peers)), other_budget=None)
    other = peers[str(address.other)]
    wanted = address.other_budget
    if wanted is None and other.budget.unit == info.budget.unit:
        wanted = address.budget
    address = address.replaced(other_budget=usable_budget(wanted, other.budget))

    toolbar = [
        comparison_switch(address),
        node_finder.go_to_form(f"Another {item_noun(info)}"),
        *(controls.class_choices(address, info) or controls.class_choices(address, other)),
        controls.smallest_toggle(address, info) or controls.smallest_toggle(address, other),
    ]
    children: list[Component] = [html.Div(toolbar, className="toolbar controls"), html.Div(id="go-to-problem")]
    if address.page == "models":
        table = loading("all-models", className="padded scroll", tabIndex=0)
        children += [budget.slider(info.budget, address.budget), table]
        sections = [_ALL_MODELS, node_finder.GO_TO]
    else:
        left = _side("left", info, address, "model", [info.name, *(name for name in peers if name != other.name)])
        right = _side("right", other, address, "other", list(peers))
        children += [html.Div([left, right], className="sides"), html.Div(id="overlap", className="legend")]
        sections = [_PAIR, _OVERLAP, _SCORES, node_finder.GO_TO]
    return html.Main([state_store(address, info, sections), card(children, "Compare", "wide")], className="single")


def _peers(api: Api, info: ModelInfo, models: Sequence[ModelSummary]) -> list[ModelInfo]:
    """The other models of the same data. Two uploads may share a name, so the sizes must agree too."""
    named_alike = [
        api.get(ModelInfo, model.name)
        for model in models
        if model.status == "ready" and model.dataset == info.dataset and model.name != info.name
    ]
    shape = {"nodes", "edges", "graphs"}
    return [peer for peer in named_alike if peer.data.model_dump(include=shape) == info.data.model_dump(include=shape)]


def _side(side: str, info: ModelInfo, address: Address, part: str, choices: list[str]) -> Component:
    budget_part = "budget" if part == "model" else "other_budget"
    title = [controls.name_choice(address, part, choices), html.Span(method_title(info), className="muted clip")]
    keys = legend.node_keys(info, legend.common_key())
    children = [
        html.Div(title, className="heading"),
        loading(f"{side}-verdict", className="side-verdict"),
        html.Div(id=f"{side}-scores", className="side-scores"),
        canvas(f"{side}-graph", picks="node" if info.data.items_are_nodes else ""),
        html.Div(keys, className="legend"),
        budget.slider(info.budget, getattr(address, budget_part), budget_part),
    ]
    return html.Div(children, className="side")


def _view_of(view: View, info: ModelInfo, budget: float | None) -> View:
    """The page's question, put to another model."""
    return replace(view, address=view.address.replaced(model=info.name, budget=budget), model_info=info)


def _both(view: View) -> dict[str, View]:
    other = view.api.get(ModelInfo, str(view.address.other))
    return {"left": view, "right": _view_of(view, other, view.address.other_budget)}


def _nodes_drawn(info: ModelInfo) -> int:
    if not info.data.items_are_nodes:
        return supply_scene.nodes_drawn(info)
    return _NODES_DRAWN if "edges" in info.capabilities else _SUPPLIERS_DRAWN


def _pair(view: View) -> Content:
    views = _both(view)
    explanations = {
        side: own.answer(Explanation, "explanation", include_dropped=True, limit=_nodes_drawn(own.info))
        for side, own in views.items()
    }
    first, second = explanations.values()
    places = scene.places_for([first, second], view.places)
    if first.structure is not None:
        places = supply_scene.places_for(first, {})
    common = rationale_nodes(first) & rationale_nodes(second)

    panels = {}
    scenes = {}
    for side, own in views.items():
        numbers = tools(own.info.name, "explanation", **own.question)
        panels[f"{side}-verdict"] = sides.side_verdict(explanations[side], own.info, numbers)
        scenes[f"{side}-graph"] = _picture(explanations[side], own.info, places, common)
    return Content(panels, {"scenes": scenes})


def _picture(explanation: Explanation, info: ModelInfo, places: Places, common: set[str]) -> Scene:
    if "edges" in info.capabilities:
        picture = scene.scene(explanation, info, places)
    else:
        picture = supply_scene.scene(explanation, info, places) | captions(explanation, info)
    for node in picture["nodes"]:
        if node["data"]["node"] in common:
            node["classes"].append("common")
    return picture


def _overlap(view: View) -> Content:
    """Asked for without a limit, since the pictures hold only the most important nodes."""
    first, second = (own.answer(Explanation, "explanation", reasons=False) for own in _both(view).values())
    title = html.Span(f"{item_title(view.info, first.node, first.name)}: ")
    return Content({"overlap": [title, sides.overlap_note(first, second, view.info)]})


def _scores(view: View) -> Content:
    scores = {side: own.answer(Fidelity, "fidelity") for side, own in _both(view).items()}
    return Content({f"{side}-scores": sides.side_scores(fidelity) for side, fidelity in scores.items()})


def _all_models(view: View) -> Content:
    info = view.info
    reference = view.answer(Explanation, "explanation", reasons=False)
    rows: list[list[Any]] = []
    for model in [info, *_peers(view.api, info, view.api.models().models)]:
        budget = view.address.budget if model.budget.unit == info.budget.unit else None
        own = _view_of(view, model, usable_budget(budget, model.budget))
        try:
            explanation = own.answer(Explanation, "explanation", reasons=False)
            fidelity = own.answer(Fidelity, "fidelity")
        except ApiError as error:
            rows.append([model.name, str(error)])
        else:
            rows.append(sides.model_row(model, explanation, fidelity, reference, view.address))
    return Content({"all-models": sides.models_table(rows, reference, info)})


_PAIR = Section(
    "pair",
    _pair,
    depends_on=(*QUESTION, "other_budget"),
    panels=("left-verdict", "right-verdict"),
    canvases=("left-graph", "right-graph"),
    timing="first",
)
_OVERLAP = Section("overlap", _overlap, depends_on=(*QUESTION, "other_budget"), panels=("overlap",))
_SCORES = Section(
    "pair-scores", _scores, depends_on=(*QUESTION, "other_budget"), panels=("left-scores", "right-scores")
)
_ALL_MODELS = Section("all-models", _all_models, depends_on=QUESTION, panels=("all-models",), timing="at-rest")
SECTIONS = (_PAIR, _OVERLAP, _SCORES, _ALL_MODELS)
