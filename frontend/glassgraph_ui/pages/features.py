"""The Features page: what an additive model learned about each column."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import FeaturePage, FilterInfo, ShapeFunction, Sources
from glassgraph_ui.client import ApiError
from glassgraph_ui.figures import supply_scene
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import controls, feature_panels, node_finder, trust
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import card, heading, loading, notice
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View
from glassgraph_ui.wording import indefinite, item_title


def _frame(view: View) -> Component:
    info = view.info
    address = view.address
    toolbar: list[Component] = [
        html.Div(node_finder.go_to_form(f"Mark {indefinite(info.data.items.noun)}"), className="push")
    ]
    if info.data.has_classes:
        toolbar.insert(0, controls.name_choice(address, "explains", info.data.classes, "All classes"))
    listing = [controls.search_box(address, "q", "Find a feature"), loading("feature-rows")]
    drawing = [html.Div(toolbar, className="toolbar"), loading("shape")]
    marked = html.Div([html.Div(id="marked"), canvas("graph")], className="marked") if info.data.items.views else None
    side = [marked, loading("reach"), html.Div(trust.limits(info, address))]
    children = [
        card(listing, "Features", "finder"),
        card(drawing, "Shape function", "drawing"),
        card(side, "The model's reach", "answer", scrolls=True),
    ]
    return html.Main(children, className="explore features")


PAGE = Page(
    "features",
    "Features",
    _frame,
    completed,
    applies=lambda view: "shape-functions" in view.info.capabilities,
    needs="an additive model, which has a curve for each feature",
    forms=[node_finder.go_to],
)


@PAGE.section("feature-rows", depends_on=("q", "explains", "offset"), timing="at-rest")
def _list(view: View) -> Content:
    address = view.address
    size = feature_panels.PAGE_SIZE
    listed = view.listed(FeaturePage, "features", address.offset or 0, size, q=address.q, label=address.explains)
    return {"feature-rows": feature_panels.rows(listed, view.info)}


@PAGE.section("shape", "marked", "graph", "graph-tools", depends_on=("feature", "explains", "node"), timing="first")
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
        limit = info.data.items.most_drawn
        marked = view.get(Sources, "sources", **view.item, feature=feature, label=label, limit=limit)
    except ApiError as error:
        marked = None
        children.append(notice(str(error), "error"))

    labels = info.data.outputs if label is None else [label]
    content: Content = {"shape": children + feature_panels.shape(chosen, related, labels, marked, info)}
    if marked is not None and info.data.items.views:
        content["marked"] = heading(item_title(info, marked.node))
        content["graph"] = supply_scene.traced_scene(marked, info, view.places)
        content["graph-tools"] = tools(info.name, "sources", **view.item, feature=feature, label=label)
    return content


@PAGE.section("reach", timing="at-rest")
def _reach(view: View) -> Content:
    return {"reach": feature_panels.reach(view.get(FilterInfo, "filter")) if view.info.data.edges else None}
