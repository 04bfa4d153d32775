"""Finding nodes."""

from typing import Annotated

from fastapi import APIRouter, Query

from glassgraph.schema import NodePage, NodeQuery
from glassgraph_server.routes.arguments import Served

router = APIRouter(prefix="/models/{model}", tags=["nodes"])


@router.get("/nodes")
def list_nodes(served: Served, query: Annotated[NodeQuery, Query()]) -> NodePage:
    """Search, filter and page through the nodes, with their predictions when everything is kept."""
    return served.nodes(query)
