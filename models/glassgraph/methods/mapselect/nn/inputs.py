"""What the selector and the classifier read of nodes and arcs, scaled as on the training graph."""

from typing import final

import torch
from torch import Tensor, nn

from glassgraph.edges.message_graph import Arcs
from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.columns import absent_at_zero, typical_size
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.nn.conv import ArcSizes
from glassgraph.ops.robust_scaling import RobustScaler
from glassgraph.schema import DataInfo

_DEGREE_STEPS = (1, 2, 3, 4, 5, 6, 8, 12, 16, 32)
_NO_CATEGORY = -1


@final
class Inputs(nn.Module):
    """Fixed encodings of features, degrees and edge columns.

    The selector reads all of them. A sealed classifier reads a node's own columns alone. With `reads_degrees`, it also
    reads its degrees and its totals over edges, which are those of the whole graph.

    Args:
        config: The model's settings.
        data: The training graph's description.

    Attributes:
        selector_size: The number of the selector's inputs for a node. `classifier_size` is that of the classifier's.
        arc_sizes: What `for_arcs` gives for an arc.
        taming: The robust scaler of the features. `edge_taming` is that of the edge columns. Checkpoints store their
            numbers under these names.
    """

    centre: Tensor
    scale: Tensor
    degree_centre: Tensor
    degree_scale: Tensor
    edge_centre: Tensor
    edge_scale: Tensor
    edge_unit: Tensor
    category: Tensor
    category_share: Tensor

    def __init__(self, config: AttentionConfig, data: DataInfo) -> None:
        super().__init__()
        num_features = len(data.features)
        sides = 2 if data.directed else 1
        self.sealed = not config.reads_degrees
        self.two_way = data.directed and config.both_ways
        self.edge_columns = len(data.edge_columns)
        self.num_degrees = sides if config.structure or not num_features else 0

        self.selector_size = num_features + self.num_degrees
        if self.sealed:
            self.classifier_size = num_features - sides * self.edge_columns
        else:
            self.classifier_size = self.selector_size + self.num_degrees * len(_DEGREE_STEPS)
        self.arc_sizes = self._arc_sizes(with_amounts=self.sealed or bool(config.counting))

        self.register_buffer("centre", torch.zeros(num_features))
        self.register_buffer("scale", torch.ones(num_features))
        self.register_buffer("degree_centre", torch.zeros(self.num_degrees))
        self.register_buffer("degree_scale", torch.ones(self.num_degrees))
        self.taming = RobustScaler(num_features) if config.robust else None
        if self.sealed:
            self.register_buffer("category", torch.full((num_features,), _NO_CATEGORY))
            self.register_buffer("category_share", torch.zeros(num_features))
        if self.edge_columns:
            self.edge_taming = RobustScaler(self.edge_columns)
            self.register_buffer("edge_centre", torch.zeros(self.edge_columns))
            self.register_buffer("edge_scale", torch.ones(self.edge_columns))
        if self.arc_sizes.amounts:
            self.register_buffer("edge_unit", torch.ones(self.edge_columns))

    def _arc_sizes(self, with_amounts: bool) -> ArcSizes:
        directions = 2 if self.two_way else 1
        attributes = 2 * (1 + self.edge_columns) if self.two_way else self.edge_columns
        amounts = directions * self.edge_columns if with_amounts else 0
        return ArcSizes(attributes, amounts, self.two_way)

    def measure(self, graph: Graph) -> None:
        """Measure the scalings on the training graph. No label is read."""
        device = self.centre.device
        x = graph.x.to(device)
        training = graph.rows("train").to(device)
        if x.is_sparse_csr:
            self._measure_sparse(x)
        else:
            self._measure_categories(graph, x[training])
            self._measure_dense(x, training)
        if self.num_degrees:
            deviation, mean = torch.std_mean(graph.degree.float().log1p(), dim=0, correction=0)
            self.degree_centre.copy_(mean)
            self.degree_scale.copy_(deviation.reciprocal().where(deviation > 1e-6, 0))
        if graph.edge_x is not None and graph.num_edges:
            self._measure_edges(graph.edge_x.to(device))

    def _measure_dense(self, x: Tensor, training: Tensor) -> None:
        if not x.shape[1]:
            return
        if self.taming:
            self.taming.measure(x)
            x = self.taming(x)
        # Columns of counts and flags keep their zeros, which also keeps a bag of words sparse.
        is_flag = absent_at_zero(x)
        flags_per_row = ((x != 0).sum(0)[is_flag].sum() / len(x)).clamp(min=1)
        # A column may vary only among unlabelled neighbours, as a shop's price does where customers are labelled.
        known = x[training]
        deviation = known.std(0, correction=0).where((known != known[:1]).any(0), x.std(0, correction=0))
        spread = torch.where(is_flag, typical_size(x) * flags_per_row.sqrt(), deviation)
        varies = (x != x[:1]).any(0) & (spread > 0)
        self.centre.copy_(known.mean(0).where(~is_flag, 0))
        self.scale.copy_(spread.reciprocal().where(varies, 0))

    def _measure_sparse(self, x: Tensor) -> None:
        """Every column is scaled as a flag is."""
        if self.taming:
            raise InputError("Large sparse features cannot be scaled robustly. Set robust=false.")
        columns = x.col_indices()
        entries = columns.bincount(minlength=x.shape[1]).clamp(min=1)
        mean_square = columns.bincount(x.values().square(), x.shape[1]) / entries
        entries_per_row = max(len(columns) / len(x), 1)
        self.scale.copy_((mean_square * entries_per_row).rsqrt().where(mean_square > 0, 0))

    def _measure_categories(self, graph: Graph, training_rows: Tensor) -> None:
        """Note which features are the flags of one category column, and how common each is."""
        if not self.sealed or graph.reading is None:
            return
        start = 0
        for encoder in graph.reading.encoders:
            flags = slice(start, start + len(encoder.features))
            if encoder.kind == "category":
                counts = training_rows[:, flags].sum(0)
                self.category[flags] = start
                self.category_share[flags] = counts / counts.sum().clamp(min=1)
            start = flags.stop

    def _measure_edges(self, edge_x: Tensor) -> None:
        self.edge_taming.measure(edge_x)
        deviation, mean = torch.std_mean(self.edge_taming(edge_x), dim=0, correction=0)
        self.edge_centre.copy_(mean)
        self.edge_scale.copy_(deviation.reciprocal().where(deviation > 1e-6 * mean.abs(), 0))
        if self.arc_sizes.amounts:
            self.edge_unit.copy_(edge_x.abs().mean(0).clamp(min=1e-30))

    def for_selector(self, x: Tensor, degree: Tensor) -> Tensor:
        """Encode nodes as their scaled features, and then their standardised log degrees.

        Args:
            x: [N, D], dense or in COO layout.
            degree: [N, 1 or 2], as `Graph.degree`.

        Returns:
            [N, selector_size], in the dtype and layout of `x`.
        """
        scaled = self._scaled(x)
        if not self.num_degrees:
            return scaled
        log_degree = (degree.to(x.dtype).log1p() - self.degree_centre) * self.degree_scale
        return _side_by_side(scaled, log_degree)

    def for_classifier(self, x: Tensor, degree: Tensor) -> Tensor:
        """Encode nodes as [N, classifier_size]. The arguments are those of `for_selector`."""
        if self.sealed:
            return _first_columns(self._scaled(x), self.classifier_size)
        shared = self.for_selector(x, degree)
        if not self.num_degrees:
            return shared
        passes_step = degree.unsqueeze(-1) > degree.new_tensor(_DEGREE_STEPS)
        return _side_by_side(shared, passes_step.flatten(1).to(x.dtype))

    def for_arcs(self, arcs: Arcs, edge_x: Tensor | None) -> Tensor | None:
        """Encode arcs as `ArcSizes` describes them.

        Args:
            arcs: The graph's arcs.
            edge_x: [E, K], the edges' columns. Without them, every edge gets the usual values.

        Returns:
            [L, attributes + amounts], or None if nothing tells arcs apart.
        """
        if not self.arc_sizes.attributes:
            return None
        columns = self.centre.new_zeros(arcs.num_edges, self.edge_columns)
        amounts = torch.ones_like(columns)
        if edge_x is not None and self.edge_columns:
            columns = (self.edge_taming(edge_x) - self.edge_centre) * self.edge_scale
        if edge_x is not None and self.arc_sizes.amounts:
            amounts = edge_x / self.edge_unit
        if self.two_way:
            columns = torch.cat([columns.new_ones(len(columns), 1), columns], dim=1)
        parts = arcs.on_arcs(columns)
        if self.arc_sizes.amounts:
            parts += arcs.on_arcs(amounts)
        return torch.cat(parts, dim=1)

    def _scaled(self, x: Tensor) -> Tensor:
        if x.is_sparse:
            return x * self.scale
        if self.sealed:
            x = self._without_blanks(x)
        if self.taming:
            x = self.taming(x)
        return (x - self.centre) * self.scale

    def _without_blanks(self, x: Tensor) -> Tensor:
        """A blank or unknown category has no flag set. It gets the training rows' mix, and so says nothing."""
        flags = (self.category != _NO_CATEGORY).nonzero().squeeze(1)
        if not len(flags):
            return x
        columns = self.category[flags]
        flags_set = torch.zeros_like(x).index_add_(1, columns, x[:, flags])
        is_blank = flags_set[:, columns] == 0
        return x.index_add(1, flags, (is_blank * self.category_share[flags]).to(x.dtype))


def _side_by_side(x: Tensor, dense: Tensor) -> Tensor:
    return torch.cat([x, dense.to_sparse() if x.is_sparse else dense], dim=1)


def _first_columns(x: Tensor, count: int) -> Tensor:
    if count == x.shape[1]:
        return x
    return x.narrow_copy(1, 0, count)
