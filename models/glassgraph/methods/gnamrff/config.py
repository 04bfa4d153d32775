"""G-NAMRFF's settings, their defaults for a given graph, and what a reader must know of a model."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from glassgraph.data.molecules.chemistry import has_rdkit
from glassgraph.data.molecules.substructures import with_substructures
from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.methods.traits import is_bag_of_words, is_lopsided, needs_robust_scaling
from glassgraph.schema import DataInfo
from glassgraph.terms.constraints import raised_class
from glassgraph.terms.settings import READS_LABELS, TermSettings

# Items times features. The design has ten or twenty numbers for each.
_DESIGN_CELLS = 7_000_000
# Edges' aggregates make many pairs, whose search takes over 20 kB a row.
_MOST_EDGES = 60_000
# Nodes times columns. Above this, a second model with several times the features is not tried unasked.
_MOST_CELLS_FOR_A_CHOICE = 2_000_000
_PRUNING_ROUNDS = 5
# Beyond this, all curves share one penalty.
_MOST_CURVES_TIMES_CLASSES = 2400
_FEWEST_ROWS_TO_PRUNE_AGAIN = 2000
_MOST_PAIRS = 10
_THETA = 1.5
_CAUTIOUS_THETA = 4.0


class GNAMRFFConfig(TermSettings):
    """Every setting of G-NAMRFF. R, M and theta are named as in its formulas. `defaults` suits them to a graph."""

    recipe: Literal["default", "paper"] = "default"
    M: int = Field(100, ge=1, le=2000, description="Random cosines behind each curve.")
    theta: float | None = Field(None, ge=0.01, le=1000, description="The curves' length scale. None: chosen.")
    ridge: float | None = Field(None, gt=0, description="The penalty on the weights. None: chosen.")
    choose_filter: bool = Field(False, description="Train with `mean` and with `hops`, and choose on validation.")
    cautious: bool = Field(
        False,
        description="For predicting later rows than training's: smooth curves that end with the training range, under "
        "stronger penalties if validation prefers them.",
    )
    balance: float = Field(0, ge=0, le=1, description="Class weights: 0 for none, 1 for classes of equal weight.")
    prune: int = Field(0, ge=0, le=20, description="Rounds that give each curve its own penalty. 0: all share one.")
    summaries: bool = Field(False, description="Try the neighbours' extremes, spread, difference and clustering.")
    interactions: int = Field(0, ge=0, le=100, description="The most terms of two features. 0 for none.")
    most_items: int = Field(200_000, ge=100, description="More training items than this are sampled.")
    refine_steps: int = Field(60, ge=0, description="Trials for refining the taps.")
    refits: int = Field(20, ge=2, le=200, description="Refits on resampled training data, for the bands.")
    epochs: int = Field(600, ge=1, description="For `paper`: training steps.")
    learning_rate: float = Field(0.01, gt=0, description="For `paper`.")
    weight_decay: float = Field(5e-4, gt=0, description="For `paper`.")

    @property
    def has_own_penalties(self) -> bool:
        """Whether each curve has a penalty of its own, which summaries, pairs and constraints all need."""
        needs_them = self.prune or self.summaries or self.interactions or self.increasing or self.decreasing
        return self.recipe != "paper" and bool(needs_them)

    @property
    def usual_theta(self) -> float:
        """The length scale where it is not searched for."""
        return self.theta or (_CAUTIOUS_THETA if self.cautious else _THETA)

    @property
    def has_pieces(self) -> bool:
        """Whether a curve may have steps and corners, which are sharper than its length scale."""
        return not (self.theta or self.cautious)

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if self.recipe == "paper" and self.averages:
            raise ValueError("the paper recipe learns taps of any sign, so its filter must be symmetric")
        if self.recipe == "paper" and (self.neighbour_labels or self.substructures or self.sparse):
            raise ValueError("the paper recipe reads no labels, substructures or sparse features")
        is_constrained = self.increasing or self.decreasing
        if not self.averages and (self.summaries or self.interactions or is_constrained):
            raise ValueError("summaries, interactions and constraints need filter=mean or hops, and the default recipe")
        if self.summaries and not self.R:
            raise ValueError("summaries needs an R of 1 or more")
        if self.directed and not (self.averages and self.R):
            raise ValueError("directed needs filter=mean or filter=hops, and an R of 1 or more")
        if self.choose_filter and self.filter != "mean":
            raise ValueError("choose_filter chooses between mean and hops, so leave filter out")
        return self


def defaults(graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that suit a graph, beside those that are `given`.

    Columns that people read keep their units. A bag of words has none to keep, and gains from a free filter.
    """
    is_paper = given.get("recipe") == "paper"
    of_nodes = graph.items.are_nodes
    has_edges = graph.num_edges > 0
    num_words = int(graph.word_features.sum())
    sparse = graph.x.is_sparse_csr and not num_words
    if given.get("sparse", sparse):
        num_words = graph.own_features
    is_bag = has_edges and not num_words and is_bag_of_words(graph)
    needs_units = any(map(given.get, ("increasing", "decreasing", "summaries", "interactions")))
    kind = given.get("filter", "symmetric" if (is_bag and not needs_units) or is_paper else "mean")
    averages = kind != "symmetric"

    directed = graph.directed and has_edges and of_nodes and averages and given.get("R") != 0
    directed = directed and given.get("directed", True)
    usual_steps = 3 if averages else 5
    if directed or not of_nodes:
        usual_steps = 2
    steps = given.get("R", usual_steps if has_edges else 0)
    columns = len(graph.features) - num_words
    channels = 1 + (2 if directed else 1) * (steps if kind == "hops" else int(directed))
    can_choose = of_nodes and kind == "mean" and steps > 0 and len(graph.rows("val")) > 0
    is_table = graph.reading is not None
    substructures = bool(graph.smiles) and has_rdkit() and not is_paper and not {"filter", "R"} & set(given)
    most_curves = columns * (1 + (2 if directed else 1) * steps if can_choose else channels)
    is_narrow = most_curves * max(len(graph.classes), 3) <= _MOST_CURVES_TIMES_CLASSES
    can_prune = of_nodes and averages and is_narrow and not given.get("ridge")
    # A graph of words alone has one curve, that of the degree.
    has_own_penalties = bool(given.get("prune", can_prune and (columns or not num_words))) or needs_units
    is_table_of_curves = has_own_penalties and of_nodes and averages
    # A database's aggregates were chosen on the training rows. A few hundred cannot choose among them a second time.
    is_pruned = has_own_penalties and not (
        graph.source_tables and len(graph.rows("train")) < _FEWEST_ROWS_TO_PRUNE_AGAIN
    )
    # Each column may have four summaries, and a curve with a penalty of its own has more inputs.
    cells_each = 3 * (most_curves + 4 * columns * has_edges) // 2 if has_own_penalties else columns * channels
    budget = min(10, len(graph.features) // 2 + 1)
    increasing = graph.pairing.increasing if graph.pairing and averages else []
    return {
        "filter": kind,
        "choose_filter": can_choose and "filter" not in given and graph.num_nodes * columns <= _MOST_CELLS_FOR_A_CHOICE,
        "R": steps,
        "directed": directed,
        # An element all but fixes an atom's degree, and the two would trade large contributions of opposite sign.
        "degree": (averages and has_edges and not graph.smiles) or graph.featureless,
        "substructures": substructures,
        "sparse": sparse,
        "robust": of_nodes and ((is_table and not is_bag) or needs_robust_scaling(graph)),
        "cautious": bool(graph.source_tables) and graph.unit != "link" and not is_paper,
        "increasing": tuple(one for one in increasing if one not in given.get("decreasing", ())),
        "balance": 0.5 if is_lopsided(graph) and not is_paper and not has_own_penalties else 0.0,
        "prune": _PRUNING_ROUNDS if is_pruned else 0,
        "summaries": is_table_of_curves and has_edges and steps > 0,
        "interactions": _MOST_PAIRS if is_table_of_curves else 0,
        "most_items": min(
            max(_DESIGN_CELLS // (cells_each + 1), 20_000), _MOST_EDGES if graph.unit == "edge" else 200_000
        ),
        "refits": 8 if num_words else 20,
        "budget": 10 if given.get("substructures", substructures) else budget,
    }


def prepare(graph: Graph, config: GNAMRFFConfig) -> Graph:
    """Return the graph to train on, which for molecules lists the substructures to count.

    Raises:
        InputError: If the settings do not fit the graph.
    """
    has_words = config.sparse or bool(graph.word_features.any())
    if (config.neighbour_labels or has_words or config.summaries or config.interactions) and not graph.items.are_nodes:
        raise InputError(f"{graph.name} is a set of graphs. Words, labels, summaries and pairs are for nodes only.")
    if config.neighbour_labels and not graph.num_edges:
        raise InputError(f"{graph.name} has no edges, so there are no neighbours whose labels could be read.")
    if config.recipe == "paper" and has_words:
        raise InputError("The paper recipe reads no text. Leave out the recipe, or the column.")
    if not has_words:
        graph.dense_x("G-NAMRFF with sparse=false")
    if config.substructures:
        return with_substructures(graph)
    return graph


def limits(config: GNAMRFFConfig, data: DataInfo) -> list[str]:
    """Return what a reader must know before trusting this model's explanations."""
    notes = _what_is_unseen(config, data)
    if config.neighbour_labels:
        notes.append(READS_LABELS)
    pairing = data.reading.pairs if data.reading else None
    asked = [column for column in config.increasing if not pairing or column not in pairing.increasing]
    if len(asked) < len(config.increasing):
        notes.append("More links, paths or similarity never speak against a link. That is built in, and not learned.")
    for columns, verb in ((asked, "lowers"), (config.decreasing, "raises")):
        score = f"the score of {data.classes[raised_class(data)]}" if columns and data.classes else "the prediction"
        notes += [f"More {column} never {verb} {score}. That was asked for, and not learned." for column in columns]
    notes.append(
        "Contributions are exact for this model, which says what it learned and not what causes what. "
        "Features that move together can share their credit in any way."
    )
    if config.substructures or not config.R:
        notes.append("A curve means little where there is no data.")
    else:
        notes.append(
            "A curve reads a feature after it is averaged over the graph, and means little where there is no data."
        )
    if config.filter == "hops" and config.R > 1:
        notes.append(
            "A value “2 steps away” is a mean over where walks of 2 steps end. "
            "A walk may turn back, so a node with few neighbours reads some of its own value there."
        )
    if not config.averages:
        notes.append("This filter is no average, so filtered values are unitless.")
    if data.directed and data.edges and not config.directed:
        notes.append("The direction of edges is not used: evidence flows both ways.")
    if data.edge_columns:
        notes.append("Edge columns count only through their totals at each node. Every neighbour weighs the same.")
    return notes


def _what_is_unseen(config: GNAMRFFConfig, data: DataInfo) -> list[str]:
    if config.substructures:
        return [
            "The model counts substructures up to two bonds around each atom, with their bond orders, charges and "
            "aromaticity. It cannot see stereochemistry, isotopes or a substructure that training lacked. "
            "Of a salt or mixture it reads the largest part, neutralised."
        ]
    if data.chemistry:
        hydrogens = "Hydrogens are atoms too." if data.chemistry.explicit_hydrogens else "Hydrogens are left out."
        return [
            "The model sees elements, and which atoms are bonded. It cannot see bond orders, aromaticity, charges, "
            f"isotopes or stereochemistry. {hydrogens}"
        ]
    if not data.items_are_nodes:
        return ["The model sees what each node is and what is near it. It does not see the kinds of edges or bonds."]
    return []
