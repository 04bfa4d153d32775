"""Finding nodes, and what is stored about them."""

from typing import Annotated

from fastapi import APIRouter, Query

from glassgraph.schema import NodePage, NodeQuery, NodeValues
from glassgraph_server.routes.arguments import Node, Served
from glassgraph_server.routes.route import Route

router = APIRouter(prefix="/models/{model}", tags=["nodes"], route_class=Route)


@router.get("/nodes")
def list_nodes(served: Served, query: Annotated[NodeQuery, Query()]) -> NodePage:
    """Search, filter and page through the nodes, with their predictions."""
    return served.nodes(query)


@router.get("/values")
def node_values(served: Served, node: Node) -> NodeValues:
    """A node's own columns, as they stand in its table."""
    return served.values(node)
