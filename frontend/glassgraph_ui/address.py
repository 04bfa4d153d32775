"""The view, as the URL holds it."""

from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlencode

from pydantic import BaseModel, ConfigDict, ValidationError

from glassgraph.schema import Split

PageName = Literal["explore", "what-if", "features", "classes", "compare", "trade-offs", "data"]


class Address(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    page: PageName = "explore"
    upload: str | None = None
    model: str | None = None
    node: str | None = None
    budget: float | None = None
    view: Literal["near", "whole"] = "near"
    layer: Literal["mean", "1", "2"] = "mean"
    feature: str | None = None
    explains: str | None = None
    versus: str | None = None
    q: str = ""
    misclassified: bool = False
    unsure: bool = False
    label: str | None = None
    predicted: str | None = None
    split: Split | None = None
    edits: str | None = None
    other: str | None = None
    other_budget: float | None = None
    data: str | None = None
    scope: Literal["all", "local", "global", "loops"] = "all"

    @classmethod
    def parse(cls, query: str) -> Self:
        """A part that makes no sense falls back to its default, and the rest of the link still works."""
        parts: dict[str, Any] = dict(parse_qsl(query.removeprefix("?")))
        try:
            return cls.model_validate(parts)
        except ValidationError as error:
            wrong = {problem["loc"][0] for problem in error.errors()}
            return cls.model_validate({name: value for name, value in parts.items() if name not in wrong})

    @property
    def link(self) -> str:
        return "?" + urlencode(self.model_dump(exclude_defaults=True))
