"""Who supplied a contribution.

A filtered value is a weighted sum over source nodes, `z_ik = sum_j H_ij x_jk`. So the share `H_ij x_jk / z_ik` of
`f(z_ik) - f(0)` belongs to node j. This is integrated gradients in closed form.
"""

from typing import final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.neighbourhood import Positions
from glassgraph.gnamrff.engine import Engine
from glassgraph.ops.fourier import block_rows


@final
class Supply:
    """What each node within reach gave to some features' contributions to one item.

    Attributes:
        nodes: [n] ascending, with the `contribution` of each and its `hop`, the steps to the item.
        by_distance: [R + 1], the contributions by the steps that they travelled; `influence`, their absolute shares.
    """

    def __init__(self, engine: Engine, item: int, features: Tensor, contrast: Tensor) -> None:
        """`contrast` [C] weighs the classes' logits."""
        self.engine, module, span = engine, engine.module, engine.nodes(item)
        receiver, source, weight, steps = self._pairs(span)
        curves, blocks = (
            engine.weight[features] @ contrast,
            engine.z[span][:, features].split(block_rows(len(features))),
        )
        slopes = torch.cat([(engine.cosines.slopes(block) * curves).sum(-1) for block in blocks])
        slopes /= module.spread[features]
        pairs = torch.from_numpy(np.stack([receiver, source])).split(block_rows(len(features)), dim=1)
        shares = weight * np.concatenate(
            [(slopes[i] * (engine.columns[j[:, None], features] - module.centre[features])).sum(1) for i, j in pairs]
        )
        self.nodes, local = np.unique(source, return_inverse=True)
        self.contribution = np.bincount(local, shares)
        self.hop = np.full(len(self.nodes), len(module.taps))
        np.minimum.at(self.hop, local, steps)
        self.by_distance = np.bincount(steps, shares, len(module.taps))
        self.influence = shares_of(np.bincount(steps, np.abs(shares), len(module.taps)))

    def _pairs(self, span: slice) -> tuple[Positions, Positions, np.ndarray, Positions]:
        """Each receiver in the span, with each source within R steps, H's entry for them, and their distance."""
        shift, taps, size = self.engine.shift, self.engine.module.taps.tolist(), span.stop - span.start
        arrays = np.ones(size), np.arange(span.start, span.stop), np.arange(size + 1)
        power = csr_array(arrays, shape=(size, shift.shape[0]))
        keys, weights, steps = [], [], []
        for hop, tap in enumerate(taps):
            power = power @ shift if hop else power
            entries = power.tocoo()
            keys.append(entries.row.astype(np.int64) * shift.shape[0] + entries.col)
            weights.append(tap * entries.data)
            steps.append(np.full(entries.nnz, hop))
        pairs, first, pair = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
        receiver, source = np.divmod(pairs, shift.shape[0])
        return receiver, source, np.bincount(pair, np.concatenate(weights)), np.concatenate(steps)[first]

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
        shift, node = self.engine.shift, self.nodes[local]
        around = shift.indices[shift.indptr[node] : shift.indptr[node + 1]]
        places = np.searchsorted(self.nodes, around).clip(max=len(self.nodes) - 1)
        nearer: list[int] = places[(self.nodes[places] == around) & (self.hop[places] < self.hop[local])].tolist()
        return nearer


def shares_of(sizes: np.ndarray) -> np.ndarray:
    """Scaled to sum to 1, unless all are 0."""
    shares: np.ndarray = sizes / (sizes.sum() or 1)
    return shares
