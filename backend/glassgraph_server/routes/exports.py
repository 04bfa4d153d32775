"""A rationale as a file that leaves the service."""

from enum import StrEnum
from typing import Any

from fastapi import APIRouter, Response

from glassgraph.render import reports
from glassgraph_server.routes.arguments import SLOW, Budget, Decisions, Item, Label, Served, Smallest, Versus
from glassgraph_server.routes.downloads import file_name_header
from glassgraph_server.routes.route import Route

router = APIRouter(prefix="/models/{model}", tags=["explanations"], route_class=Route)

Format = StrEnum("Format", list(reports.MEDIA_TYPES))  # type: ignore[misc]
# A report needs its styles and nothing else.
_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


@router.get(
    "/explanation.{suffix}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in reports.MEDIA_TYPES.values()}}},
    dependencies=SLOW,
)
def export_explanation(
    served: Served,
    suffix: Format,
    item: Item,
    decisions: Decisions,
    budget: Budget = None,
    smallest: Smallest = False,
    label: Label = None,
    versus: Versus = None,
) -> Response:
    """The rationale as a table or as GraphML, its picture, or a self-contained report."""
    options: dict[str, Any] = {"smallest": smallest, "label": label, "versus": versus}
    text = served.explain_as(suffix, item, budget, **options)
    if decisions:
        decisions.record(f"explanation.{suffix}", served, [served.explain(item, budget, **options)])
    headers = _NO_SCRIPTS | file_name_header(f"{served.name}-{item}", suffix, "inline")
    return Response(text, media_type=reports.MEDIA_TYPES[suffix], headers=headers)
