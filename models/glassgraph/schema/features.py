"""Results of additive models: curves, importance, the filter, and who supplied what."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.molecules import Structure
from glassgraph.schema.rationale import Explained, ExplainedEdge, ExplainedNode, Size
from glassgraph.schema.vocabulary import Page, Result

Units = Literal["column", "unitless"]
AxisKind = Literal["continuous", "whole", "category"]


class ShapeCurve(Result):
    """A feature's curve for one class, with its band of uncertainty."""

    label: str
    """The class, or in regression the target."""
    contribution: list[float]
    """At each of `x`."""
    lower: list[float]
    """`contribution` less two standard deviations over refits on resampled training data."""
    upper: list[float]


class Density(Result):
    """A histogram of the filtered values over the nodes. A curve means little where it is empty."""

    edges: list[float]
    """For whole numbers and categories they lie halfway between two values of the axis."""
    counts: list[int]


class PairAxis(Result):
    """One of the two features of a pair."""

    feature: str
    title: str
    x: list[float]
    """The values at which the pair has an entry: quantiles of the training values, or the positions of categories."""
    names: list[str]
    """The same in words."""
    is_named: bool = False
    """Whether the values are categories, so that `x` only counts along `names`."""


class Surface(Result):
    """What a pair adds to one class's logit. Between two values of an axis it is straight, and beyond them level."""

    label: str
    contribution: list[list[float]]
    """A row for each value of the first axis, with an entry for each value of the second."""


class PairTable(Result):
    """What two features add together, beyond their own curves."""

    axes: list[PairAxis]
    surfaces: list[Surface]
    counts: list[list[int]]
    """How many nodes lie nearest to each entry. An entry means little where there are none."""


class ShapeFunction(Result):
    """What one feature adds to each class's logit, against its filtered value."""

    model: str
    feature: str
    units: Units
    """`column` if a filtered value is a weighted mean in the column's own units."""
    axis: str
    """A title for `x`."""
    baseline: float
    """The filtered value that the band is measured from: the training mean, or absence."""
    knee: float | None = None
    """For a heavy-tailed column: `x` is evenly spaced in asinh((x - pivot) / knee), and is best drawn so."""
    pivot: float = 0
    x: list[float]
    curves: list[ShapeCurve]
    density: Density
    kind: AxisKind = "continuous"
    """With `whole`, only the values in `x` can occur. With `category`, `x` counts along `categories`."""
    categories: list[str] = Field(default_factory=list)
    column: str | None = None
    """The column that the feature reads."""
    place: str | None = None
    """Whose values it reads, in a few words, such as "own" or "2 steps away"."""
    related: list[str] = Field(default_factory=list)
    """All features that read this column, this one included, the nearest first."""
    structure: Structure | None = None
    """For a substructure: its drawing, if RDKit is installed."""
    pair: PairTable | None = None
    """For a term of two features. `curves` then runs along the first, with the mean and the range over the second."""


class FeatureRow(Result):
    """A feature's place in the order of importance."""

    name: str
    rank: int
    importance: float
    """The mean absolute contribution over the data, to the class asked for or averaged over the classes."""


class FeaturePage(Page):
    """Some of a model's features, the most important first."""

    label: str | None
    most: float
    """The importance of the first-ranked feature, whatever the search."""
    features: list[FeatureRow]


class FilterInfo(Result):
    """How features are mixed over the graph before the curves read them."""

    model: str
    units: Units
    self_loops: bool
    taps: list[float]
    """The coefficient of each power of the normalised adjacency. They are not the importance of each distance.
    Empty if each distance has curves of its own, and so are `frequency` and `response`."""
    frequency: list[float]
    """Eigenvalues of the normalised Laplacian: at 0 neighbours agree, at 2 they alternate."""
    response: list[float]
    """The filter's gain at each `frequency`."""
    influence: list[float]
    """The share of the evidence that comes from each distance, over a seeded sample of test items."""
    theta: float
    """The curves' length scale, in units of each column's spread."""


class CurveReading(Result):
    """Where a node sits on a feature's curve."""

    node: str
    filtered_value: float
    """For a column of categories: the position in `ShapeFunction.categories` of the one with the largest share."""
    contribution: float
    second_value: float | None = None
    """For a pair: the same for its second feature."""


class Sources(Result):
    """The nodes that supplied a contribution. Theirs and `remainder` add up to `contribution`."""

    model: str
    node: str
    ends: tuple[str, str] | None = None
    """For an edge or a link, the ids of its source and its target."""
    explains: Explained
    features: list[str]
    contribution: float
    """Of those features together."""
    nodes: list[ExplainedNode]
    edges: list[ExplainedEdge]
    """The input's edges among the listed nodes."""
    remainder: float
    """From the nodes that `limit` left out, and from those that were not traced."""
    complete: bool = True
    """False if the walks reach too much of the graph, and only the heaviest were followed."""
    omitted: Size
    by_distance: list[float]
    """The part of `contribution` that comes from 0, 1, 2, ... steps away."""
    influence: list[float]
    """The share of the absolute contributions that comes from each distance."""
    readings: list[CurveReading]
    """For a single feature: the node's place on its curve, or that of each of the graph's nodes.
    Empty if the feature has no value there, as for a blank category."""
    structure: Structure | None = None
    """For a molecule whose SMILES is known."""
