"""The curve of one column, ready to draw."""

import numpy as np
import torch
from torch import Tensor

from glassgraph.schema import Density
from glassgraph.terms.channels import MIXED, OWN
from glassgraph.terms.filtered import FilteredColumns
from glassgraph.terms.inputs import Floats
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.part import POINTS, Shape, banded, density_around

_BINS = 40
_MOST_ROWS = 20_000


def contribution_at(module: AdditiveModule, feature: Feature, z: Tensor) -> Tensor:
    """Return [n, C]: a feature's contribution where its curves read `z` [n, len(feature.rows)]."""
    assert module.average is not None
    return (module.curves(z, feature.rows) - module.average[feature.rows]).sum(1)


def reads_own_alone(module: AdditiveModule, feature: Feature) -> bool:
    """Return whether a feature reads nothing but a node's own value, as a mixed one does if training chose so."""
    if feature.place == MIXED:
        return module.config.averages and not any(module.taps.tolist()[1:])
    return feature.place == OWN


def category_amounts(filtered: FilteredColumns, nodes: Tensor | slice, feature: Feature) -> Tensor:
    """Return [n, categories]: the share or the count of each category in what a feature reads."""
    return filtered.shown(filtered.z[nodes][:, feature.rows], feature.rows)


def leading_category(filtered: FilteredColumns, nodes: Tensor | slice, feature: Feature) -> Tensor:
    """Return [n]: the position of the category that has the largest share in what a feature reads."""
    return category_amounts(filtered, nodes, feature).argmax(1)


def number_shape(filtered: FilteredColumns, feature: Feature) -> Shape:
    """Return the curve of a feature that has one feature, over the values that it takes in the graph."""
    module = filtered.module
    curve = feature.row
    z = filtered.z[_nodes_with_values(filtered, feature), curve]
    values = filtered.shown(z, curve).numpy()
    knee = 0.0
    pivot = 0.0
    if module.scaler and module.config.averages and filtered.is_scaled[curve]:
        knee = float(module.scaler.knee[feature.inputs.start])
        pivot = float(module.scaler.pivot[feature.inputs.start])

    grid = torch.linspace(float(z.min()), float(z.max()), POINTS, dtype=z.dtype, device="cpu")
    x = filtered.shown(grid, curve).numpy()
    is_whole = module.config.averages and bool((values == values.round()).all())
    # Above 2^24 every float32 is whole, whatever was measured.
    is_whole = is_whole and np.abs(values).max() < 2**24
    if is_whole and len(np.unique(x.round())) < POINTS:
        x = np.unique(x.round())
        density = density_around(x, values)
    else:
        counts, edges = np.histogram(z.numpy(), _BINS)
        edges = filtered.shown(torch.from_numpy(edges), curve).numpy()
        if is_whole:
            x = x.round()
            edges = np.unique(np.concatenate([[x[0] - 0.5], np.floor(edges[1:]) + 0.5]))
            counts = np.histogram(values, edges)[0]
        density = Density(edges=edges.tolist(), counts=counts.tolist())
    if is_whole:
        grid = filtered.unshown(torch.from_numpy(x), curve)

    contributions = contribution_at(module, feature, grid[:, None]).numpy()
    return Shape(
        axis=_axis_title(filtered, feature),
        x=x.tolist(),
        curves=banded(filtered.graph, contributions, _deviations(module, curve, grid.numpy())),
        density=density,
        kind="whole" if is_whole else "continuous",
        baseline=float(filtered.shown(z.new_zeros(()), curve)),
        knee=knee or None,
        pivot=pivot,
    )


def category_shape(filtered: FilteredColumns, feature: Feature) -> Shape:
    """Return a contribution for each value of a category.

    That is exact for a node's own category. Around a node the categories are mixed, so each is shown with the mean
    contribution of the nodes around which it leads, and with a band of two standard deviations over those nodes.
    """
    module = filtered.module
    curves = slice(feature.row, feature.rows.stop)
    nodes = _nodes_with_values(filtered, feature)
    leading = leading_category(filtered, nodes, feature)
    positions = np.arange(len(feature.rows), dtype=np.float64)
    if reads_own_alone(module, feature):
        axis = feature.name
        flags = torch.eye(len(feature.rows), dtype=torch.float64, device="cpu")
        z = (flags - module.centre[curves]) / module.spread[curves]
        values = contribution_at(module, feature, z).numpy()
        variances = [_deviations(module, curve, z[:, k].numpy()) ** 2 for k, curve in enumerate(feature.rows)]
        deviations = np.sqrt(np.sum(variances, axis=0))
    else:
        axis = f"{feature.name}: the commonest value (the mean contribution of such nodes)"
        step = len(nodes) // _MOST_ROWS + 1
        added = contribution_at(module, feature, filtered.z[nodes[::step], curves])
        values = np.zeros((len(positions), added.shape[1]))
        deviations = np.zeros_like(values)
        for category in leading[::step].unique().tolist():
            members = added[leading[::step] == category]
            values[category] = members.mean(0).numpy()
            deviations[category] = members.std(0, correction=0).numpy()
    return Shape(
        axis=axis,
        x=positions.tolist(),
        curves=banded(filtered.graph, values, deviations),
        density=density_around(positions, leading.double().numpy()),
        kind="category",
        categories=feature.categories,
    )


def _nodes_with_values(filtered: FilteredColumns, feature: Feature) -> Tensor:
    """Return the nodes at which a feature reads a value of the data, and not a blank or the lack of any neighbour."""
    column = feature.inputs.start
    has_value = torch.ones(len(filtered.z), dtype=torch.bool, device="cpu")
    if feature.place.includes_own and filtered.blank is not None:
        has_value = ~filtered.blank[:, column]
    if reads_own_alone(filtered.module, feature):
        has_value = ~filtered.is_missing[:, column]
    if not has_value.any():
        has_value = ~has_value
    return has_value.nonzero().squeeze(1)


def _deviations(module: AdditiveModule, curve: int, z: Floats) -> Floats:
    """Return [points, C]: a curve's standard deviation over the refits."""
    knots = module.band_grid()[curve].numpy()
    return np.stack([np.interp(z, knots, deviation) for deviation in module.deviation[curve].T.numpy()], axis=1)


def _axis_title(filtered: FilteredColumns, feature: Feature) -> str:
    if not filtered.module.config.averages:
        title = f"{feature.name}, filtered: unitless"
    elif feature.place.summary == "clustering":
        title = "clustering: the share of its neighbours' pairs that are linked"
    elif reads_own_alone(filtered.module, feature) or feature.place.summary:
        title = feature.name
    elif filtered.counts[feature.row] and filtered.module.taps[1:].any():
        title = f"{feature.name}: a weighted count of such neighbours and of those beyond"
    elif filtered.counts[feature.row]:
        title = f"{feature.name}: a count of such neighbours"
    elif feature.place == MIXED:
        title = f"{feature.name}, filtered: a weighted mean around the node"
    else:
        title = f"{feature.name}: their mean"
    if filtered.is_logarithmic(feature):
        title += " (logarithmic)"
    return title
