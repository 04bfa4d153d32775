"""How alike two nodes' columns are, and those of the nodes around them."""

from functools import cached_property
from typing import Any, NamedTuple, final

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from glassgraph.data.pairs.links.walks import Floats, Paths, Positions, Surroundings, Walks

_TOPICS = 32
_POWER_ITERATIONS = 8
_MOST_SPREADS = 3


class Scales(NamedTuple):
    """How D features become comparable: `weight * clip((x - centre) / spread)`.

    A feature that is mostly 0, such as a word, keeps its zeros and weighs by its rarity, as in tf-idf. Any other is
    standardised. `usual` is the mean profile. These four are [D].

    `topics` [D, K] spans the profiles' principal components. Words that occur together count as alike there.
    """

    centre: Floats
    spread: Floats
    weight: Floats
    usual: Floats
    topics: Floats


def scales_of(x: Any) -> Scales:
    """Fit the scales of the features `x`, a SciPy CSR matrix [N, D]."""
    count = x.shape[0]
    filled = (x != 0).sum(0)
    is_rare = 2 * filled <= count
    centre = np.zeros(x.shape[1])
    spread = abs(x).sum(0) / filled.clip(min=1)
    common = x[:, ~is_rare].toarray()
    centre[~is_rare] = common.mean(0)
    spread[~is_rare] = common.std(0)
    weight = np.where(is_rare, np.log((count + 1) / (filled + 1)), 1)
    scales = Scales(centre, np.where(spread > 0, spread, 1), weight, np.zeros_like(centre), np.zeros((len(centre), 0)))
    rows = Profiles(x, scales).rows
    usual = rows.mean(0)
    return scales._replace(usual=usual, topics=_principal_axes(rows, usual))


def _principal_axes(rows: Any, usual: Floats) -> Floats:
    """Return [D, K] by subspace iteration, which unlike ARPACK cannot fail where many components are equal."""
    if len(usual) <= _TOPICS:
        return np.eye(len(usual))
    axes = np.random.RandomState(0).standard_normal((len(usual), 2 * _TOPICS))
    for _ in range(_POWER_ITERATIONS):
        axes = np.linalg.qr(rows.T @ (rows @ axes - usual @ axes)).Q
    scores = rows @ axes - usual @ axes
    largest: Floats = axes @ np.linalg.eigh(scores.T @ scores).eigenvectors[:, -_TOPICS:]
    return largest


@final
class Profiles:
    """Each node's features as a vector of length 1.

    Args:
        x: A SciPy CSR matrix [N, D].
        scales: Those of the training graph.

    Attributes:
        rows: A SciPy CSR matrix [N, D].
        topics: [N, K], how each differs from the usual one along the `Scales.topics`.
    """

    def __init__(self, x: Any, scales: Scales) -> None:
        centres = csr_array(np.ones((x.shape[0], 1))) @ csr_array(scales.centre[None])
        rows = csr_array(x - centres)
        spreads = (rows.data / scales.spread[rows.indices]).clip(-_MOST_SPREADS, _MOST_SPREADS)
        rows.data = spreads * scales.weight[rows.indices]
        self.rows = csr_array(diags_array(1 / np.sqrt(rows.power(2).sum(1)).clip(min=1e-12)) @ rows).sorted_indices()
        self.topics = self.rows @ scales.topics - scales.usual @ scales.topics

    def of_ends(self, around: Surroundings) -> Floats:
        """Return [n]: the cosine of the two ends' profiles."""
        return around.once("cosines", self._cosines).weight[: around.size]

    def closest(self, around: Surroundings) -> Paths:
        """Return for each pair the step from one end to the neighbour that is most like the other end, if any is."""
        pair, nodes, cosines, _ = around.once("cosines", self._cosines)
        alike = np.flatnonzero((cosines > 0) & (nodes[0] != nodes[1]))
        order = alike[np.argsort(-cosines[alike], kind="stable")]
        best = order[np.unique(pair[order], return_index=True)[1]]
        return Paths(pair[best], nodes[:, best], cosines[best])

    def _cosines(self, around: Surroundings) -> Paths:
        """Compare each end, and then each of its neighbours, with the other end."""
        walker, nodes, _ = around.walks_of(0, 1)
        cosines = self.rows[nodes[1]].multiply(self.rows[around.partners[walker]]).sum(1)
        return Paths(walker % around.size, nodes, cosines)

    def of_surroundings(self, around: Surroundings) -> Floats:
        """Return [n]: the cosine between the topics around one end and those around the other."""
        first, second = np.split(self._directions(around, _weighed_walks(around)), 2)
        cosines: Floats = (first * second).sum(1)
        return cosines

    def behind_surroundings(self, around: Surroundings) -> Paths:
        """Weigh each walk by how far its last node moves `of_surroundings`, up or down."""
        walks = walker, nodes, weight = _weighed_walks(around)
        products = (self.topics[nodes[-1]] * np.roll(self._directions(around, walks), around.size, axis=0)[walker]).sum(
            1
        )
        return Paths(walker % around.size, nodes, abs(weight * products))

    def like(self, node: int, most: int) -> Positions:
        """Return the nodes whose profiles are most like that of `node`, the likest first."""
        found = self.rows[[node]] @ self._by_feature
        best = np.argpartition(-found.data, most)[:most] if found.nnz > most else np.arange(found.nnz)
        nodes: Positions = found.indices[best[np.argsort(-found.data[best], kind="stable")]]
        return nodes

    @cached_property
    def _by_feature(self) -> Any:
        return csr_array(self.rows.T)

    def _directions(self, around: Surroundings, walks: Walks) -> Floats:
        """Return [2n, K]: the weighted sum of the topics where each origin's walks end, scaled to length 1."""
        walker, nodes, weight = walks
        sums = coo_array((weight, (walker, nodes[-1])), shape=(2 * around.size, len(self.topics))) @ self.topics
        directions: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-6)
        return directions


def _weighed_walks(around: Surroundings) -> Walks:
    """Return the walks of up to three steps. A hub says little of whoever reaches it, so each weighs 1 / √degree."""
    walker, nodes, chance = around.walks_of(0, 1, 2, 3)
    return Walks(walker, nodes, chance / np.sqrt(around.degree_at(walker, nodes[-1]).clip(min=1)))
