"""How each baseline ranks the links for a budget."""

from typing import final

import torch
from torch import Tensor

from glassgraph.mapselect.budgeting import SERVING_TEMPERATURE, Budgeting
from glassgraph.mapselect.config import AttentionConfig
from glassgraph.mapselect.layer import MaskedGATv2
from glassgraph.mapselect.selector import Scoring
from glassgraph.ops.attention import masked_softmax
from glassgraph.ops.sparse import SparseRows

# The hard concrete distribution of Louizos et al. (2018): its temperature, and the ends that it is stretched to.
_BETA, _LOW, _HIGH = 2 / 3, -0.1, 1.1
# Gates begin open, so that the classifier first learns from every edge.
_OPEN = 2.5
_PRIME = 2**31 - 1


@final
class ByAttention(Budgeting):
    """By the first layer's dense attention, averaged over its heads. It has no weight of its own."""

    reads = "classifier"

    def __init__(self, edges: int, config: AttentionConfig, layer: MaskedGATv2) -> None:
        super().__init__(edges, config)
        # In a tuple, so that the layer's weights are not stored a second time.
        self._held = (layer,)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        layer = self._held[0]
        return x @ (layer.weight.to(x.dtype) if isinstance(x, Tensor) else layer.weight) + layer.shift

    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        messages = self._held[0].messages(projected, edge_index, None, attributes)
        # Attention is often nearly even, so it is stretched further than the selector's scores are.
        return 1 + masked_softmax(messages.scores, messages.target, None).edges.mean(-1) / temperature**2 * 100

    def is_settled(self, budget: float) -> bool:
        return self.config.share and budget >= 1


@final
class AtRandom(Budgeting):
    """By a hash of the two ends' positions, so that the same edges stay dropped."""

    reads = "classifier"
    salt: Tensor

    def __init__(self, edges: int, config: AttentionConfig) -> None:
        super().__init__(edges, config)
        self.register_buffer("salt", torch.randint(1, _PRIME, (3,)))

    def project(self, x: Tensor | SparseRows) -> Tensor:
        return (
            torch.zeros(len(x), 0, dtype=x.dtype, device=x.device)
            if isinstance(x, Tensor)
            else x.values.new_zeros(len(x.starts) - 1, 0)
        )

    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        key = (edge_index.amin(0) * self.salt[0] + edge_index.amax(0) * self.salt[1]) % _PRIME
        for _ in range(3):
            key = (key * key + self.salt[2]) % _PRIME
        return 1 + key.double()

    def is_settled(self, budget: float) -> bool:
        return True


@final
class Gates(Scoring):
    """SGAT: each link has a hard concrete gate, and a budget can close more of them."""

    keeps_the_highest = False

    def drawn(self, raw: Tensor) -> Tensor:
        """The gates in a training step."""
        return _stretched((torch.rand_like(raw).logit(eps=1e-6) + raw + _OPEN) / _BETA)

    def settled(self, raw: Tensor) -> Tensor:
        return _stretched(raw + _OPEN)

    def chance_open(self, raw: Tensor) -> Tensor:
        return (raw + _OPEN - _BETA * raw.new_tensor(-_LOW / _HIGH).log()).sigmoid()

    def mask(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        mean, deviation, shift = self.standard
        raw = (scores * SERVING_TEMPERATURE - shift) * deviation + mean
        return super().mask(scores, target, budget) * self.settled(raw)


def _stretched(logits: Tensor) -> Tensor:
    return (logits.sigmoid() * (_HIGH - _LOW) + _LOW).clamp(0, 1)
