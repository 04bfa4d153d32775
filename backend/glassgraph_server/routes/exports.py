"""A rationale as a file that leaves the service."""

from enum import StrEnum

from fastapi import APIRouter, Response

from glassgraph.exporting import reports
from glassgraph_server.routes.arguments import Budget, Item, Label, Served, Versus

router = APIRouter(prefix="/models/{model}", tags=["explanations"])

Format = StrEnum("Format", list(reports.MEDIA_TYPES))  # type: ignore[misc]
# A report needs its styles and nothing else.
_SEALED = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


@router.get(
    "/explanation.{suffix}",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in reports.MEDIA_TYPES.values()}}},
)
def export_explanation(
    served: Served, suffix: Format, item: Item, budget: Budget = None, label: Label = None, versus: Versus = None
) -> Response:
    """The rationale as a table or as GraphML, its picture, or a self-contained report."""
    text = reports.render(served, suffix, item, budget, label=label, versus=versus)
    return Response(text, media_type=reports.MEDIA_TYPES[suffix], headers=_SEALED)
