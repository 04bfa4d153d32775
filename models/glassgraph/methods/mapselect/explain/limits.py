"""What the explanations of masked attention do not show."""

from glassgraph.graph import Graph
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.schema import DataInfo


def also_reads(config: AttentionConfig, data_has_features: bool, data_has_edge_columns: bool) -> tuple[str, ...]:
    """Return phrases for what the classifier reads besides the retained edges and their nodes' own columns."""
    phrases = []
    if config.reads_degrees and (config.structure or not data_has_features):
        phrases.append("each node's number of edges in the whole graph")
    if config.reads_degrees and data_has_edge_columns:
        phrases.append("totals over all of each node's edges, the dropped ones too")
    if not config.keep_self_loops:
        phrases.append("which self-loops the budget kept")
    return tuple(phrases)


def left_without_edges(module: MaskedAttention, graph: Graph) -> str | None:
    """Name what a node is judged by when no edge is retained. None means that nothing is left."""
    config = module.config
    if config.reads_degrees and graph.edge_columns:
        return "columns and the totals over all its edges"
    if config.reads_degrees and module.inputs.num_degrees:
        return "own degree" if graph.featureless else "features and its number of edges"
    if not config.keep_self_loops:
        return "other inputs"
    return "own features" if graph.own_features and not graph.featureless else None


def limits(config: AttentionConfig, data: DataInfo) -> list[str]:
    """Return what a reader must know before trusting the explanations of a classifier with these settings."""
    notes = [_on_importance(config)]
    if others := also_reads(config, bool(data.features), bool(data.edge_columns)):
        notes.append(
            f"The classifier also reads {' and '.join(others)}, so budget 0 may already get many nodes right. "
            "Read the accuracy at 0 before crediting a rationale, or train with the recipe sealed."
        )
    if data.directed and not config.both_ways:
        notes.append(
            "Evidence flows from source to target only, so nothing is learned from an outgoing edge's far end."
        )
    if config.scope == "local":
        notes.append(
            "Every node keeps its own budget of edges, whether or not it needs them. "
            "The smallest rationale shows which of them the verdict can do without."
        )
    if config.recipe == "paper":
        notes.append("The paper's recipe trains at one budget, and can be poor at the others.")
    if data.name == "ba-shapes":
        notes.append("BA-Shapes is a sanity check and no more: ranking edges by low degree also finds its houses.")
    return notes


def _on_importance(config: AttentionConfig) -> str:
    note = "A node's importance is the attention that flows from it. It is not a contribution to the score"
    if config.counting:
        return f"{note}, and it leaves out what the layers add up and count."
    if config.root:
        return f"{note}, and it leaves out each node's direct path to itself."
    return f"{note}."
