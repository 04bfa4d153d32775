"""Graph models that explain themselves.

Names are imported on first use, so that the pages and `glassgraph --help` never load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glassgraph import ops
    from glassgraph.data.loading import load_graph
    from glassgraph.errors import GlassgraphError
    from glassgraph.factory import load, train, wrap
    from glassgraph.graph import Graph
    from glassgraph.model import Model
    from glassgraph.schema import Explanation

__all__ = ["Explanation", "GlassgraphError", "Graph", "Model", "load", "load_graph", "ops", "train", "wrap"]

_HOMES = {
    "Explanation": "schema",
    "GlassgraphError": "errors",
    "Graph": "graph",
    "Model": "model",
    "load": "factory",
    "load_graph": "data.loading",
    "train": "factory",
    "wrap": "factory",
}


def __getattr__(name: str) -> Any:
    if name == "ops":
        return import_module("glassgraph.ops")
    if name == "__version__":
        return import_module("importlib.metadata").version("glassgraph")
    if name in _HOMES:
        return getattr(import_module(f"glassgraph.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'glassgraph' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
