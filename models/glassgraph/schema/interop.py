"""An explanation as an object of networkx or of PyG. Each library is imported only when it is asked for."""

import re
from importlib import import_module
from typing import Any

from glassgraph.schema.rationale import ExplainedEdge, ExplanationFields

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_GRAPH_FIELDS = {"model", "node", "graph", "name", "budget", "summary", "label", "split", "fingerprint", "sealed"}


def xml_text(text: str) -> str:
    """Spell out the control characters that no XML file can hold, so that ids which differ in them stay distinct."""
    return _NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def to_networkx(explanation: ExplanationFields) -> Any:
    """Return a DiGraph whose attributes are all numbers, text or booleans, which every graph format can hold.

    The edges behind a pair may repeat, so it gets a MultiDiGraph.
    """
    networkx = import_module("networkx")
    fields = explanation.model_dump(include=_GRAPH_FIELDS, exclude_none=True)
    kind = networkx.MultiDiGraph if explanation.ends else networkx.DiGraph
    graph = kind(prediction=explanation.prediction.label, **fields)
    for node in explanation.nodes:
        graph.add_node(node.id, **node.model_dump(exclude={"id"}, exclude_none=True))
    graph.add_edges_from((edge.source, edge.target, _edge_attributes(edge)) for edge in explanation.edges)
    return graph


def _edge_attributes(edge: ExplainedEdge) -> dict[str, Any]:
    attributes = edge.model_dump(exclude={"source", "target", "attention", "values"}, exclude_none=True)
    for layer, attention in enumerate(edge.attention, start=1):
        attributes[f"attention {layer}"] = attention
    for column, cell in edge.values.items():
        if cell is not None:
            attributes[f"edge {column}"] = cell
    return attributes


def to_pyg(explanation: ExplanationFields, graph: Any) -> Any:
    """Return a PyG `Explanation` of the listed nodes; or, given the model's `graph`, of all that it was predicted in.

    Its `target` holds the explained class or value at `index`. The other entries say nothing. A pair's `index` has
    its two ends, and its `graph` has no nodes to add.
    """
    torch = import_module("torch")
    if graph is None or explanation.ends:
        ids = [node.id for node in explanation.nodes]
        position = {name: place for place, name in enumerate(ids)}
        ends = [(position[edge.source], position[edge.target]) for edge in explanation.edges]
        edge_index = torch.tensor(ends, dtype=torch.long).view(-1, 2).T
        x = None
    else:
        ids, x, edge_index = _predicted_in(explanation, graph)
    weights = {(edge.source, edge.target): _weight(edge) for edge in explanation.edges}
    edge_mask = [weights.get((ids[source], ids[target]), 0.0) for source, target in edge_index.T.tolist()]
    importance = {node.id: node.importance for node in explanation.nodes}

    prediction = explanation.prediction
    outcome = list(prediction.probabilities).index(prediction.label) if prediction.probabilities else prediction.value
    is_whole_graph = explanation.graph is not None
    return import_module("torch_geometric.explain").Explanation(
        x=x,
        edge_index=edge_index,
        edge_mask=torch.tensor(edge_mask),
        node_mask=torch.tensor([[importance.get(name, 0.0)] for name in ids]),
        num_nodes=len(ids),
        node_ids=ids,
        index=None
        if is_whole_graph
        else torch.tensor([ids.index(node) for node in explanation.ends or [explanation.node]]),
        target=torch.full((1 if is_whole_graph else len(ids),), outcome),
        _model_args=[],
    )


def _predicted_in(explanation: ExplanationFields, graph: Any) -> tuple[list[str], Any, Any]:
    """Return the ids, the features and the edges of the whole Graph, or in a set of graphs of the explained one."""
    if explanation.graph is None:
        return list(graph.ids), graph.x, graph.edge_index
    nodes = graph.items.nodes_of(graph.position(explanation.graph))
    target = graph.edge_index[1]
    edge_index = graph.edge_index[:, (target >= nodes.start) & (target < nodes.stop)] - nodes.start
    x = graph.dense_x("A PyG explanation of one graph of a set")[nodes.start : nodes.stop]
    return list(graph.ids[nodes.start : nodes.stop]), x, edge_index


def _weight(edge: ExplainedEdge) -> float:
    if not edge.in_rationale:
        return 0.0
    return edge.importance if edge.attention else 1.0
