"""What both recipes train on. It holds no test label."""

from typing import final

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from glassgraph.graph import Graph
from glassgraph.graph.columns import absent_at_zero, typical_size
from glassgraph.methods.gnamrff.design import Rows, known_means
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.sampling import sample
from glassgraph.metrics.calibration import class_weights
from glassgraph.terms.baseline import category_columns, centred_columns
from glassgraph.terms.channels import Channel, side_by_side
from glassgraph.terms.inputs import links_of
from glassgraph.terms.module import blank_cells


@final
class Problem:
    """A module and its graph, with all that is measured before any weight is fitted.

    Making it sets the module's scaler, centres and fills.

    Attributes:
        columns: [N, width], encoded.
        blank: [N, width] bool, the cells that are to contribute nothing; or None.
        flags: [D] bool, the curves whose 0 means absence.
        train: The training rows. `val` are the validation rows.
        class_weights: [C].
        lift: [C], that of the `Sample`.
        offset: A numeric target is standardised, and `offset + unit * value` turns it back.
    """

    def __init__(self, module: GNAMRFF, graph: Graph) -> None:
        self.module = module
        self.graph = graph
        self.device = module.weight.device
        self.edge_index = graph.edge_index.to(self.device)
        self.links = links_of(graph).to(self.device)
        training, validation, self.lift = sample(graph, module.config.most_items)

        self.blank: Tensor | None = None
        self._measure_columns(self.rows(training).nodes)
        self.train = self.rows(training)
        self.val = self.rows(validation)
        self._channels: dict[bool, list[Channel]] = {}
        if module.config.filter == "hops" or module.terms.summaries:
            self._centre_each_channel()

        self.offset = 0.0
        self.unit = 1.0
        self.class_weights = self._sizes.new_ones(1)
        labels = graph.y[training]
        if graph.task.has_classes:
            self.class_weights = class_weights(labels.to(self.device), len(graph.classes), module.config.balance)
        else:
            self.offset = float(labels.double().mean())
            self.unit = float(labels.double().std(correction=0)) or 1.0

    def _measure_columns(self, training: Tensor) -> None:
        module = self.module
        graph = self.graph
        columns = module.columns(graph.x if graph.x.is_sparse_csr else graph.x.to(self.device), self.links)
        blank = None
        if module.neutral is not None:
            blank = blank_cells(module.terms, columns, graph.missing)
            blank = blank if blank.any() else None
        if module.scaler:
            measured = training if module.config.cautious else slice(None)
            module.scaler.measure(columns[measured], None if blank is None else blank[measured])
        encoded = module.encoded(columns)

        if module.fill is not None:
            module.fill.copy_(encoded[training].mean(0, dtype=torch.float64))
            if blank is not None:
                module.fill.copy_(known_means(encoded[training].double(), blank[training]))
                # A blank category stays a row of zeros here, so that its flags are still known as flags.
                encoded = torch.where(blank & ~category_columns(module), module.fill, encoded)
        self.flags = self._measure_centres(encoded, training)
        if module.neutral is not None:
            module.neutral.copy_(centred_columns(module))
        self.blank = module.blanks(columns, graph.missing)
        self.columns = encoded if blank is None else module.encoded(columns, self.blank)

        # Words share one scale, so that a rare one is not blown up. Readable columns each have their own.
        self._sizes = torch.ones_like(self.flags, dtype=torch.float32)
        if module.config.averages:
            sizes = typical_size(self.columns).float()[module.terms.column_of_curve]
            self._sizes = sizes.where(self.flags, 1)

    def _measure_centres(self, columns: Tensor, training: Tensor) -> Tensor:
        """Set the module's `centre` and `counted` from its encoded `columns` [N, width], and return the `flags`."""
        module = self.module
        is_constant = (columns == columns[:1]).all(0)
        is_flag = absent_at_zero(columns) & ~is_constant
        if module.counted is not None:
            # Beside 0 and 1 there may be one more value: the stand-in for a missing cell.
            others = columns.where((columns != 0) & (columns != 1), 0)
            has_one_more_at_most = ((others == 0) | (others == others.amax(0))).all(0)
            module.counted.copy_(is_flag & (columns.amax(0) == 1) & has_one_more_at_most)
        flags = is_flag[module.terms.column_of_curve]
        if module.config.filter == "hops":
            # The share of a flag some steps away is hardly ever 0, and is read like any other number.
            flags[module.width :] &= module.counts[module.width :]
        summaries = slice(module.terms.linear_channels * module.width, None)
        flags[summaries] = False
        means = columns[training].double().mean(0).where(~is_constant, columns[0])
        module.centre.copy_(means[module.terms.column_of_curve].where(~flags, 0))
        return flags

    def _centre_each_channel(self) -> None:
        """A node's neighbours are not typical nodes: they have more neighbours, for one."""
        module = self.module
        z = module.filtered(self.columns, self.channels())[self.train.nodes]
        is_moved = (z.abs().amax(0) > 0) & ~self.flags
        if module.config.filter != "hops":
            is_moved[: module.terms.linear_channels * module.width] = False
        # A node without neighbours has a z of 0, and says nothing of the centre.
        has_value = torch.ones_like(z, dtype=torch.bool)
        for feature in module.terms.summaries:
            has_value[:, feature.row] = z[:, feature.row] != 0
        module.centre += (z.sum(0) / has_value.sum(0)).where(is_moved, 0)

    def filtered(self) -> Tensor:
        """Return z [N, D] under the module's present settings, and note its range in the module."""
        z = self.module.filtered(self.columns, self.channels(), self.blank)
        self.module.extent.copy_(torch.stack([z.amin(0).clamp(max=0), z.amax(0).clamp(min=0)], dim=1))
        return z

    def scaled(self) -> Tensor:
        """Set the module's spreads, which are 1 until then, and return what `filtered` gives under them."""
        z = self.filtered()
        self.module.spread.copy_(self.spread(z[self.train.nodes]))
        self.module.extent /= self.module.spread[:, None]
        return z / self.module.spread

    def rows(self, items: Tensor) -> Rows:
        return Rows.of(self.graph, items, self.device, self.blank)

    def channels(self) -> list[Channel]:
        self_loops = bool(self.module.self_loops)
        if self_loops not in self._channels:
            self._channels[self_loops] = self.module.channels(self.edge_index, self.links, len(self.columns))
        return self._channels[self_loops]

    def targets(self, rows: Rows) -> Tensor:
        """Return [items, C]: the classes as flags, or the standardised target."""
        y = self.graph.y[rows.items].to(self.device)
        if self.graph.task.has_classes:
            return one_hot(y, len(self.graph.classes)).float()
        return ((y.double() - self.offset) / self.unit).float()[:, None]

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return [items, ...] for `logits` [items, ..., C]: the cross-entropy, or half the squared error."""
        between = [1] * (logits.dim() - 2)
        targets = targets.view(len(targets), *between, targets.shape[1]).expand_as(logits)
        if self.graph.task.has_classes:
            return cross_entropy(logits.movedim(-1, 1), targets.movedim(-1, 1), reduction="none")
        return (logits - targets).square().sum(-1) / 2

    def by_tap(self, nodes: Tensor) -> Tensor:
        """Return [nodes, D, taps] float32: the centred columns after each step. Times the taps, it is their filter."""
        module = self.module
        channels = self.channels()
        blocks = []
        for channel, centre in zip(channels, module.centre.view(len(channels), -1), strict=True):
            steps = channel.by_tap(self.columns - centre, module.taps, module.counted)
            blocks.append(torch.stack([step[nodes].float() for step in steps], dim=-1))
        if self.blank is not None:
            blocks[0][self.blank[nodes]] = 0
        return side_by_side(blocks)

    def spread(self, filtered: Tensor) -> Tensor:
        """Return [D]: what brings `filtered` [nodes, D] to about 1, so that one theta suits every column."""
        mean_squares = filtered.square().mean(0)
        if self.train.blank is not None:
            known_share = (~self.train.blank).to(filtered.dtype).mean(0)
            mean_squares[: self.module.width] /= known_share.clamp(min=1e-6)

        shares = filtered[:, self.flags] / self._sizes[self.flags]
        if self.module.terms.directed:
            # A flag among a node's many neighbours is a small share, and needs a finer scale than the node's own.
            typical_share = shares.square().sum(0) / shares.abs().sum(0).clamp(min=1e-30)
        else:
            typical_share = shares.square().sum() / shares.abs().sum().clamp(min=1e-30)
        spread = mean_squares.sqrt()
        spread[self.flags] = (typical_share * self._sizes[self.flags]).to(spread.dtype)
        # The mean over all of a constant column's neighbours differs from that constant by rounding alone.
        return spread.where(spread > 1e-12 * self.module.centre.abs(), 1)
