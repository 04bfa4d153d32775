"""The masked GATv2 layer, in torch or in NumPy. Shapes are those of `ops.attention`, and F is H * C."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, final

import torch
from torch import Tensor, nn

from glassgraph.ops.arrays import Array, add_at, as_type_of, elu, library, linear, relu, sigmoid, split_last, take
from glassgraph.ops.attention import PerEdge, aggregate, dropped, masked_softmax, pair_scores, with_batch_axes
from glassgraph.ops.sparse import SparseRows

LAST_RESORT = -1e4
"""A score that wins attention only where nothing else is kept."""

# A count is encoded by how far it passes each of these. The steps are soft, so that a selector gets a gradient.
_COUNT_STEPS = (0.5, 1.5, 2.5, 3.5, 4.5, 6.5)
_STEP_SHARPNESS = 4

_CELLS_AT_ONCE_ON_CPU = 500_000
_CELLS_AT_ONCE_ON_GPU = 100_000_000


class ArcSizes(NamedTuple):
    """The columns of the tensor that describes the arcs: first its attributes, and then its amounts.

    Attributes:
        attributes: The number of standardised columns that shape an arc's message.
        amounts: The number of columns, in proportion to their own units, that a counting layer adds up.
        two_way: Whether arcs also go against the edges. The first half of the attributes is then about the edge
            that goes an arc's way, the second about the opposite one, and each begins with 1 if that edge exists.
    """

    attributes: int = 0
    amounts: int = 0
    two_way: bool = False

    @property
    def directions(self) -> slice:
        """The two columns that say in which directions there is an edge, if `two_way`."""
        return slice(0, self.attributes, self.attributes // 2)


NO_ARC_COLUMNS = ArcSizes()


class Messages(NamedTuple):
    """All that a layer computes before it sees the mask.

    Attributes:
        scores: The attention scores.
        sent: [E, ..., F], what each arc carries.
        own: [T, ..., F], what each receiver's self-loop carries.
        root: [T, ..., F], each receiver's skip connection, if there is one.
        target: [E], each arc's receiver.
        arc_columns: [E, A], if arcs have any.
    """

    scores: PerEdge
    sent: Array
    own: Array
    root: Array | None
    target: Array
    arc_columns: Array | None


@final
class Counter(nn.Module):
    """What attention cannot do, since it averages: add up the retained arcs.

    It takes the sum of their messages, their number in each direction and the totals of their amounts, and mixes those
    with the attention's result in an MLP. An arc's attributes gate its part in the sum, so that one layer can learn
    "pays an exchange" as opposed to "is paid by one".

    Args:
        size: The number of channels, F.
        arcs: The columns that describe an arc.
    """

    def __init__(self, size: int, arcs: ArcSizes) -> None:
        super().__init__()
        self.arcs = arcs
        self.num_counts = 2 if arcs.two_way else 1
        self.gate = nn.Linear(arcs.attributes, size) if arcs.attributes else None
        self.of_sum = nn.Linear(size, size, bias=False)
        self.of_totals = nn.Linear(self.num_counts * (1 + len(_COUNT_STEPS)) + arcs.amounts, size, bias=False)
        self.output = nn.Linear(size, size)

    def forward(self, attended: Array, messages: Messages, mask: Array) -> Array:
        """Return the outputs [T, ..., F], from the attention's result [T, ..., F] and the `mask` [E, ...]."""
        xp = library(attended)
        weights = mask[..., None]
        evidence = relu(messages.sent)
        addends = weights
        if messages.arc_columns is not None and self.gate is not None:
            columns = with_batch_axes(messages.arc_columns, weights)
            evidence = evidence * sigmoid(linear(self.gate, columns[..., : self.arcs.attributes]))
            counted = columns[..., self.arcs.directions] if self.arcs.two_way else xp.ones_like(columns[..., :1])
            addends = weights * xp.concatenate([counted, columns[..., self.arcs.attributes :]], axis=-1)

        like = {"dtype": attended.dtype, "device": attended.device}
        summed = add_at(xp.zeros_like(attended), messages.target, weights * evidence)
        totals = add_at(xp.zeros((len(attended), *addends.shape[1:]), **like), messages.target, addends)
        steps = sigmoid(_STEP_SHARPNESS * (totals[..., : self.num_counts, None] - _count_steps(xp, **like)))
        steps = steps.reshape(*totals.shape[:-1], self.num_counts * len(_COUNT_STEPS))
        # A hub's sums would swamp everything else, so they count on a logarithmic scale.
        encoded_totals = xp.concatenate([steps, xp.arcsinh(totals)], axis=-1)
        hidden = attended + linear(self.of_sum, xp.log1p(summed)) + linear(self.of_totals, encoded_totals)
        return linear(self.output, elu(hidden))


@final
class MaskedGATv2(nn.Module):
    """PyG's `GATv2Conv` with its heads concatenated, under a mask that is an argument and not state.

    The three steps are separate so that callers can keep what they do not change: `project` depends on the
    features alone, `messages` on the edges too, and only `attend` on the mask.

    Args:
        inputs: The number of input channels, D.
        heads: H.
        width: The number of channels per head, C.
        root: Whether each node also has a skip connection to itself.
        dropout: The rate at which attention weights are dropped in training.
        arcs: The columns that describe an arc. Its attributes are added to its message, so they shape both what is
            said and the attention to it. With two ways, every other head reads only incoming edges, and the rest
            only outgoing ones.
        keep_self_loops: If False, self-loops are expected among the edges.
        alpha: Above 1, α-entmax takes the place of softmax.
        counting: Whether a `Counter` follows the attention.
    """

    def __init__(
        self,
        inputs: int,
        heads: int,
        width: int,
        root: bool = False,
        dropout: float = 0.0,
        arcs: ArcSizes = NO_ARC_COLUMNS,
        keep_self_loops: bool = True,
        alpha: float = 1,
        counting: bool = False,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.width = width
        self.size = heads * width
        self.dropout = dropout
        self.arcs = arcs
        self.keep_self_loops = keep_self_loops
        self.alpha = alpha
        self.heads_take_sides = arcs.two_way and heads > 1
        # The projections of sender, receiver and root stand side by side, so that one product serves all three.
        parts = 3 if root else 2
        weight = torch.empty(inputs, parts * self.size)
        for part in weight.chunk(parts, dim=1):
            part.copy_(_xavier(inputs, self.size))
        self.weight = nn.Parameter(weight)
        self.shift = nn.Parameter(torch.zeros(self.weight.shape[1]))
        self.vector = nn.Parameter(_xavier(heads, width))
        self.bias = nn.Parameter(torch.zeros(self.size))
        self.edge_weight = nn.Parameter(_xavier(arcs.attributes, self.size)) if arcs.attributes else None
        self.counter = Counter(self.size, arcs) if counting else None

    def forward(self, x: Tensor, edge_index: Tensor, mask: Tensor | None = None) -> tuple[Tensor, PerEdge]:
        """Run the layer on a whole graph.

        Args:
            x: [N, D].
            edge_index: [2, E], without self-loops.
            mask: [E], from 0 to 1. None keeps every edge.

        Returns:
            The outputs [N, H * C], and the attention.
        """
        return self.attend(self.messages(self.project(x), edge_index), mask)

    def project(self, x: Array | SparseRows) -> Array:
        """Map `x` [N, ..., D] to the projections [N, ..., P]. This step is affine."""
        return x @ self.weight + self.shift

    def messages(
        self,
        projected: Array,
        edge_index: Array,
        receivers: int | None = None,
        arc_columns: Array | None = None,
        first_receiver: int = 0,
    ) -> Messages:
        """Work out the messages and their scores.

        Args:
            projected: [N, ..., P].
            edge_index: [2, E].
            receivers: The edges all end in nodes before this one, and only those nodes get an output.
            arc_columns: [E, A], as `ArcSizes` describes them.
            first_receiver: The nodes before this one get no output either, and no edge ends in them.
        """
        source, target = edge_index
        if first_receiver:
            target = target - first_receiver
        sending, receiving, *root = split_last(projected, self.size)
        receivers_rows = slice(first_receiver, receivers)
        own = sending[receivers_rows]
        receiving = receiving[receivers_rows]

        sent = take(sending, source)
        if arc_columns is not None and self.edge_weight is not None:
            attributes = with_batch_axes(arc_columns[:, : self.arcs.attributes], sent)
            sent = sent + attributes @ as_type_of(self.edge_weight, sent)
        scores = pair_scores(sent, take(receiving, target), self.vector)
        if arc_columns is not None and self.heads_take_sides:
            scores = scores + with_batch_axes(self._side_penalties(arc_columns), scores)
        loop_scores = pair_scores(own, receiving, self.vector)
        if not self.keep_self_loops:
            loop_scores = library(own).full_like(loop_scores, LAST_RESORT)
        skip = root[0][receivers_rows] if root else None
        return Messages(PerEdge(scores, loop_scores), sent, own, skip, target, arc_columns)

    def attend(self, messages: Messages, mask: Array | None) -> tuple[Array, PerEdge]:
        """Return the outputs [T, ..., F] and the attention under `mask` [E, ...]."""
        attention = masked_softmax(messages.scores, messages.target, mask, self.alpha)
        weights = attention
        if self.training:
            weights = PerEdge(dropped(attention.edges, self.dropout), dropped(attention.loops, self.dropout))
        out = aggregate(weights, messages.sent, messages.own, messages.target)
        if messages.root is not None:
            out = out + messages.root
        out = out + self.bias
        if self.counter is None:
            return out, attention
        counted = library(out).ones_like(attention.edges[..., 0]) if mask is None else mask
        if self.alpha > 1:
            # An arc that entmax gives no attention is not counted either.
            counted = counted * attention.edges.any(-1)
        return self.counter.forward(out, messages, counted), attention

    def sweep(
        self,
        projected: Tensor,
        edge_index: Tensor,
        mask: Tensor | None,
        arc_columns: Tensor | None,
        receivers: int | None = None,
    ) -> tuple[Tensor, PerEdge]:
        """Run `messages` and `attend` on a stretch of receivers at a time, without a gradient.

        Memory stays bounded, and on a CPU the messages stay in its cache. The edges must be sorted by target.
        """
        if receivers is None:
            receivers = len(projected)
        target = edge_index[1].contiguous()
        cells = _CELLS_AT_ONCE_ON_CPU if projected.is_cpu else _CELLS_AT_ONCE_ON_GPU
        stretch = cells // (self.size + 8)
        node_cuts = sorted({*range(0, receivers, stretch), *target[::stretch].tolist(), receivers})
        edge_cuts = torch.searchsorted(target, target.new_tensor(node_cuts)).tolist()

        out = projected.new_empty(receivers, self.size)
        attention = PerEdge(projected.new_empty(len(target), self.heads), projected.new_empty(receivers, self.heads))
        for (first_node, end_node), edge_bounds in zip(pairwise(node_cuts), pairwise(edge_cuts), strict=True):
            edges = slice(*edge_bounds)
            messages = self.messages(projected, edge_index[:, edges], end_node, rows(arc_columns, edges), first_node)
            part, part_attention = self.attend(messages, rows(mask, edges))
            out[first_node:end_node] = part
            attention.edges[edges] = part_attention.edges
            attention.loops[first_node:end_node] = part_attention.loops
        return out, attention

    def _side_penalties(self, arc_columns: Array) -> Array:
        """Return [E, H]: 0 where a head reads an arc, and far below any score where it does not."""
        directions = arc_columns[:, self.arcs.directions]
        is_missing = library(directions).amax(directions, 1)[:, None] - directions
        return 2 * LAST_RESORT * library(is_missing).tile(is_missing, (1, self.heads))[:, : self.heads]


@lru_cache(16)
def _count_steps(xp: Any, dtype: Any, device: Any) -> Array:
    """Made once, since a CUDA graph cannot copy from the host."""
    with torch.inference_mode(False):
        return xp.asarray(_COUNT_STEPS, dtype=dtype, device=device)


def rows(values: Array | None, which: Array | slice) -> Array | None:
    """Return those rows of a tensor that may be absent."""
    return None if values is None else values[which]


def _xavier(height: int, width: int) -> Tensor:
    weight = torch.empty(height, width)
    return nn.init.xavier_uniform_(weight) if weight.numel() else weight
