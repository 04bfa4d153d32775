"""An additive model as an nn.Module: all but what its curves are made of."""

from abc import ABC, abstractmethod
from typing import cast, final

import torch
from torch import Tensor, nn

from glassgraph.data.molecules.substructures import MOST_RADIUS
from glassgraph.errors import InputError
from glassgraph.graph.arrays import as_array
from glassgraph.ops.fourier import block_rows
from glassgraph.ops.graph_filter import both_ways
from glassgraph.ops.interpolation import interpolated, knot_weights
from glassgraph.ops.robust_scaling import RobustScaler
from glassgraph.schema import DataInfo
from glassgraph.terms.channels import Channel, all_filtered, channels_of, side_by_side
from glassgraph.terms.inputs import FragmentInputs, LabelInputs, WordInputs
from glassgraph.terms.listing import LABEL_PLACES, Feature, PartName, Terms
from glassgraph.terms.settings import TermSettings

BAND_POINTS = 21
# The name under which checkpoints hold the scaler.
_SCALER_KEY = "taming"


@final
class LinearWeights(nn.Module):
    """The weights of a part that is linear in its F inputs.

    Attributes:
        weight: [F, C].
        deviation: [F, C], their standard deviation over refits.
    """

    deviation: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.register_buffer("deviation", torch.zeros(inputs, outputs))


class AdditiveModule(nn.Module, ABC):
    """An additive model on a graph: `logit = bias + sum_k curve_k(z_k)`, plus any pairs and linear parts.

    Here `z = filter(x - centre) / spread`, and every curve is 0 at z = 0. Each of the `width` columns is filtered by
    every channel (see `channels`), which with the summaries gives D curves. For a whole graph, the sum also runs over
    its nodes.

    Args:
        config: The settings.
        data: Describes the training graph.

    Attributes:
        terms: What it reads, and what that is called.
        taps: The filter's coefficients.
        centre: [D], the value at which z is 0: absence for a flag or a rare count, and otherwise the training mean.
        counted: [width], on a directed graph: the columns of 0 and 1, which are counted over the neighbours.
        theta: The curves' length scale.
        extent: [D, 2], the range of z on the training graph.
        deviation: [D, BAND_POINTS, C], each curve's standard deviation over refits, at `band_grid`.
        average: [D, C], each curve's mean over the training items, which contributions are measured from.
        neutral: [width] bool, the columns in which a blank gives that average, and so contributes nothing.
        fill: [width], the training means, which stand in for a neighbour's blank. These three are None until they
            are measured (see `baseline`), unless `config.blanks` is "neutral".
        knots: [D + 2, K], if the model has any: of each curve, and of the labels one and two steps away.
        heights: [D, K, C], at the knots: straight pieces, which are added to the method's curves.
        pair_tables: For each pair, [points, points, C]: its contribution at its features' knots or categories.
        linear: The weights of the words, the labels and the fragments, for those parts that it has.
        usual_labels: [2, C], the mean of the known labels one and two steps from a training node.
        count_power: A substructure's contribution is its weight times its count to this power.
        environments: [N, radii], the substructures around each atom of the training graph.
    """

    centre: Tensor
    spread: Tensor
    theta: Tensor
    self_loops: Tensor
    extent: Tensor
    deviation: Tensor
    knots: Tensor
    counted: Tensor | None
    average: Tensor | None
    neutral: Tensor | None
    fill: Tensor | None
    usual_labels: Tensor
    count_power: Tensor
    environments: Tensor

    def __init__(self, config: TermSettings, data: DataInfo) -> None:
        super().__init__()
        self.config = config
        self.data = data
        self.terms = Terms(config, data)
        self.width = self.terms.width
        self.add_module(_SCALER_KEY, RobustScaler(self.width) if config.robust else None)
        self._add_curves(len(self.terms.column_of_curve), len(data.outputs))
        self._add_linear_parts(len(self.bias))
        sizes = [[len(one.categories) or config.knots for one in pair.features] for pair in self.terms.pairs]
        self.pair_tables = nn.ParameterList(torch.zeros(*size, len(self.bias)) for size in sizes)

    def _add_curves(self, curves: int, outputs: int) -> None:
        config = self.config
        # On a directed graph the first step is taken in any case, so tap h is that of h + 1 steps.
        taps = 1 if config.filter == "hops" else config.R + 1 - int(self.terms.directed)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.taps = nn.Parameter(torch.full((taps,), 1 / taps, dtype=torch.float64))
        self.register_buffer("centre", torch.zeros(curves, dtype=torch.float64))
        self.register_buffer("counted", torch.zeros(self.width, dtype=torch.bool) if self.terms.directed else None)
        self.register_buffer("spread", torch.ones(curves, dtype=torch.float64))
        self.register_buffer("theta", torch.ones(()))
        self.register_buffer("self_loops", torch.tensor(config.self_loops is not False))
        self.register_buffer("extent", torch.zeros(curves, 2, dtype=torch.float64))
        self.register_buffer("deviation", torch.zeros(curves, BAND_POINTS, outputs))
        if config.knots:
            self.register_buffer("knots", torch.zeros(curves + len(LABEL_PLACES), config.knots, dtype=torch.float64))
            self.heights = nn.Parameter(torch.zeros(curves, config.knots, outputs))
        baseline = {
            "average": torch.zeros(curves, outputs, dtype=torch.float64),
            "neutral": torch.zeros(self.width, dtype=torch.bool),
            "fill": torch.zeros(self.width, dtype=torch.float64),
        }
        for name, buffer in baseline.items():
            self.register_buffer(name, buffer if config.blanks == "neutral" else None)

    def _add_linear_parts(self, outputs: int) -> None:
        self.linear = nn.ModuleDict()
        for part, features in self.terms.of_part.items():
            if part != "curves":
                self.linear[part] = LinearWeights(features[-1].rows.stop, outputs)
        if "labels" in self.linear:
            self.register_buffer("usual_labels", torch.zeros(len(LABEL_PLACES), outputs, dtype=torch.float64))
        if "fragments" in self.linear:
            self.register_buffer("count_power", torch.ones((), dtype=torch.float64))
            self.register_buffer("environments", torch.zeros(self.data.nodes, MOST_RADIUS + 1, dtype=torch.long))

    @abstractmethod
    def smooth_curves(self, z: Tensor, rows: Tensor | range | slice) -> Tensor:
        """Return [n, d, C]: the method's own part of the `curves`."""

    @abstractmethod
    def smooth_total(self, z: Tensor) -> Tensor:
        """Return [N, C]: the sum of all `smooth_curves` at `z` [N, D]. It passes gradients."""

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        membership: Tensor | None = None,
        *,
        missing: Tensor | None = None,
        labels: Tensor | None = None,
        environments: Tensor | None = None,
    ) -> Tensor:
        """Return float64 logits: [N, C], or given `membership` [graphs, C]. Words and labels pass no gradients.

        Args:
            x: [N, features], dense or CSR.
            edge_index: [2, E].
            membership: [N], each node's graph.
            missing: [2, M], the nodes and features whose cells are blank, as in `Graph.missing`.
            labels: [N], for a model with `neighbour_labels`: the training nodes' labels, and -1 or NaN elsewhere.
            environments: For a model of substructures, what `data.molecules.substructures.environments` gives.
        """
        if self.terms.substructures:
            if environments is None or membership is None:
                raise InputError("This model counts substructures, so it needs `environments` and `membership`.")
            counts = self.fragment_inputs(environments, membership).rows(slice(None), float(self.count_power))
            return self.bias + torch.from_numpy(counts @ self.linear_weight("fragments").numpy()).to(x.device)

        links = both_ways(edge_index)
        columns = self.columns(x, links)
        blank = self.blanks(columns, missing)
        z = self.filtered(self.encoded(columns, blank), self.channels(edge_index, links, len(x)), blank)
        logits = pooled(self.read(z, blank), membership) + self.bias
        if "words" in self.linear:
            words = self.word_inputs(x, links).total(self.linear_weight("words").numpy())
            logits = logits + torch.from_numpy(words).to(x.device)
        around = None
        if "labels" in self.linear:
            if labels is None:
                raise InputError("This model reads the neighbours' training labels, so it needs `labels`.")
            inputs = LabelInputs(labels, len(self.bias), links)
            around = torch.from_numpy(inputs.centred(slice(None), self.usual_labels.cpu().numpy()))
            logits = logits + (around.flatten(1) @ self.linear_weight("labels")).to(x.device)
        if self.terms.pairs:
            in_use = torch.ones_like(z, dtype=torch.bool) if blank is None else ~self.unread(blank)
            logits = logits + self.pair_values(*paired_inputs(z, in_use, around)).sum(1)
        return logits

    # From features to curves

    @property
    def scaler(self) -> RobustScaler | None:
        """What draws in the columns' heavy tails, if the model is `robust`."""
        return cast(RobustScaler | None, self._modules[_SCALER_KEY])

    def columns(self, x: Tensor, links: Tensor, degree: Tensor | None = None) -> Tensor:
        """Return [N, width]: the features that have curves, and the degree if it is one.

        Args:
            x: [N, features].
            links: [2, L], the edges in both directions.
            degree: [N], if it is not that in `links`.
        """
        features = self.terms.column_features
        if x.is_sparse_csr:
            x = torch.from_numpy(as_array(x)[:, features].toarray()).to(links.device)
        elif len(features) < x.shape[1]:
            x = x[:, features]
        if not self.terms.with_degree:
            return x
        if degree is None:
            degree = links[1].bincount(minlength=len(x))
        return torch.cat([x, degree[:, None].to(x.dtype)], dim=1)

    def blanks(self, columns: Tensor, missing: Tensor | None) -> Tensor | None:
        """Return [N, width] bool: the cells that are blank and `neutral`. None if there is none."""
        if self.neutral is None or (missing is None and not self.terms.categories):
            return None
        blank = blank_cells(self.terms, columns, missing) & self.neutral
        return blank if blank.any() else None

    def encoded(self, columns: Tensor, blank: Tensor | None = None) -> Tensor:
        """Return the `columns` [N, width] with heavy tails drawn in, and with the training mean where `blank`."""
        if self.scaler:
            columns = self.scaler(columns.double())
        if blank is not None and self.fill is not None:
            columns = torch.where(blank, self.fill, columns)
        return columns

    def channels(self, edge_index: Tensor, links: Tensor, nodes: int, degree: Tensor | None = None) -> list[Channel]:
        """Return the model's channels on a graph. The arguments are those of `channels_of`."""
        averages = self.config.averages
        return channels_of(self.terms.places, edge_index, links, nodes, averages, bool(self.self_loops), degree)

    def filtered(self, columns: Tensor, channels: list[Channel], blank: Tensor | None = None) -> Tensor:
        """Return z, [N, D] float64.

        Args:
            columns: [N, width], encoded.
            channels: The model's.
            blank: [N, width]. Where a node's own cell is blank, the curve that reads it is not used, and z is 0.
        """
        linear = self.terms.linear_channels
        centres = self.centre.split([self.width] * linear + [len(read) for _, _, read in self.config.summarised])
        blocks = list(all_filtered(channels[:linear], columns, centres, self.taps, self.counted))
        for channel, centre, (_, _, read) in zip(
            channels[linear:], centres[linear:], self.config.summarised, strict=True
        ):
            blocks.append(channel.summarised(columns[:, list(read)], centre))
        z = side_by_side(blocks).div_(self.spread)
        return z if blank is None else z.masked_fill(self.unread(blank), 0)

    def unread(self, blank: Tensor) -> Tensor:
        """Return [n, D] bool: the curves that would read a node's own `blank` cell [n, width]."""
        reads_own = blank.new_tensor([place.includes_own for place in self.terms.places])[self.terms.channel_of_curve]
        return blank[:, self.terms.column_of_curve] & reads_own

    def curves(self, z: Tensor, rows: Tensor | range | slice = slice(None)) -> Tensor:
        """Return [n, d, C]: the curves at the positions `rows` [d], or all of them, at `z` [n, d]."""
        curves = self.smooth_curves(z, rows)
        return curves + self._straight_pieces(z, rows) if self.config.knots else curves

    def _straight_pieces(self, z: Tensor, rows: Tensor | range | slice = slice(None)) -> Tensor:
        with_zero = torch.cat([z.new_zeros(1, z.shape[1]), z])
        heights = interpolated(
            with_zero, self.knots[: len(self.heights)][rows].to(z.dtype), self.heights[rows].to(z.dtype)
        )
        return heights[1:] - heights[:1]

    def point_weights(self, z: Tensor, in_use: Tensor, feature: Feature) -> Tensor:
        """Return [n, points]: where nodes lie among a feature's knots or categories. A row sums to 1, or is 0.

        Args:
            z: With `in_use`, what `paired_inputs` gives.
            in_use: Whether each is read.
            feature: One that can be in a pair.
        """
        rows = feature.rows
        axis = self.terms.axis(feature)
        if feature.categories:
            amounts = z[:, rows] * self.spread[rows] + self.centre[rows]
            amounts = amounts.where(amounts > 1e-9, 0)
            weights = amounts / amounts.sum(1, keepdim=True).clamp(min=1e-9)
        else:
            weights = knot_weights(z[:, axis], self.knots[axis])
        return weights * in_use[:, axis, None]

    def pair_values(self, z: Tensor, in_use: Tensor) -> Tensor:
        """Return [n, pairs, C]: the pairs' contributions. The arguments are those of `point_weights`."""
        values = [z.new_zeros(len(z), 0, len(self.bias))]
        paired = {feature.name: feature for pair in self.terms.pairs for feature in pair.features}
        weights = {name: self.point_weights(z, in_use, feature) for name, feature in paired.items()}
        for pair, table in zip(self.terms.pairs, self.pair_tables, strict=True):
            first, second = (weights[feature.name] for feature in pair.features)
            values.append(second[:, None] @ torch.tensordot(first, table.to(z.dtype), 1))
        return torch.cat(values, dim=1)

    def read(self, z: Tensor, blank: Tensor | None = None) -> Tensor:
        """Return [N, C]: the sum of the curves at `z` [N, D]. A `blank` cell gives its curve's average."""
        total = self.smooth_total(z)
        if blank is not None and self.average is not None:
            total = total + self.unread(blank).to(z.dtype) @ self.average.to(z.dtype)
        if self.config.knots:
            # Most curves are pruned to nothing.
            rows = (self.heights.flatten(1).any(1) | self.heights.requires_grad).nonzero()[:, 0]
            blocks = z.split(block_rows(len(rows) * len(self.bias)))
            total = total + torch.cat([self._straight_pieces(block[:, rows], rows).sum(1) for block in blocks])
        return total

    @property
    def counts(self) -> Tensor:
        """[D] bool: the curves that read a count of neighbours, and not a mean."""
        if self.counted is None:
            return torch.zeros_like(self.centre, dtype=torch.bool)
        counts_flags = self.counted.new_tensor([place.counts_flags for place in self.terms.places])
        return self.counted[self.terms.column_of_curve] & counts_flags[self.terms.channel_of_curve]

    def band_grid(self) -> Tensor:
        """Return [D, BAND_POINTS], evenly over `extent`, with one point moved to 0, where every band closes."""
        steps = torch.linspace(0, 1, BAND_POINTS, dtype=torch.float64, device=self.extent.device)
        grid = torch.lerp(self.extent[:, :1], self.extent[:, 1:], steps)
        return grid.scatter(1, grid.abs().argmin(1, keepdim=True), 0)

    # The linear parts

    def weights_of(self, part: PartName) -> LinearWeights:
        return cast(LinearWeights, self.linear[part])

    def linear_weight(self, part: PartName) -> Tensor:
        """Return a linear part's weights [F, C], as float64 on the CPU."""
        return self.weights_of(part).weight.detach().cpu().double()

    def word_inputs(self, x: Tensor, links: Tensor) -> WordInputs:
        return WordInputs(x, self.terms.word_features, links if self.config.R else None)

    def fragment_inputs(self, environments: Tensor, membership: Tensor) -> FragmentInputs:
        return FragmentInputs(environments, [one.key for one in self.terms.substructures], membership)


def blank_cells(terms: Terms, columns: Tensor, missing: Tensor | None) -> Tensor:
    """Return [N, width] bool: the `missing` cells [2, M], and all flags of a category of which none is set."""
    blank = torch.zeros_like(columns, dtype=torch.bool)
    if missing is not None and missing.numel() and terms.column_features:
        nodes, features = missing.to(columns.device)
        with_curves = features.new_tensor(terms.column_features)
        has_curve = torch.isin(features, with_curves)
        blank[nodes[has_curve], torch.searchsorted(with_curves, features[has_curve])] = True
    for flags in terms.categories:
        blank[:, flags.inputs] = ~columns[:, flags.inputs].any(1, keepdim=True)
    return blank


def paired_inputs(z: Tensor, in_use: Tensor, around: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return all that a pair can read of n nodes, and whether each is read.

    Args:
        z: [n, D].
        in_use: [n, D] bool, the curves that are not `unread`.
        around: [n, 2, C], if the model reads labels: what `LabelInputs.centred` gives. The last class is taken.
    """
    if around is None:
        return z, in_use
    labels = around[:, :, -1].to(z)
    return torch.cat([z, labels], dim=1), torch.cat([in_use, torch.ones_like(labels, dtype=torch.bool)], dim=1)


def pooled(terms: Tensor, membership: Tensor | None) -> Tensor:
    """Return the nodes' `terms` [N, ...] as they are, or given `membership` [N] summed for each graph."""
    if membership is None:
        return terms
    return terms.new_zeros(int(membership.max()) + 1, *terms.shape[1:]).index_add(0, membership, terms)
