"""The inputs of the parts that are linear in their weights: words, neighbours' labels, and substructures.

Each gives `rows(items)`, a SciPy CSR matrix [n, F] that the part's weights [F, C] multiply.
"""

from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array, hstack
from torch import Tensor
from torch.nn.functional import one_hot

from glassgraph.graph import Graph
from glassgraph.graph.arrays import as_array
from glassgraph.graph.neighbourhood import Positions
from glassgraph.ops.graph_filter import both_ways

Floats = np.ndarray[Any, np.dtype[np.float64]]


def links_of(graph: Graph) -> Tensor:
    """Return [2, L]: a graph's edges in both directions."""
    if graph.directed:
        return both_ways(graph.edge_index)
    return graph.edge_index


def items_of_nodes(graph: Graph) -> Tensor:
    """Return [N]: the item that each node belongs to."""
    return graph.items.of_nodes(torch.arange(graph.num_nodes, device="cpu"))


def adjacency_of(links: Tensor, nodes: int) -> Any:
    """Return `links` [2, L] as a SciPy CSR matrix [N, N], with a row for each target."""
    source, target = links.cpu().numpy()
    return csr_array((np.ones(len(source)), (target, source)), shape=(nodes, nodes))


@final
class WordInputs:
    """Each node's words and, if there are links, the mean of its neighbours' words.

    Args:
        x: [N, D], dense or CSR.
        features: [V], which of its features are words.
        links: [2, L] in both directions, or None to read a node's own words only.

    Attributes:
        words: Sparse [N, V].
        mean: Sparse [N, N], which averages over a node's neighbours.
    """

    def __init__(self, x: Tensor, features: list[int], links: Tensor | None) -> None:
        matrix = csr_array(as_array(x))
        self.words = matrix[:, features].astype(np.float64)
        self.mean = None
        if links is not None:
            adjacency = adjacency_of(links, len(x))
            self.mean = csr_array(diags_array(1 / adjacency.sum(1).clip(min=1)) @ adjacency)

    def rows(self, items: Positions) -> Any:
        blocks = [self.words[items]]
        if self.mean is not None:
            blocks.append(self.mean[items] @ self.words)
        return hstack(blocks, format="csr").sorted_indices()

    def total(self, weight: Floats) -> Floats:
        """Return `rows @ weight` [N, C] for all nodes, without making those rows."""
        vocabulary = self.words.shape[1]
        total: Floats = self.words @ weight[:vocabulary]
        if self.mean is not None:
            total += self.mean @ (self.words @ weight[vocabulary:])
        return total


def known_labels(graph: Graph, training: Graph) -> Tensor:
    """Return [N], as in `Graph.y`: for each node that is in the training part of `training`, its label there.

    Nodes are matched by id. No other label of either graph is read.
    """
    if graph is training:
        positions = torch.arange(graph.num_nodes, device="cpu")
    else:
        positions = graph.edge_index.new_tensor([training.node_positions.get(name, -1) for name in graph.ids])
    is_known = (positions >= 0) & (training.split[positions] == 0)
    return training.y[positions].masked_fill(~is_known, training.task.missing_label)


@final
class LabelInputs:
    """The known labels one step and two steps from each node, without the node's own.

    A label one step away weighs 1. One that is two steps away weighs 1 / degree for each node in between. A node's
    weights are divided by their sum plus 1, so that one label says less than ten that agree.

    Args:
        labels: [N], as in `Graph.y`, for the training nodes only.
        outputs: C.
        links: [2, L] in both directions.

    Attributes:
        values: [N, C], a known label as flags or as its number, and otherwise zeros.
        sums: [N, 2, C], the weighted sums of those at each distance. `mass` [N, 2] is the sum of their weights.
    """

    def __init__(self, labels: Tensor, outputs: int, links: Tensor) -> None:
        labels = labels.cpu()
        if labels.is_floating_point():
            self.is_known = labels.isfinite().numpy()
            self.values = labels.nan_to_num(0)[:, None].double().numpy()
        else:
            self.is_known = (labels >= 0).numpy()
            self.values = one_hot(labels + 1, outputs + 1)[:, 1:].double().numpy()
        self.adjacency = adjacency_of(links, len(labels))
        self.inverse_degree = 1 / self.adjacency.sum(1).clip(min=1)

        known = np.column_stack([self.values, self.is_known])
        one_step = self.adjacency @ known
        # The walks that turn back are taken out, since they would bring a node its own label.
        returning = (self.adjacency @ self.inverse_degree)[:, None] * known
        two_steps = self.adjacency @ (self.inverse_degree[:, None] * one_step) - returning
        two_steps[np.abs(two_steps) <= 1e-12 * np.abs(returning)] = 0
        both = np.stack([one_step, two_steps], axis=1)
        self.sums = both[..., :-1]
        self.mass = both[..., -1]

    def usual(self, items: Positions) -> Floats:
        """Return [2, C]: the labels' mean around these items. Measured from it, their `rows` average 0."""
        divisor = self.mass[items] + 1
        total_weight = (self.mass[items] / divisor).sum(0).clip(min=1e-12)
        usual: Floats = (self.sums[items] / divisor[..., None]).sum(0) / total_weight[:, None]
        return usual

    def centred(self, items: Positions | slice, usual: Floats) -> Floats:
        """Return [n, 2, C]: how the labels around each item differ from the `usual` [2, C]. Without any, it is 0."""
        mass = self.mass[items][..., None]
        centred: Floats = (self.sums[items] - mass * usual) / (mass + 1)
        return centred


@final
class FragmentInputs:
    """How often each known substructure occurs in each molecule.

    Args:
        environments: [N, radii], as `substructures.environments` gives them.
        keys: [F] ascending, of the known substructures.
        membership: [N], each atom's molecule.

    Attributes:
        known: [N, radii], the position among `keys` of each environment, or -1.
        counts: Sparse [I, F].
    """

    def __init__(self, environments: Tensor, keys: list[int], membership: Tensor) -> None:
        found = environments.cpu().numpy()
        molecules = membership.cpu().numpy()
        self.known = np.where(np.isin(found, keys), np.searchsorted(keys, found), -1)
        atoms, radii = np.nonzero(self.known >= 0)
        cells = molecules[atoms], self.known[atoms, radii]
        self.counts = csr_array((np.ones(len(atoms)), cells), shape=(molecules[-1] + 1, len(keys)))

    def rows(self, items: Positions | slice, power: float) -> Any:
        """A `power` under 1 makes each further occurrence add less."""
        return self.counts[items].power(power)
