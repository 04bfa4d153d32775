"""What a model goes by in general."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.molecules import Structure
from glassgraph.schema.vocabulary import Result

PatternChange = Literal["grown", "shrunk", "new", "steady"]


class SketchNode(Result):
    caption: str = ""
    is_item: bool = False
    """Whether this is the member itself."""


class SketchRange(Result):
    """A condition on a number or a flag."""

    text: str
    start: float
    end: float
    """With all items in the order of that value from 0 to 1, those from `start` to `end` meet the condition."""


class Sketch(Result):
    """What to draw of a pattern. `glassgraph.render.sketch.sketch_svg` draws it."""

    nodes: list[SketchNode] = Field(default_factory=list)
    edges: list[tuple[int, int]] = Field(default_factory=list)
    """Positions in `nodes`: the source's and the target's."""
    directed: bool = False
    structure: Structure | None = None
    """For a molecule's fragment."""
    ranges: list[SketchRange] = Field(default_factory=list)


class Variant(Result):
    """One of the alternatives that a pattern's sentence joins by "or"."""

    text: str
    count: int
    precision: float


class PatternSummary(Result):
    id: str
    """The verdict and the pattern's rank among that verdict's. It holds for one model, graph and budget."""
    label: str
    """The verdict: a class, or in regression the lower or the upper half of the predictions."""
    text: str
    count: int
    """How many members it has. If the patterns come from a sample, this is an estimate for all items."""
    coverage: float
    """The share of the items with this verdict that are members."""
    precision: float
    """Of all items of which `text` is true, whatever their rationales hold, the share that get this verdict."""


class Pattern(PatternSummary):
    """A member gets the verdict, `text` is true of it, and its rationale draws on what `text` names."""

    members: list[str]
    """Their ids, the surest first. An item is a member of one pattern at most."""
    example: str
    """The id of a member."""
    occurrences: int
    """The items of which `text` is true, which `precision` is a share of."""
    label_agreement: float | None
    """Of those that have a known label, the share whose label is this verdict. Null if none has one."""
    is_default: bool
    """Whether this is what the model says where no pattern of another verdict occurs."""
    variants: list[Variant]
    """Empty unless the sentence has alternatives."""
    sketch: Sketch


class PatternOfItem(PatternSummary):
    """The pattern that one answer is a case of."""

    line: str
    """A sentence for the explanation, which says how many other items share the pattern."""


class VerdictPatterns(Result):
    """How far the patterns account for one verdict."""

    label: str
    count: int
    """The items that get it."""
    coverage: float
    """The share of them that are members of a pattern."""
    unusual: list[str]
    """The ids of those that fit none, the surest first."""


class Patterns(Result):
    model: str
    budget: int | float
    items: int
    """All that get a prediction."""
    sample: int
    """How many of them had their rationales read. Only these are listed as members or as unusual."""
    note: str
    """One sentence on what the patterns were formed from and measured on."""
    patterns: list[Pattern]
    """The largest first."""
    unusual: int
    """How many items fit no pattern. From a sample, this is an estimate for all items."""
    verdicts: list[VerdictPatterns]
    """The class to find first, and last the verdict that needs no reason."""


class PatternDrift(Result):
    """One pattern, or one of its variants, on a snapshot and in the training data."""

    id: str | None
    """Among the training data's patterns. Null for one that was formed on the snapshot."""
    label: str
    text: str
    share: float
    """The share of all items that are members."""
    training_share: float
    change: PatternChange
