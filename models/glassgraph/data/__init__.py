"""The Graph, and the ways to get one."""

from glassgraph.data.core.graph import Graph
from glassgraph.data.loading import load_graph

__all__ = ["Graph", "load_graph"]
