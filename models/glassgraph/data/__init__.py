"""The Graph, and the ways to get one."""

from glassgraph.data.loading import load_graph
from glassgraph.graph.graph import Graph

__all__ = ["Graph", "load_graph"]
