"""The Explore page: pick a node, move the budget, and see why."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, ModelInfo
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.pages import explore_sections as sections
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import budget, controls, legend, node_finder, node_list, trust
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.parts import aria, card, loading, notice, page_link
from glassgraph_ui.sections import state_store
from glassgraph_ui.wording import has_picture, item_noun

_VIEWS = {"near": "Neighbourhood", "whole": "Whole graph"}


def page(api: Api, info: ModelInfo, link: Address) -> Component:
    """Return the page's frame, which `explore_sections` fills."""
    address = completed(api, info, link)
    if "edges" in info.capabilities:
        drawing = _edges_card(info, address)
        own_sections = sections.OF_EDGE_MODELS
    else:
        drawing = _additive_card(info, address)
        own_sections = sections.OF_ADDITIVE_MODELS
    children = [
        state_store(address, info, own_sections),
        _finder_card(info, address),
        drawing,
        budget.curves_card(info.budget, address.budget),
        _answer_card(info, address, link.budget),
    ]
    return html.Main(children, className="explore")


def _finder_card(info: ModelInfo, address: Address) -> Component:
    unit = item_noun(info)
    children: list[Component] = []
    if info.data.chemistry:
        pasted = address.node if address.node and address.node.startswith(SMILES_ID) else None
        box = node_list.smiles_box("smiles", "Paste a SMILES", pasted, "Explain")
        children.append(node_finder.form(sections.PASTED, box, keeps_text=True))
    search = controls.search_box(address, "q", f"Find a {unit}")
    children += [
        node_finder.form(sections.BEST_MATCH, search, keeps_text=True),
        html.Div(id="finder-problem"),
        *node_list.filters(info, address),
        loading("node-rows"),
    ]
    return card(children, f"{unit.title()}s", "finder")


def _edges_card(info: ModelInfo, address: Address) -> Component:
    toolbar: list[Any] = [controls.smallest_toggle(address, info)]
    if info.data.items_are_nodes:
        toolbar.insert(0, controls.segments(address, "view", _VIEWS))
    if "attention" in info.capabilities and info.hops and info.hops > 1:
        layers = {str(layer): str(layer) for layer in range(1, info.hops + 1)}
        title = html.Span("Layer", className="muted", title="Whose attention gives the edges their widths")
        toolbar += [title, controls.segments(address, "layer", {"mean": "All"} | layers)]
    picks = "node" if info.data.items_are_nodes else ""
    body = [html.Div(id="question"), canvas("graph", picks, beside=html.Span(id="graph-tools"))]
    return _drawing_card(info, address, toolbar, body)


def _additive_card(info: ModelInfo, address: Address) -> Component:
    if has_picture(info):
        picks = "node" if info.data.items_are_nodes else ""
        beside = canvas("graph", picks, beside=html.Span(id="graph-tools"))
    else:
        # Rows without edges have no picture, which leaves the room for the rows behind each reason.
        beside = html.Div(id="reasons", className="scroll", tabIndex=0)
    halves = html.Div([html.Div(id="waterfall"), beside], className="halves")
    return _drawing_card(info, address, controls.class_choices(address, info), [halves])


def _drawing_card(info: ModelInfo, address: Address, toolbar: list[Any], body: list[Component]) -> Component:
    what_if = page_link("What if…", address, "what-if", className="chip action push")
    keys = html.Div(legend.picture_keys(info), className="legend")
    return card([html.Div([*toolbar, what_if], className="toolbar"), *body, keys], "Graph", "drawing")


def _answer_card(info: ModelInfo, address: Address, linked_budget: float | None) -> Component:
    children: list[Component] = []
    if linked_budget is not None and linked_budget != address.budget:
        text = f"The link's budget, {linked_budget:g}, is not one of this model's. "
        children.append(notice(f"{text}The slider starts at {address.budget:g}.", "warning"))
    children.append(loading("verdict", **aria(live="polite")))
    if "edges" in info.capabilities:
        panels = ["reasons", "scores", "neighbours"]
    elif has_picture(info):
        panels = ["reasons", "detail", "similar", "scores"]
    else:
        panels = ["detail", "scores"]
    children += [html.Div(id=panel) for panel in (*panels, "exports")]
    children.append(html.Div(trust.limits(info, address)))
    return card(children, "Explanation", "answer", scrolls=True)
