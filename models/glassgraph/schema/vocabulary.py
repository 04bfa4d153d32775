"""The base of every result type, and the words that they share."""

import ast
import inspect
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler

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

    model_config = ConfigDict(allow_inf_nan=False)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        # pydantic's `use_attribute_docstrings` would read the source at import, and every command would wait for it.
        schema = handler(core_schema)
        for name, field in handler.resolve_ref_schema(schema).get("properties", {}).items():
            owner = next((base for base in cls.__mro__ if name in inspect.get_annotations(base)), cls)
            if text := _attribute_docstrings(owner.__module__).get((owner.__name__, name)):
                field.setdefault("description", text)
        return schema


@cache
def _attribute_docstrings(module: str) -> dict[tuple[str, str], str]:
    """Return those of a module, by their class and attribute."""
    source = ast.parse(inspect.getsource(import_module(module)))
    return {
        (owner.name, ast.unparse(field.target)): inspect.cleandoc(ast.literal_eval(text.value))
        for owner in source.body
        if isinstance(owner, ast.ClassDef)
        for field, text in pairwise(owner.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


class Page(Result):
    """A window on a longer list."""

    total: int
    """Entries in the whole list."""
    offset: int
    """Entries before this page."""
