"""The base of every result type, and the words that they share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Task = Literal[
    "node-classification",
    "node-regression",
    "graph-classification",
    "graph-regression",
    "edge-classification",
    "edge-regression",
    "link-classification",
]
Cell = bool | int | float | str | None
"""A value as it stands in a table; null is a missing one."""
Unit = Literal["node", "graph", "edge", "link"]
ScoreName = Literal["accuracy", "pr_auc", "r2"]
SCORE_TITLES: dict[ScoreName, str] = {"accuracy": "accuracy", "pr_auc": "PR-AUC", "r2": "R²"}
Split = Literal["train", "val", "test", "none"]
SPLITS: tuple[Split, ...] = ("train", "val", "test", "none")


class Result(BaseModel):
    """Attribute docstrings become the descriptions in the API's documentation."""

    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class Page(Result):
    """A window on a longer list."""

    total: int
    """Entries in the whole list."""
    offset: int
    """Entries before this page."""
