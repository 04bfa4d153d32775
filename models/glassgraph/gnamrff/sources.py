"""Who supplied a contribution.

A filtered value is a weighted sum over source nodes, `z_ik = sum_j H_ij x_jk`. So the share `H_ij x_jk / z_ik` of
`f(z_ik) - f(0)` belongs to node j. This is integrated gradients in closed form.
"""

from collections.abc import Iterator
from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.core.neighbourhood import Positions, spans
from glassgraph.gnamrff.engine import Engine
from glassgraph.ops.fourier import block_rows

_MOST_STEPS = 200_000


@final
class Walks:
    """Each pair of a `receiver` among an item's nodes and a `source` within R steps of it.

    Attributes:
        weights: [ways, pairs], H's entry for them; `steps` [pairs] is their distance.
        nodes: [n] ascending, the sources. `local` [pairs] points into them, and `hop` [n] is their least distance.
        complete: false if some walks were not followed.
    """

    def __init__(self, engine: Engine, item: int) -> None:
        span, size, taps = engine.nodes(item), len(engine.z), engine.module.taps.tolist()
        count, self.complete = span.stop - span.start, True
        start = csr_array((np.ones(count), np.arange(span.start, span.stop), np.arange(count + 1)), shape=(count, size))
        found = [
            (way, *term) for way, matrices in enumerate(engine.ways) for term in self._terms(start, *matrices, taps)
        ]
        ways, steps = (np.repeat([one[at] for one in found], [one[3].nnz for one in found]) for at in (0, 1))
        keys = np.concatenate([entries.row.astype(np.int64) * size + entries.col for *_, entries in found])
        pairs, pair = np.unique(keys, return_inverse=True)
        values = np.concatenate([tap * entries.data for *_, tap, entries in found])
        self.weights = np.bincount(ways * len(pairs) + pair, values, len(engine.ways) * len(pairs)).reshape(
            -1, len(pairs)
        )
        self.receiver, self.source = np.divmod(pairs, size)
        self.nodes, self.local = np.unique(self.source, return_inverse=True)
        self.steps, self.hop = np.full(len(pairs), len(taps) + 1), np.full(len(self.nodes), len(taps) + 1)
        np.minimum.at(self.steps, pair, steps)
        np.minimum.at(self.hop, self.local, self.steps)

    def _terms(self, start: Any, first: Any, shift: Any, taps: list[float]) -> Iterator[tuple[int, float, Any]]:
        """The steps taken, the tap, and the rows of that power."""
        power = start if first is None else _times(start, first)
        for hop, tap in enumerate([1.0] if shift is None else taps):
            power = _times(self._heaviest(power, shift), shift) if hop else power
            yield hop + (first is not None), tap, power.tocoo()

    def _heaviest(self, power: Any, shift: Any) -> Any:
        """Without its lightest walks, if one more step from all of them would read too much."""
        onward = shift.indptr[power.indices + 1] - shift.indptr[power.indices]
        if onward.sum() <= _MOST_STEPS:
            return power
        order, self.complete, power = np.argsort(-np.abs(power.data) / onward, kind="stable"), False, power.copy()
        power.data[order[onward[order].cumsum() > _MOST_STEPS]] = 0
        power.eliminate_zeros()
        return power


def _times(power: Any, matrix: Any) -> Any:
    """`power @ matrix`. SciPy's own product clears an array as long as the graph for it."""
    first = matrix.indptr[power.indices].astype(np.int64)
    sizes, rows = matrix.indptr[power.indices + 1] - first, np.arange(power.shape[0]).repeat(np.diff(power.indptr))
    entries = spans(first, sizes)
    values = power.data.repeat(sizes) * matrix.data[entries]
    return csr_array((values, (rows.repeat(sizes), matrix.indices[entries])), shape=power.shape)


@final
class Supply:
    """What each node within reach gave to some features' contributions to one item.

    Attributes:
        nodes: [n] ascending, with the `contribution` of each and its `hop`, the steps to the item.
        by_distance: [R + 1], the contributions by the steps that they travelled; `influence`, their absolute shares.
    """

    def __init__(
        self, engine: Engine, item: int, features: Tensor, contrast: Tensor, walks: Walks | None = None
    ) -> None:
        """`contrast` [C] weighs the classes' logits. `walks` saves work if the item's are known already."""
        self.engine, module, span = engine, engine.module, engine.nodes(item)
        self.walks = walks = walks or Walks(engine, item)
        self.nodes, self.hop, shares = walks.nodes, walks.hop, np.zeros(len(walks.source))
        for way, weight in enumerate(walks.weights):
            own = features[features // module.width == way]
            curves, size = engine.weight[own] @ contrast, block_rows(len(own))
            blocks = engine.z[span][:, own].split(size)
            slopes = (
                torch.cat([(engine.cosines.slopes(block) * curves).sum(-1) for block in blocks]) / module.spread[own]
            )
            slopes *= engine.factors(item)[own]
            pairs = torch.from_numpy(np.stack([walks.receiver, walks.source])).split(size, dim=1)
            centre, columns = module.centre[own], own % module.width
            given = [(slopes[i] * (engine.encoded[j[:, None], columns] - centre)).sum(1) for i, j in pairs]
            shares += weight * np.concatenate(given)
        self.contribution = np.bincount(walks.local, shares)
        self.by_distance = np.bincount(walks.steps, shares, module.config.R + 1)
        self.influence = shares_of(np.bincount(walks.steps, np.abs(shares), module.config.R + 1))

    def chosen(self, limit: int, whole: bool) -> Positions:
        """Positions in `nodes`: the largest suppliers, each with a path to the item. `whole` lists idle nodes too."""
        size = np.abs(self.contribution)
        ranked = np.argsort(-size, kind="stable")
        if whole:
            return ranked[:limit]
        picked = dict.fromkeys(np.flatnonzero(self.hop == 0).tolist())
        for candidate in ranked[size[ranked] > 0][:limit].tolist():
            path = [candidate]
            while path[-1] not in picked:
                path.append(max(self._inwards(path[-1]), key=lambda node: (node in picked, size[node])))
            if len(picked) + len(path) - 1 > limit:
                break
            picked |= dict.fromkeys(path)
        return np.array(sorted(picked, key=lambda node: (self.hop[node] > 0, -size[node])))

    def _inwards(self, local: int) -> list[int]:
        """The node's neighbours that are one step nearer to the item."""
        node, sides = self.nodes[local], [shift for _, shift in self.engine.ways if shift is not None]
        around = np.concatenate([shift.indices[shift.indptr[node] : shift.indptr[node + 1]] for shift in sides])
        places = np.searchsorted(self.nodes, around).clip(max=len(self.nodes) - 1)
        nearer: list[int] = places[(self.nodes[places] == around) & (self.hop[places] < self.hop[local])].tolist()
        return nearer


def shares_of(sizes: np.ndarray) -> np.ndarray:
    """Scaled to sum to 1, unless all are 0."""
    shares: np.ndarray = sizes / (sizes.sum() or 1)
    return shares
