"""Additive models: curves, importance, sources and the filter."""

import csv
import io
from typing import Annotated

from fastapi import APIRouter, Query, Response

from glassgraph.schema import FeaturePage, FilterInfo, ShapeFunction, Sources, spreadsheet_text
from glassgraph_server.routes.arguments import SLOW, Budget, Item, Label, NodeLimit, Offset, Served, Versus, example
from glassgraph_server.routes.downloads import file_name_header
from glassgraph_server.routes.route import Route

router = APIRouter(prefix="/models/{model}", tags=["additive models"], route_class=Route)

Feature = Annotated[str, Query(description="A name from `/features`.", openapi_examples=example("sowing day"))]


@router.get("/features")
def list_features(
    served: Served,
    q: Annotated[str, Query(description="Text that the name contains.")] = "",
    label: Annotated[str | None, Query(description="Rank by importance to this class, not to all.")] = None,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 100,
) -> FeaturePage:
    """Features by their mean absolute contribution."""
    return served.features(q, label=label, offset=offset, limit=limit)


@router.get("/shape-function")
def shape_function(served: Served, feature: Feature) -> ShapeFunction:
    """A feature's curve for each class, with its band and the data's density."""
    return served.shape_function(feature)


@router.get("/shape-function.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def shape_function_table(served: Served, feature: Feature) -> Response:
    """The same curves, as a row for each class and point."""
    shape = served.shape_function(feature)
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["feature", "label", "filtered_value", "contribution", "lower", "upper"])
    for curve in shape.curves:
        for point in zip(shape.x, curve.contribution, curve.lower, curve.upper, strict=True):
            table.writerow([spreadsheet_text(shape.feature), spreadsheet_text(curve.label), *point])
    headers = file_name_header(f"{served.name}-{shape.feature}", "csv", "inline")
    return Response(text.getvalue(), media_type="text/csv", headers=headers)


@router.get("/sources")
def sources(
    served: Served,
    item: Item,
    feature: Annotated[str | None, Query(description="Left out, all features of the rationale.")] = None,
    budget: Budget = None,
    limit: NodeLimit = None,
    label: Label = None,
    versus: Versus = None,
) -> Sources:
    """The nodes that supplied a contribution, and how far it travelled."""
    return served.sources(item, budget, feature=feature, limit=limit, label=label, versus=versus)


@router.get("/filter", dependencies=SLOW)
def graph_filter(served: Served) -> FilterInfo:
    """The filter's taps and frequency response, and influence by distance."""
    return served.filter()
