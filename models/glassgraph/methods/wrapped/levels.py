"""All that depends on whether a model gives a row of output for each node, each link or each graph."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, final

import numpy as np
from torch import Tensor, long

from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions
from glassgraph.methods.wrapped.calling import Values
from glassgraph.methods.wrapped.config import LevelName, WrapConfig
from glassgraph.methods.wrapped.copies import Copies, groups_of_graphs
from glassgraph.methods.wrapped.source import Source

_MOST_HOPS = 16
_NORMALISES = "normalises over all nodes"


class OutputRows(NamedTuple):
    """What the data says of the rows of a model's output: how many there are, their labels, and their masks."""

    total: int
    labels: Any
    masks: dict[str, Any]


class Level(ABC):
    """What a model predicts for. As it stands, this describes items that lie within a graph.

    Attributes:
        pyg_name: The `task_level` under which PyG's explainers are asked.
        classes: What two classes are called, if they are there even without labels.
        shares_nodes: Whether copies in a batch can ever share nodes.
        layers_that_see_all: By class and mode, the layers that make an answer depend on all nodes, and how.
    """

    name: ClassVar[LevelName]
    pyg_name: ClassVar[str] = "graph"
    classes: ClassVar[tuple[str, ...]] = ()
    shares_nodes: ClassVar[bool] = True
    layers_that_see_all: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("GraphNorm", "InstanceNorm", "PairNorm", "MeanSubtractionNorm"), _NORMALISES),
        "LayerNorm graph": f'{_NORMALISES}, unless it is made with mode="node"',
        "GraphSizeNorm": "normalises by the number of nodes",
        "GPSConv": "attends to all nodes",
        "HANConv": "weighs its edge types by a mean over all nodes",
    }

    # The user's data

    @abstractmethod
    def rows(self, source: Source, node_type: str) -> OutputRows:
        """Describe the rows of the output on all the data."""

    @abstractmethod
    def items_of_rows(self, nodes: Tensor, links: Tensor, graphs: Tensor) -> Tensor:
        """Return each row's item, given the positions of the predicted type's nodes, the links and the graphs."""

    def attributes(self, source: Source) -> Values:
        """Return the attributes that are stored. A node keeps the number of its graph, wherever it is copied to."""
        return source.attributes() | ({"batch": source.membership} if source.num_graphs > 1 else {})

    def graph_attribute(self, value: Tensor, num_graphs: int) -> tuple[str, Tensor]:
        """Return under which owner, and in which shape, an attribute of the whole data is stored."""
        return "constant", value

    def grouping(self, membership: Tensor, num_graphs: int) -> dict[str, Any]:
        """Return the keywords of `assemble` that say what an item is."""
        return {}

    # Running the model

    @abstractmethod
    def has_prediction(self, is_of_type: np.ndarray, is_link: np.ndarray, num_items: int) -> np.ndarray:
        """Return [I] bool, given which nodes [N] are of the predicted type, and which stand for links."""

    def graph_numbers(self, copies: Copies) -> Positions:
        """Return the model's `batch` [r]. All copies lie in the graph that they were cut from."""
        return np.zeros_like(copies.batch)

    def output_rows(self, num_nodes: int, centres: Positions) -> tuple[int, Positions]:
        """Return how many rows the model gives for a batch, and the row [K] of each copy."""
        return len(centres), np.arange(len(centres))

    def most_rows(self, affordable: int, inputs: Collection[str]) -> int:
        """Return how many nodes one pass should take. It always takes at least one copy."""
        return affordable

    def passes(self, graph: Graph, edges: Positions, centres: Positions, most_rows: int) -> list[Copies]:
        """Return the passes that together answer for all items, with only some `edges`."""
        nodes = np.arange(graph.num_nodes)
        return [Copies(nodes, np.zeros_like(nodes), edges, graph.edge_index.numpy()[:, edges], centres)]

    def crops(self, config: WrapConfig, directed: bool, least_hops: int) -> Iterator[WrapConfig]:
        """Yield the settings under which a neighbourhood may be enough, the narrowest first."""
        for both_ways in (False, True) if directed else (False,):
            for hops in range(least_hops, max(_MOST_HOPS, least_hops + 2) + 1):
                yield config.model_copy(update={"hops": hops, "both_ways": both_ways})

    def why_no_crop(self, hops: int) -> str:
        """Say what it means that not even the widest of the `crops` is enough."""
        return (
            f"The model's answer changes with nodes that are over {hops} steps away. If it is that deep, give hops. "
            "If it uses global pooling, a virtual node or a mean over all nodes, or numbers its nodes by their "
            "order, a node's answer cannot be worked out from its neighbourhood."
        )


@final
class NodeLevel(Level):
    name = "node"
    pyg_name = "node"

    def rows(self, source: Source, node_type: str) -> OutputRows:
        store = source.nodes[node_type]
        return OutputRows(store.num_nodes, store.get("y"), dict(store.items()))

    def items_of_rows(self, nodes: Tensor, links: Tensor, graphs: Tensor) -> Tensor:
        return nodes

    def has_prediction(self, is_of_type: np.ndarray, is_link: np.ndarray, num_items: int) -> np.ndarray:
        return is_of_type

    def output_rows(self, num_nodes: int, centres: Positions) -> tuple[int, Positions]:
        return num_nodes, centres[:, 0]


@final
class LinkLevel(Level):
    name = "link"
    classes = ("no link", "link")

    def rows(self, source: Source, node_type: str) -> OutputRows:
        total = source.link_index.shape[1]
        # In a plain Data, the nodes' masks lie beside those of the links.
        masks = {key: one for key, one in source.links.items() if isinstance(one, Tensor) and one.shape[:1] == (total,)}
        return OutputRows(total, source.links.get("edge_label"), masks)

    def items_of_rows(self, nodes: Tensor, links: Tensor, graphs: Tensor) -> Tensor:
        return links

    def has_prediction(self, is_of_type: np.ndarray, is_link: np.ndarray, num_items: int) -> np.ndarray:
        return is_link


@final
class GraphLevel(Level):
    """An item is a graph of its own, so whatever a layer does within it is seen."""

    name = "graph"
    shares_nodes = False
    layers_that_see_all: ClassVar[Mapping[str, str]] = {}

    def rows(self, source: Source, node_type: str) -> OutputRows:
        store, total = source.data.stores[0], source.num_graphs
        masks = {
            key: one
            for key, one in store.items()
            if isinstance(one, Tensor) and (one.shape[:1] == (total,) or (one.dtype == long and one.numel() < total))
        }
        return OutputRows(total, store.get("y"), masks)

    def items_of_rows(self, nodes: Tensor, links: Tensor, graphs: Tensor) -> Tensor:
        return graphs

    def attributes(self, source: Source) -> Values:
        return source.attributes()

    def graph_attribute(self, value: Tensor, num_graphs: int) -> tuple[str, Tensor]:
        return "graph", (value if value.dim() else value[None]).unflatten(0, (num_graphs, -1))

    def grouping(self, membership: Tensor, num_graphs: int) -> dict[str, Any]:
        return {"membership": membership, "graph_ids": [str(graph) for graph in range(num_graphs)]}

    def has_prediction(self, is_of_type: np.ndarray, is_link: np.ndarray, num_items: int) -> np.ndarray:
        return np.ones(num_items, dtype=bool)

    def graph_numbers(self, copies: Copies) -> Positions:
        return copies.batch

    def most_rows(self, affordable: int, inputs: Collection[str]) -> int:
        # A model that pools without `batch` takes all that it is given for one graph.
        return 1 if {"batch", "ptr"}.isdisjoint(inputs) else affordable

    def passes(self, graph: Graph, edges: Positions, centres: Positions, most_rows: int) -> list[Copies]:
        return groups_of_graphs(graph, edges, most_rows)

    def crops(self, config: WrapConfig, directed: bool, least_hops: int) -> Iterator[WrapConfig]:
        # Every node of a graph is a centre, so one step holds all its edges.
        yield config

    def why_no_crop(self, hops: int) -> str:
        return "The model's answer for a graph depends on the other graphs in its batch. Pool by `batch`."


LEVELS = {level.name: level for level in (NodeLevel(), LinkLevel(), GraphLevel())}
