"""Models of databases: the rows behind a feature. They come from the model's own copy, never from a server."""

import csv
import io
from typing import Annotated

from fastapi import APIRouter, Query, Response

from glassgraph.data.databases.rows import MOST_ROWS
from glassgraph.schema import spreadsheet_text
from glassgraph.schema.databases import SourceRows
from glassgraph_server.routes.arguments import Offset, Served
from glassgraph_server.routes.route import Route

router = APIRouter(prefix="/models/{model}", tags=["databases"], route_class=Route)

Row = Annotated[str, Query(description="The id of a row of the predicted table.")]
Column = Annotated[str, Query(description="The `column` of one of its reasons.")]
Limit = Annotated[int, Query(ge=1, le=MOST_ROWS)]


@router.get("/rows")
def source_rows(served: Served, node: Row, column: Column, offset: Offset = 0, limit: Limit = 100) -> SourceRows:
    """The rows that a feature was worked out from. Those that decide its value come first."""
    return served.source_rows(node, column, offset=offset, limit=limit)


@router.get("/rows.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def source_rows_table(
    served: Served,
    node: Row,
    column: Column,
    offset: Offset = 0,
    limit: Limit = MOST_ROWS,
) -> Response:
    """The same rows, as a table."""
    found = served.source_rows(node, column, offset=offset, limit=limit)
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(map(spreadsheet_text, found.columns))
    for row in found.rows:
        table.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row)
    return Response(text.getvalue(), media_type="text/csv")
