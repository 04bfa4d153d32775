"""The REST service and the command line.

`show` is imported on first use, so that `glassgraph --help` never loads torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glassgraph_server.showing import Shown, show

__all__ = ["Shown", "show"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("glassgraph_server.showing"), name)
    raise AttributeError(f"module 'glassgraph_server' has no attribute {name!r}")
