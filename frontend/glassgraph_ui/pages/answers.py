"""From what the Explore page asks to what it shows, for each kind of model."""

from typing import Any, NamedTuple

from glassgraph.schema import Explanation, ModelInfo, OverviewMask, ShapeFunction, Sources
from glassgraph_ui.client import Api, item
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.pages.context import Json
from glassgraph_ui.panels import contributions, verdict
from glassgraph_ui.panels.parts import tools

_MOST_EDGES = 1_000_000


class Answer(NamedTuple):
    scene: Json
    verdict: Any
    reasons: Any
    tools: Any


def by_edges(api: Api, info: ModelInfo, ask: Json) -> Answer:
    classes, budget = info.data.classes, ask["budget"]
    query = item(info, ask["node"]) | {"budget": budget, "include_dropped": True}
    shown = api.get(Explanation, info.name, "explanation", **query, limit=scene.NODES_DRAWN)
    if ask["view"] == "whole":
        retained = api.get(OverviewMask, info.name, "overview-mask", budget=budget).retained
        drawn = scene.scene(shown, classes, ask["layer"], None) | {"retained": retained}
        numbers = tools(info.name, "attention", budget=budget, limit=_MOST_EDGES)
    else:
        drawn = scene.scene(shown, classes, ask["layer"], ask["places"])
        numbers = tools(info.name, "explanation", **query)
    return Answer(drawn, verdict.verdict(shown, info), verdict.neighbours(shown, classes), numbers)


def by_features(api: Api, info: ModelInfo, ask: Json) -> Answer:
    shown, query = _explained(api, info, ask)
    traced = query | {"feature": ask["feature"]}
    sources = api.get(Sources, info.name, "sources", **traced, limit=supply_scene.nodes_drawn(info))
    waterfall = contributions.waterfall(shown, info, ask["feature"], tools(info.name, "explanation", **query))
    drawn = supply_scene.scene(sources, info, ask["places"])
    return Answer(drawn, verdict.verdict(shown, info), waterfall, tools(info.name, "sources", **traced))


def feature_detail(api: Api, info: ModelInfo, ask: Json) -> Any:
    """The clicked feature's curve, or else that of the largest contribution."""
    shown, query = _explained(api, info, ask | {"budget": 1})
    feature = ask["feature"] or next((one.name for one in shown.features), None)
    if feature is None:
        return None
    shape = api.get(ShapeFunction, info.name, "shape-function", feature=feature)
    return contributions.detail(shape, api.get(Sources, info.name, "sources", **query, feature=feature, limit=1), info)


def _explained(api: Api, info: ModelInfo, ask: Json) -> tuple[Explanation, Json]:
    """With the arguments that gave it. A class is not set against itself, as may happen when the node changes."""
    query = item(info, ask["node"]) | {"budget": ask["budget"], "label": ask.get("explains")}
    shown = api.get(Explanation, info.name, "explanation", **query, limit=1)
    if shown.explains and ask.get("versus") not in (None, shown.explains.label):
        query["versus"] = ask["versus"]
        shown = api.get(Explanation, info.name, "explanation", **query, limit=1)
    return shown, query
