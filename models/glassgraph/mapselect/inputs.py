"""What the selector and the classifier read: scaled features, and degrees where structure is the evidence."""

from typing import final

import torch
from torch import Tensor, nn

from glassgraph.data.core.columns import absent_at_zero, typical_size
from glassgraph.errors import InputError
from glassgraph.mapselect.links import Links
from glassgraph.ops.taming import Taming

_DEGREE_STEPS = (1, 2, 3, 4, 5, 6, 8, 12, 16, 32)


@final
class Inputs(nn.Module):
    """Fixed scalings, measured once on the training graph. Both encodings are affine in the tamed features."""

    centre: Tensor
    scale: Tensor
    degree_centre: Tensor
    degree_scale: Tensor
    edge_centre: Tensor
    edge_scale: Tensor

    def __init__(
        self, features: int, degrees: int, robust: bool = False, edge_columns: int = 0, two_way: bool = False
    ) -> None:
        """`degrees` is 0 without the structural encoding, 2 for a directed graph and 1 otherwise."""
        super().__init__()
        self.selector_size = features + degrees
        self.classifier_size = features + degrees * (1 + len(_DEGREE_STEPS))
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("degree_centre", torch.zeros(degrees))
        self.register_buffer("degree_scale", torch.ones(degrees))
        self.taming = Taming(features) if robust else None
        self.edge_columns, self.two_way = edge_columns, two_way
        self.link_size = 2 * (1 + edge_columns) if two_way else edge_columns
        if edge_columns:
            self.edge_taming = Taming(edge_columns)
            self.register_buffer("edge_centre", torch.zeros(edge_columns))
            self.register_buffer("edge_scale", torch.ones(edge_columns))

    def measure(self, x: Tensor, degree: Tensor, training: Tensor, edge_x: Tensor | None = None) -> None:
        """From features [N, D], degrees [N, 1 or 2], the positions of the training nodes and edge columns [E, K]."""
        if edge_x is not None:
            self.edge_taming.measure(edge_x)
            deviation, mean = torch.std_mean(self.edge_taming(edge_x), dim=0, correction=0)
            self.edge_centre.copy_(mean)
            self.edge_scale.copy_(deviation.reciprocal().where(deviation > 1e-6 * mean.abs(), 0))
        if self.taming and x.is_sparse_csr:
            raise InputError("Large sparse features cannot be tamed. Set robust=false.")
        if self.taming:
            self.taming.measure(x)
            x = self.taming(x)
        (self._measure_sparse if x.is_sparse_csr else self._measure_dense)(x, training)
        if len(self.degree_centre):
            deviation, mean = torch.std_mean(degree.float().log1p(), dim=0, correction=0)
            self.degree_centre.copy_(mean)
            self.degree_scale.copy_(deviation.reciprocal().where(deviation > 1e-6, 0))

    def _measure_dense(self, x: Tensor, training: Tensor) -> None:
        # Columns of counts and flags keep their zeros, which also keeps a bag of words sparse.
        flags, typical = absent_at_zero(x), typical_size(x)
        per_row = ((x != 0).sum(0)[flags].sum() / len(x)).clamp(min=1)
        deviation = x[training].std(0, correction=0) if x.shape[1] else typical
        spread = torch.where(flags, typical * per_row.sqrt(), deviation)
        varies = (x != x[:1]).any(0) & (spread > 0)
        self.centre.copy_(x[training].mean(0).where(~flags, 0))
        self.scale.copy_(spread.reciprocal().where(varies, 0))

    def _measure_sparse(self, x: Tensor, training: Tensor) -> None:
        """As for flags."""
        columns, values = x.col_indices(), x.values()
        squares = columns.bincount(values.square(), x.shape[1]) / columns.bincount(minlength=x.shape[1]).clamp(min=1)
        self.scale.copy_((squares * max(len(values) / len(x), 1)).rsqrt().where(squares > 0, 0))

    def _beside(self, x: Tensor, more: Tensor) -> Tensor:
        return torch.cat([x, more.to_sparse() if x.is_sparse else more], dim=1)

    def for_selector(self, x: Tensor, degree: Tensor) -> Tensor:
        """[N, selector_size], in the dtype of `x`: the features, then the standardised log degree."""
        scaled = x * self.scale if x.is_sparse else ((self.taming(x) if self.taming else x) - self.centre) * self.scale
        if not len(self.degree_centre):
            return scaled
        return self._beside(scaled, (degree.to(x.dtype).log1p() - self.degree_centre) * self.degree_scale)

    def for_classifier(self, x: Tensor, degree: Tensor) -> Tensor:
        """[N, classifier_size]: the selector's inputs, then whether the degree passes each of a few steps."""
        shared = self.for_selector(x, degree)
        if not len(self.degree_centre):
            return shared
        steps = degree.unsqueeze(-1) > degree.new_tensor(_DEGREE_STEPS)
        return self._beside(shared, steps.flatten(1).to(x.dtype))

    def for_links(self, links: Links, edge_x: Tensor | None) -> Tensor | None:
        """[L, link_size]. With two ways, each half begins with whether there is an edge that way."""
        if not self.link_size:
            return None
        columns = self.centre.new_zeros(len(links.ways(links.edge_index[0])[0]), self.edge_columns)
        if edge_x is not None and self.edge_columns:
            columns = (self.edge_taming(edge_x) - self.edge_centre) * self.edge_scale
        if self.two_way:
            columns = torch.cat([columns.new_ones(len(columns), 1), columns], dim=1)
        return torch.cat(links.spread(columns), dim=1)
