"""The state of a page, as the URL holds it."""

from typing import Any, Literal, Self, final
from urllib.parse import parse_qsl, urlencode

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from glassgraph.schema import Split

PageName = Literal[
    "explore", "what-if", "patterns", "features", "classes", "compare", "models", "trade-offs", "model", "data"
]

QUESTION = ("node", "budget", "explains", "versus", "smallest")
"""The parts that say which explanation is meant."""
FILTERS = ("q", "misclassified", "unsure", "label", "predicted", "split")
"""The parts that narrow the list of nodes."""
SHARED = (*QUESTION, "feature", "other", "other_budget", "edits", "smiles")
"""The parts that go along from one page of a model to another."""
FRAME_PARTS = ("model", "other", "listing")
"""The parts that a page's controls depend on, so that the whole page is drawn again when one changes."""
RESET_BY = {
    "offset": FILTERS,
    "term_offset": QUESTION,
    "edge_offset": ("node", "edge_q"),
    "column_offset": ("node", "inspected", "column_q"),
    "inspected": ("node",),
    "edits": ("node",),
    "smiles": ("node",),
    "budget": ("model",),
    "by": ("model",),
    "other_budget": ("other",),
}
"""Parts that lose their meaning, and so return to their default, when one of the others changes."""


@final
class Address(BaseModel):
    """Everything that decides what a page shows. `docs/pages.md` describes each part.

    Example:
        >>> Address.parse("?node=7&view=whole").link
        '?node=7&view=whole'
    """

    model_config = ConfigDict(allow_inf_nan=False)

    page: PageName = "explore"
    upload: str | None = None
    manage: str | None = None
    goal: Literal["precision", "alerts", "value"] = "precision"
    wanted: str = ""

    model: str | None = None
    node: str | None = None
    budget: float | None = None
    explains: str | None = None
    versus: str | None = None
    smallest: bool = False

    view: Literal["near", "whole"] = "near"
    layer: str = Field("mean", pattern=r"^(mean|[1-9][0-9]?)$")
    feature: str | None = None
    pattern: str | None = None
    term_offset: NonNegativeInt = 0

    listing: Literal["suggested", "stored"] = "suggested"
    q: str = ""
    misclassified: bool = False
    unsure: bool = False
    label: str | None = None
    predicted: str | None = None
    split: Split | None = None
    offset: NonNegativeInt | None = None

    edits: str | None = None
    smiles: str | None = None
    edge_q: str = ""
    edge_offset: NonNegativeInt = 0
    inspected: str | None = None
    column_q: str = ""
    column_offset: NonNegativeInt = 0

    other: str | None = None
    other_budget: float | None = None
    data: str | None = None
    by: str | None = None
    scope: Literal["all", "local", "global", "loops"] = "all"

    @classmethod
    def parse(cls, query: str) -> Self:
        """Read a URL's query. A part that makes no sense takes its default, so that the rest of a link still works."""
        parts: dict[str, Any] = dict(parse_qsl(query.removeprefix("?")))
        try:
            return cls.model_validate(parts)
        except ValidationError as error:
            invalid = {problem["loc"][0] for problem in error.errors()}
            return cls.model_validate({name: value for name, value in parts.items() if name not in invalid})

    @property
    def parts(self) -> dict[str, str]:
        """The parts that differ from their defaults, as text."""
        return {name: part_text(value) for name, value in self.model_dump(exclude_defaults=True).items()}

    @property
    def link(self) -> str:
        """The relative URL of this state."""
        return "?" + urlencode(self.parts)

    def replaced(self, **parts: Any) -> Self:
        """Return a copy in which the given parts have new values."""
        return self.model_copy(update=parts)

    def on_page(self, page: PageName) -> Self:
        """Return the address that asks the same question on another page."""
        shared = self.model_dump(include={"model", *SHARED})
        return type(self)(page=page, **shared)


def part_text(value: str | float | bool) -> str:
    """Write a part as JavaScript would, so that the browser can compare parts as text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
