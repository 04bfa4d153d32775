"""Which summaries of the neighbours a model tries, and the model that has only those and the pairs that it kept."""

import torch

from glassgraph.graph import Graph
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.pair_blocks import Pair
from glassgraph.terms.constraints import directions
from glassgraph.terms.inputs import links_of
from glassgraph.terms.settings import Side
from glassgraph.terms.summaries import MONOTONE, OF_A_COLUMN, Summary, is_clustering_affordable, summarisable

Summarised = tuple[tuple[Summary, Side, tuple[int, ...]], ...]

# The module's tensors that have a row for each curve.
_BY_CURVE = ("weight", "heights", "centre", "spread", "extent", "deviation", "average")


def summaries_to_try(module: GNAMRFF, graph: Graph) -> Summarised:
    """Return each summary of each column of numbers."""
    terms = module.terms
    if not module.config.summaries:
        return ()
    links = links_of(graph)
    columns = module.columns(graph.x, links)
    flags = {k for one in terms.of_part["curves"] if one.encoder and one.encoder.kind == "boolean" for k in one.inputs}
    numbers = [column for column in summarisable(columns) if column not in flags]
    constrained = directions(module.config, module.data, terms)
    free = [column for column in numbers if column not in constrained]
    sides: list[Side] = ["outgoing", "incoming"] if terms.directed else ["nearby"]
    tried = [(one, side, tuple(numbers if one in MONOTONE else free)) for side in sides for one in OF_A_COLUMN]
    if terms.with_degree and is_clustering_affordable(links, graph.num_nodes):
        tried.append(("clustering", "nearby", (terms.width - 1,)))
    return tuple(entry for entry in tried if entry[2])


def with_only(module: GNAMRFF, pairs: list[Pair]) -> GNAMRFF:
    """Return the module with these pairs, and without the summaries that nothing reads."""
    paired = [feature for pair in pairs for feature in pair.features]
    has_curve = module.weight.flatten(1).any(1) | module.heights.flatten(1).any(1)
    features = [one for one in module.terms.features if not one.place.summary or has_curve[one.row] or one in paired]
    summarised: dict[tuple[Summary, Side], list[int]] = {}
    for feature in features:
        if feature.place.summary:
            summarised.setdefault((feature.place.summary, feature.place.side), []).append(feature.inputs.start)
    found = {
        "summarised": tuple((*place, tuple(columns)) for place, columns in summarised.items()),
        "pairs": tuple(tuple(map(features.index, pair.features)) for pair in pairs),
    }
    with torch.device("meta"):
        kept = GNAMRFF(module.config.model_copy(update=found), module.data)
    rows = [row for feature in features if feature.part == "curves" for row in feature.rows]
    state = {name: tensor[rows] if name in _BY_CURVE else tensor for name, tensor in module.state_dict().items()}
    state["knots"] = torch.cat([module.knots[rows], module.knots[len(module.centre) :]])
    kept.load_state_dict(state | {f"pair_tables.{k}": pair.table for k, pair in enumerate(pairs)}, assign=True)
    return kept
