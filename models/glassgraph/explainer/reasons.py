"""Verdicts and reasons in the data's own terms, which both kinds of explanation share."""

import re
from collections.abc import Mapping

from glassgraph.graph import Graph
from glassgraph.metrics.decision import Rule
from glassgraph.schema import SMILES_ID, Cell, ExplainedEdge, Prediction, Witness, percent, shown_cell
from glassgraph.schema.items import PAIR_KINDS

_FEW_FEATURES = 20
# Such a class says nothing without the name of its column.
_BARE_CLASS = re.compile(r"[-+.\d]+|.|true|false|yes|no|low|medium|high", re.IGNORECASE)


def is_readable(graph: Graph) -> bool:
    """Return whether a graph's columns mean something to a reader, which a bag of words known by number does not."""
    if not graph.items.are_nodes:
        return False
    return graph.reading is not None or 0 < len(graph.features) <= _FEW_FEATURES


def who(graph: Graph, item: int) -> str:
    """Return what a sentence calls an item: its name, or else its id, as in "AC05244" and "node 17"."""
    if not graph.smiles:
        return graph.items.called(item)
    name = graph.item_ids[item]
    return f"molecule {name}" if name.isdecimal() else name.removeprefix(SMILES_ID)


def called(graph: Graph, node: int) -> str:
    """Return a node's name, or else its id."""
    return (graph.names and graph.names[node]) or graph.ids[node]


def noun(graph: Graph) -> str:
    """Return the word for an item: "node", "graph", "molecule", "edge", or "pair" for what may be a link."""
    return "molecule" if graph.smiles else graph.unit.replace("link", "pair")


def counted_as(graph: Graph) -> str:
    """Return the word for items in a count, as `ItemKind.counted_as` does."""
    if graph.pairing:
        return PAIR_KINDS[graph.pairing.kind].counted_as
    return noun(graph) if graph.num_edges else "row"


def what(graph: Graph, prediction: Prediction) -> str:
    """Return what a sentence calls a prediction, as in "mule", "banned = 1" and "price = 12.5"."""
    if prediction.probabilities:
        return what_class(graph, prediction.label)
    column = graph.reading.roles.get("label") if graph.reading else None
    if not column and graph.target == "label":
        return prediction.label
    return f"{column or graph.target} = {prediction.label}"


def what_class(graph: Graph, label: str) -> str:
    """Return what a sentence calls a class, as in "mule" and "banned = 1"."""
    column = graph.reading.roles.get("label") if graph.reading else None
    return f"{column} = {label}" if column and _BARE_CLASS.fullmatch(label) else label


def what_and_how_sure(graph: Graph, prediction: Prediction) -> str:
    """Return `what`, with the probability of a class in brackets."""
    if not prediction.probabilities:
        return what(graph, prediction)
    return f"{what(graph, prediction)} ({percent(prediction.probabilities[prediction.label])})"


def opening(graph: Graph, item: int, prediction: Prediction, rule: Rule) -> str:
    """Return the first sentence of a summary: who, what, and how sure.

    Args:
        graph: The graph.
        item: The position of the node or graph.
        prediction: What the model says of it.
        rule: How the model decides. Its threshold is named where that is why a less probable class is predicted.
    """
    sentence = f"The model predicts {what(graph, prediction)} for {who(graph, item)}"
    if not prediction.probabilities:
        return f"{sentence}."
    probability = prediction.probabilities[prediction.label]
    sentence += f", with a probability of {percent(probability)}"
    if rule.positive is not None and probability < max(prediction.probabilities.values()):
        sentence += f" (it says {graph.classes[rule.positive]} from {percent(rule.threshold)} up)"
    return f"{sentence}."


def witness(graph: Graph, node: int, values: dict[str, Cell], to: str, edges: list[ExplainedEdge]) -> Witness:
    """Describe a node that a reason names.

    Args:
        graph: The graph.
        node: Its position.
        values: Its cells, by column.
        to: The id of the explained node.
        edges: Any edges. Those that join the two nodes are kept.
    """
    own = graph.ids[node]
    between = [edge for edge in edges if (edge.source, edge.target) in ((own, to), (to, own))]
    if not graph.directed:
        between = between[:1]
    return Witness(id=own, name=graph.names[node] if graph.names else None, values=values, edges=between)


def listed(values: Mapping[str, Cell]) -> str:
    """Write cells as "age: 31, city: Oslo"."""
    return ", ".join(f"{column}: {shown_cell(cell)}" for column, cell in values.items())
