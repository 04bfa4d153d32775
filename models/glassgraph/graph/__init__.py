"""The Graph, its items and task, neighbourhoods, edits and splits. Nothing here reads a file."""

from glassgraph.graph.graph import Graph

__all__ = ["Graph"]
