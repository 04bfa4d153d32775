"""TRANSITIONAL: `Json` is in `glassgraph_ui.client`."""

from glassgraph_ui.client import Json

__all__ = ["Json"]
