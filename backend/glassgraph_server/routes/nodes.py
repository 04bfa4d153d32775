"""Finding nodes, and what is stored about them."""

from typing import Annotated

from fastapi import APIRouter, Query

from glassgraph.schema import EdgePage, NodePage, NodeQuery, NodeValues
from glassgraph_server.routes.arguments import Node, Offset, Served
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


@router.get("/edges")
def list_edges(
    served: Served,
    node: Node,
    q: Annotated[str, Query(description="Text that the other end's id or name contains.")] = "",
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 50,
) -> EdgePage:
    """The edges at one node, whatever the model keeps of them."""
    return served.edges(node, q, offset=offset, limit=limit)
