"""How each baseline ranks the arcs for a budget."""

import math
from typing import final

import torch
from torch import Tensor

from glassgraph.methods.mapselect.nn.budgeting import SERVING_TEMPERATURE, Budgeting
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.nn.conv import MaskedGATv2
from glassgraph.methods.mapselect.nn.selector import Scoring
from glassgraph.ops.attention import masked_softmax
from glassgraph.ops.sparse import SparseRows

# The hard concrete distribution of Louizos et al. (2018): its temperature, and the ends that it is stretched to.
_GATE_TEMPERATURE = 2 / 3
_GATE_LOW = -0.1
_GATE_HIGH = 1.1
# Gates begin open, so that the classifier first learns from every edge.
_GATE_BIAS = 2.5
_PRIME = 2**31 - 1


@final
class ByAttention(Budgeting):
    """Ranks by the first layer's attention with every edge, averaged over its heads. It has no weight of its own."""

    reads = "classifier"

    def __init__(self, num_budgeted: int, config: AttentionConfig, layer: MaskedGATv2) -> None:
        super().__init__(num_budgeted, config)
        # In a tuple, the layer is no submodule, and its weights are not stored a second time.
        self._borrowed = (layer,)

    def project(self, x: Tensor | SparseRows) -> Tensor:
        (layer,) = self._borrowed
        weight = layer.weight.to(x.dtype) if torch.is_tensor(x) else layer.weight
        return x @ weight + layer.shift

    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float | Tensor = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        (layer,) = self._borrowed
        messages = layer.messages(projected, edge_index, None, attributes)
        attention: Tensor = masked_softmax(messages.scores, messages.target, None).edges.mean(-1)
        # Attention is often nearly even, so it is stretched further than the selector's scores are.
        return 1 + attention / temperature**2 * 100

    def is_settled(self, budget: float) -> bool:
        return self.config.share and budget >= 1


@final
class AtRandom(Budgeting):
    """Ranks by a hash of the two ends' positions, so that the same edges stay dropped."""

    reads = "classifier"
    reads_positions = True
    salt: Tensor

    def __init__(self, num_budgeted: int, config: AttentionConfig) -> None:
        super().__init__(num_budgeted, config)
        self.register_buffer("salt", torch.randint(1, _PRIME, (3,)))

    def project(self, x: Tensor | SparseRows) -> Tensor:
        num_nodes = len(x) if torch.is_tensor(x) else len(x.starts) - 1
        return self.reference.new_zeros(num_nodes, 0)

    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float | Tensor = SERVING_TEMPERATURE,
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
    """SGAT: each arc has a hard concrete gate, and a budget can close more of them.

    The methods take the arcs' `raw` scores [E].
    """

    keeps_the_highest = False

    def drawn(self, raw: Tensor) -> Tensor:
        """Return the gates of one training step."""
        noise = torch.rand_like(raw).logit(eps=1e-6)
        return _stretched((noise + raw + _GATE_BIAS) / _GATE_TEMPERATURE)

    def settled(self, raw: Tensor) -> Tensor:
        """Return the gates without noise. In a hard mask, each is open or shut."""
        gates = _stretched(raw + _GATE_BIAS)
        return gates.round() if self.config.hard_mask else gates

    def chance_open(self, raw: Tensor) -> Tensor:
        """Return the chance that a drawn gate is above 0."""
        return (raw + _GATE_BIAS - _GATE_TEMPERATURE * math.log(-_GATE_LOW / _GATE_HIGH)).sigmoid()

    def mask(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        mean, deviation, shift = self.standard
        raw = (scores * SERVING_TEMPERATURE - shift) * deviation + mean
        return super().mask(scores, target, budget) * self.settled(raw)


def _stretched(logits: Tensor) -> Tensor:
    return (logits.sigmoid() * (_GATE_HIGH - _GATE_LOW) + _GATE_LOW).clamp(0, 1)
