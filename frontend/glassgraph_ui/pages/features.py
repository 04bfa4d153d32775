"""The Features page: what an additive model learned about each column."""

from functools import partial

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import FeaturePage, FilterInfo, ModelInfo, ShapeFunction, Sources
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.figures import supply_scene
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import controls, feature_panels, node_finder, trust
from glassgraph_ui.panels.parts import card, loading, notice
from glassgraph_ui.sections import Content, Section, state_store
from glassgraph_ui.view import View
from glassgraph_ui.wording import item_noun


def page(api: Api, info: ModelInfo, link: Address) -> Component:
    """Return the page's frame: the features, the chosen one's curves, and the model's reach."""
    address = completed(api, info, link)
    toolbar: list[Component] = [html.Div(node_finder.go_to_form(f"Mark a {item_noun(info)}"), className="push")]
    if info.data.has_classes:
        toolbar.insert(0, controls.name_choice(address, "explains", info.data.classes, "All classes"))
    listing = [controls.search_box(address, "q", "Find a feature"), loading("feature-rows")]
    drawing = [html.Div(toolbar, className="toolbar"), html.Div(id="go-to-problem"), loading("shape")]
    side = [html.Div(id="marked-graph"), loading("reach"), html.Div(trust.limits(info, address))]
    children = [
        state_store(address, info, SECTIONS),
        card(listing, "Features", "finder"),
        card(drawing, "Shape function", "drawing"),
        card(side, "The model's reach", "answer", scrolls=True),
    ]
    return html.Main(children, className="explore features")


def _list(view: View) -> Content:
    fetch = partial(view.get, FeaturePage, "features", q=view.address.q, label=view.address.explains)
    listed = controls.fetch_page(fetch, view.address.offset, feature_panels.PAGE_SIZE)
    return Content({"feature-rows": feature_panels.rows(listed, view.info)})


def _shape(view: View) -> Content:
    info = view.info
    label = view.address.explains
    feature = view.address.feature or view.get(FeaturePage, "features", label=label, limit=1).features[0].name
    chosen = view.get(ShapeFunction, "shape-function", feature=feature)
    related = []
    if len(chosen.related) > 1:
        related = [view.get(ShapeFunction, "shape-function", feature=name) for name in chosen.related]

    # A node that cannot be marked does not hide the curve.
    children = []
    try:
        limit = supply_scene.nodes_drawn(info)
        marked = view.get(Sources, "sources", **view.item, feature=feature, label=label, limit=limit)
    except ApiError as error:
        marked = None
        children.append(notice(str(error), "error"))

    labels = info.data.outputs if label is None else [label]
    panels = {"shape": children + feature_panels.shape(chosen, related, labels, marked, info)}
    if marked is not None and not info.data.items_are_nodes:
        panels["marked-graph"] = feature_panels.marked_graph(marked, info)
    return Content(panels)


def _reach(view: View) -> Content:
    if not view.info.data.edges:
        return Content()
    return Content({"reach": feature_panels.reach(view.get(FilterInfo, "filter"))})


SECTIONS = (
    Section(
        "shape",
        _shape,
        depends_on=("feature", "explains", "node"),
        panels=("shape", "marked-graph"),
        timing="first",
    ),
    Section("feature-list", _list, depends_on=("q", "explains", "offset"), panels=("feature-rows",), timing="at-rest"),
    Section("reach", _reach, depends_on=(), panels=("reach",), timing="at-rest"),
    node_finder.GO_TO,
)
