"""The Compare page: two models of the same data on one node, and the scores of all such models."""

from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render.picture import layout, picture_options
from glassgraph.render.placement import Places
from glassgraph.schema import Explanation, Fidelity, ModelInfo, rationale_nodes
from glassgraph_ui.address import QUESTION, Address
from glassgraph_ui.client import ApiError
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.figures.elements import Scene
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import completed, usable_budget
from glassgraph_ui.panels import budget, class_choice, controls, legend, node_finder, sides
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import exports, tools
from glassgraph_ui.panels.header import comparison_switch, method_title
from glassgraph_ui.panels.parts import card, loading
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View
from glassgraph_ui.wording import item_title

_ASKED = (*QUESTION, "other_budget")


def _start(view: View) -> Address:
    """The other model starts at the same budget, if that is in the same unit."""
    address = completed(view)
    if not view.peers:
        return address
    other = next((peer for peer in view.peers if peer.name == address.other), view.peers[0])
    wanted = address.other_budget if other.name == address.other else None
    if wanted is None and other.budget.unit == view.info.budget.unit:
        wanted = address.budget
    return address.replaced(other=other.name, other_budget=usable_budget(wanted, other.budget))


def _other(view: View) -> ModelInfo:
    return view.api.get(ModelInfo, str(view.address.other))


def _frame(view: View, *body: Component) -> Component:
    info = view.info
    other = _other(view)
    toolbar = [
        comparison_switch(view),
        node_finder.go_to_form(f"Another {info.data.items.noun}"),
        *class_choice.frame(view.address, info, other),
        controls.smallest_toggle(view.address, info) or controls.smallest_toggle(view.address, other),
    ]
    children = [html.Div(toolbar, className="toolbar controls"), *body]
    return html.Main(card(children, "Compare", "wide"), className="single")


def _two_sides(view: View) -> Component:
    peers = [peer.name for peer in view.peers]
    own_choices = [view.info.name, *(name for name in peers if name != view.address.other)]
    left = _side("left", view.info, view.address, "model", own_choices)
    right = _side("right", _other(view), view.address, "other", peers)
    return _frame(view, html.Div([left, right], className="sides"), html.Div(id="overlap", className="legend"))


def _table(view: View) -> Component:
    slider = budget.slider(view.info.budget, view.address.budget)
    return _frame(view, slider, loading("all-models", className="padded scroll", tabIndex=0))


_NEEDS = "a model that shares its data with another"
TWO_MODELS = Page("compare", "Compare", _two_sides, _start, lambda view: view.peers, _NEEDS, forms=[node_finder.go_to])
ALL_MODELS = Page("models", "Compare", _table, _start, lambda view: view.peers, _NEEDS, forms=[node_finder.go_to])
TWO_MODELS.sections.append(class_choice.SECTION)
ALL_MODELS.sections.append(class_choice.SECTION)


def _side(side: str, info: ModelInfo, address: Address, part: str, choices: list[str]) -> Component:
    budget_part = "budget" if part == "model" else "other_budget"
    title = [controls.name_choice(address, part, choices), html.Span(method_title(info), className="muted clip")]
    keys = legend.node_keys(info, legend.common_key())
    children = [
        html.Div(title, className="heading"),
        loading(f"{side}-verdict", className="side-verdict"),
        html.Div(id=f"{side}-scores", className="side-scores"),
        canvas(f"{side}-graph", info.data.items.picks),
        html.Div(keys, className="legend"),
        budget.slider(info.budget, getattr(address, budget_part), budget_part),
    ]
    return html.Div(children, className="side")


def _view_of(view: View, info: ModelInfo, budget: float | None) -> View:
    """The page's question, put to another model."""
    return replace(view, address=view.address.replaced(model=info.name, budget=budget), model_info=info)


def _both(view: View) -> dict[str, View]:
    return {"left": view, "right": _view_of(view, _other(view), view.address.other_budget)}


@TWO_MODELS.section(
    *(f"{side}-{panel}" for panel in ("verdict", "graph", "graph-tools") for side in ("left", "right")),
    depends_on=_ASKED,
    timing="first",
)
def _pair(view: View) -> Content:
    views = _both(view)
    explanations = {
        side: own.answer(Explanation, "explanation", **picture_options(own.info)) for side, own in views.items()
    }
    first, second = explanations.values()
    places = scene.places_for([first, second], view.places)
    if first.structure is not None:
        places = layout(first, {})
    common = rationale_nodes(first) & rationale_nodes(second)

    content: Content = {}
    for side, own in views.items():
        numbers = tools(own.info.name, "explanation", **own.question)
        content[f"{side}-verdict"] = sides.side_verdict(explanations[side], own.info, numbers)
        content[f"{side}-graph-tools"] = exports(own.info.name, own.question)
        content[f"{side}-graph"] = _picture(explanations[side], own.info, places, common)
    return content


def _picture(explanation: Explanation, info: ModelInfo, places: Places, common: set[str]) -> Scene:
    if "edges" in info.capabilities:
        picture = scene.scene(explanation, info, places)
    else:
        picture = supply_scene.scene(explanation, info, places)
    for node in picture["nodes"]:
        if node["data"]["node"] in common:
            node["classes"].append("common")
    return picture


@TWO_MODELS.section("overlap", depends_on=_ASKED)
def _overlap(view: View) -> Content:
    """Asked for without a limit, since the pictures hold only the most important nodes."""
    first, second = (own.answer(Explanation, "explanation", reasons=False) for own in _both(view).values())
    title = html.Span(f"{item_title(view.info, first.node, first.name)}: ")
    return {"overlap": [title, sides.overlap_note(first, second, view.info)]}


@TWO_MODELS.section("left-scores", "right-scores", depends_on=_ASKED)
def _scores(view: View) -> Content:
    scores = {side: own.answer(Fidelity, "fidelity") for side, own in _both(view).items()}
    return {f"{side}-scores": sides.side_scores(fidelity) for side, fidelity in scores.items()}


@ALL_MODELS.section("all-models", depends_on=QUESTION, timing="at-rest")
def _all_models(view: View) -> Content:
    info = view.info
    reference = view.answer(Explanation, "explanation", reasons=False)
    rows: list[list[Any]] = []
    for model in [info, *view.peers]:
        budget = view.address.budget if model.budget.unit == info.budget.unit else None
        own = _view_of(view, model, usable_budget(budget, model.budget))
        try:
            explanation = own.answer(Explanation, "explanation", reasons=False)
            fidelity = own.answer(Fidelity, "fidelity")
        except ApiError as error:
            rows.append([model.name, str(error)])
        else:
            rows.append(sides.model_row(model, explanation, fidelity, reference, view.address))
    return {"all-models": sides.models_table(rows, reference, info)}
