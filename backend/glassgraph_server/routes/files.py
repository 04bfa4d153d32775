"""Answers as files that leave the service."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import product
from pathlib import Path
from tempfile import gettempdir
from typing import Any, Literal
from urllib.parse import quote

from fastapi import Request, Response

from glassgraph.render.reports import MEDIA_TYPES
from glassgraph.runtime.atomic import scratch
from glassgraph.schema import spreadsheet_text
from glassgraph_server.arguments import MOST_SOURCE_ROWS
from glassgraph_server.questions import QUESTIONS
from glassgraph_server.routes.dependencies import SLOW, Name, Served, Store
from glassgraph_server.routes.questions import in_query, read_query
from glassgraph_server.routes.route import api_router

router = api_router("/models/{model}")

_GRAPH_TYPES = {
    "csv": "text/csv",
    "graphml": "application/graphml+xml",
    "gexf": "application/gexf+xml",
    "json": "application/json",
}
Format = StrEnum("Format", list(MEDIA_TYPES))  # type: ignore[misc]
GraphFormat = StrEnum("GraphFormat", list(_GRAPH_TYPES))  # type: ignore[misc]

_NOT_IN_FILE_NAMES = re.compile(r"[^\w .-]+")
_MOST_STEM_CHARACTERS = 100
# A report needs its styles and nothing else.
_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


def _giving(topic: str, media_types: Iterable[str], arguments_of: str | None = None) -> dict[str, Any]:
    """Describe a route that gives a file, and may take the arguments of a question."""
    return {
        "tags": [topic],
        "response_class": Response,
        "responses": {200: {"content": {media_type: {} for media_type in media_types}}},
        "openapi_extra": in_query(QUESTIONS[arguments_of]) if arguments_of else None,
    }


@router.get("/explanation.{suffix}", dependencies=SLOW, **_giving("explanations", MEDIA_TYPES.values(), "fidelity"))
def explain_as(served: Served, request: Request, suffix: Format) -> Response:
    """The rationale as a table or as GraphML, its picture, or a self-contained report."""
    question = QUESTIONS["fidelity"]
    keywords = question.keywords(served, read_query(question, request))
    text = served.explain_as(suffix, **keywords)
    if decisions := request.app.state.decisions:
        decisions.record(f"explanation.{suffix}", served, keywords, served.explain(**keywords))
    return _file(text, MEDIA_TYPES[suffix], f"{served.name}-{keywords['node']}", suffix)


@router.get("/audit.html", dependencies=SLOW, **_giving("scores", ["text/html"], "audit"))
def audit_report(served: Served, request: Request) -> Response:
    """The audit and the model's patterns, as a self-contained report."""
    text = served.audit_report(**read_query(QUESTIONS["audit"], request))
    return _file(text, "text/html", f"{served.name}-audit", "html")


@router.get("/export.{suffix}", dependencies=SLOW, **_giving("whole graph", _GRAPH_TYPES.values()))
def export(served: Served, suffix: GraphFormat, budget: float | None = None) -> Response:
    """The graph that a budget retains."""
    with scratch(Path(gettempdir())) as folder:
        path = folder / f"retained.{suffix}"
        served.export(path, budget)
        return _file(path.read_bytes(), _GRAPH_TYPES[suffix], served.name, suffix)


@router.get("/shape-function.csv", **_giving("additive models", ["text/csv"], "shape_function"))
def shape_function_table(served: Served, request: Request, label: str | None = None) -> Response:
    """A feature's curves, as a row for each class and point; or those of the class `label`. A category is named.

    A pair has a row for each entry of its table.
    """
    shape = served.shape_function(**read_query(QUESTIONS["shape_function"], request))
    curves = shape.curves if label is None else [shape.curves[served.graph.class_position(label)]]
    rows: list[Sequence[object]]
    if pair := shape.pair:
        rows = [["feature", "label", *(axis.feature for axis in pair.axes), "contribution", "count"]]
        first, second = (axis.names if axis.is_named else axis.x for axis in pair.axes)
        surfaces = [surface for surface in pair.surfaces if label in (None, surface.label)]
        for surface, row, column in product(surfaces, range(len(first)), range(len(second))):
            entry = surface.contribution[row][column], pair.counts[row][column]
            rows.append([shape.feature, surface.label, first[row], second[column], *entry])
        return _table(rows, f"{served.name}-{shape.feature}")
    rows = [["feature", "label", "filtered_value", "contribution", "lower", "upper"]]
    for curve in curves:
        points = zip(shape.categories or shape.x, curve.contribution, curve.lower, curve.upper, strict=True)
        rows += [[shape.feature, curve.label, *point] for point in points]
    return _table(rows, f"{served.name}-{shape.feature}")


@router.get("/rows.csv", **_giving("databases", ["text/csv"], "source_rows"))
def source_rows_table(served: Served, request: Request) -> Response:
    """The rows that a reason was worked out from, as a table. Without a `limit`, it has up to 100,000."""
    keywords = read_query(QUESTIONS["source_rows"], request)
    if "limit" not in request.query_params:
        keywords["limit"] = MOST_SOURCE_ROWS
    found = served.source_rows(**keywords)
    return _table([found.columns, *found.rows], f"{served.name}-{keywords['node']}")


@router.get("/archive", dependencies=SLOW, **_giving("models", ["application/zip"]))
def download_model(store: Store, model: Name) -> Response:
    """The checkpoint and any newer snapshot, as a zip file. A model trained on your own data holds that data."""
    return _file(store.archive(model), "application/zip", model, "zip", "attachment")


def _table(rows: Iterable[Sequence[object]], stem: str) -> Response:
    text = io.StringIO()
    csv.writer(text).writerows([spreadsheet_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return _file(text.getvalue(), "text/csv", stem, "csv")


def _file(
    content: str | bytes,
    media_type: str,
    stem: str,
    suffix: str,
    disposition: Literal["attachment", "inline"] = "inline",
) -> Response:
    """The stem of the file's name may be any user's text."""
    safe_stem = quote(_NOT_IN_FILE_NAMES.sub("_", stem)[:_MOST_STEM_CHARACTERS], safe="")
    naming = {"Content-Disposition": f"{disposition}; filename*=UTF-8''{safe_stem}.{suffix}"}
    return Response(content, media_type=media_type, headers=_NO_SCRIPTS | naming)
