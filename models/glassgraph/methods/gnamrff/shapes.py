"""The curve of one column, ready to draw."""

import numpy as np
import torch
from torch import Tensor

from glassgraph.methods.gnamrff.channels import MIXED
from glassgraph.methods.gnamrff.filtered import FilteredColumns
from glassgraph.methods.gnamrff.inputs import Floats
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.part import Shape, banded, density_around
from glassgraph.methods.gnamrff.terms import Term
from glassgraph.ops.fourier import block_rows
from glassgraph.schema import Density

_POINTS = 201
_BINS = 40
_MOST_ROWS = 20_000


def term_values(module: GNAMRFF, average: Tensor, term: Term, z: Tensor) -> Tensor:
    """Return [n, C]: a term's contribution where its curves read `z` [n, len(term.rows)]."""
    curves = slice(term.rows.start, term.rows.stop)
    weight = module.weight[curves].double().flatten(0, 1)
    blocks = [module.cosines().features(block).flatten(1) @ weight for block in z.split(block_rows(z.shape[1]))]
    return torch.cat(blocks) - average[curves].sum(0)


def reads_own_alone(module: GNAMRFF, term: Term) -> bool:
    """Return whether a term reads nothing but a node's own value, as a mixed one does if training chose so."""
    if term.place == MIXED:
        return module.config.averages and not module.taps[1:].any()
    return term.place.includes_own


def category_amounts(filtered: FilteredColumns, nodes: Tensor | slice, term: Term) -> Tensor:
    """Return [n, categories]: the share or the count of each category in what a term reads."""
    curves = filtered.graph.edge_index.new_tensor(term.rows)
    return filtered.shown(filtered.z[nodes][:, curves], curves)


def leading_category(filtered: FilteredColumns, nodes: Tensor | slice, term: Term) -> Tensor:
    """Return [n]: the position of the category that has the largest share in what a term reads."""
    return category_amounts(filtered, nodes, term).argmax(1)


def number_shape(filtered: FilteredColumns, average: Tensor, term: Term) -> Shape:
    """Return the curve of a term that has one feature, over the values that it takes in the graph."""
    module = filtered.module
    curve = term.rows.start
    z = filtered.z[_nodes_with_values(filtered, term), curve]
    values = filtered.shown(z, curve).numpy()
    knee = 0.0
    pivot = 0.0
    if module.scaler and module.config.averages:
        knee = float(module.scaler.knee[curve % module.width])
        pivot = float(module.scaler.pivot[curve % module.width])

    grid = torch.linspace(float(z.min()), float(z.max()), _POINTS, dtype=z.dtype, device="cpu")
    x = filtered.shown(grid, curve).numpy()
    is_whole = module.config.averages and bool((values == values.round()).all())
    # Above 2^24 every float32 is whole, whatever was measured.
    is_whole = is_whole and np.abs(values).max() < 2**24
    if is_whole and len(np.unique(x.round())) < _POINTS:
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

    contributions = term_values(module, average, term, grid[:, None]).numpy()
    return Shape(
        axis=_axis_title(filtered, term, logarithmic=bool(knee)),
        x=x.tolist(),
        curves=banded(filtered.graph, contributions, _deviations(module, curve, grid.numpy())),
        density=density,
        kind="whole" if is_whole else "continuous",
        baseline=float(filtered.shown(z.new_zeros(()), curve)),
        knee=knee or None,
        pivot=pivot,
    )


def category_shape(filtered: FilteredColumns, average: Tensor, term: Term) -> Shape:
    """Return a contribution for each value of a category.

    That is exact for a node's own category. Around a node the categories are mixed, so each is shown with the mean
    contribution of the nodes around which it leads, and with a band of two standard deviations over those nodes.
    """
    module = filtered.module
    curves = slice(term.rows.start, term.rows.stop)
    nodes = _nodes_with_values(filtered, term)
    leading = leading_category(filtered, nodes, term)
    positions = np.arange(len(term.rows), dtype=np.float64)
    if reads_own_alone(module, term):
        axis = term.name
        flags = torch.eye(len(term.rows), dtype=torch.float64, device="cpu")
        z = (flags - module.centre[curves]) / module.spread[curves]
        values = term_values(module, average, term, z).numpy()
        variances = [_deviations(module, curve, z[:, k].numpy()) ** 2 for k, curve in enumerate(term.rows)]
        deviations = np.sqrt(np.sum(variances, axis=0))
    else:
        axis = f"{term.name}: the commonest value (the mean contribution of such nodes)"
        step = len(nodes) // _MOST_ROWS + 1
        added = term_values(module, average, term, filtered.z[nodes[::step], curves])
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
        categories=term.categories,
    )


def _nodes_with_values(filtered: FilteredColumns, term: Term) -> Tensor:
    """Return the nodes at which a term reads a value of the data, and not a blank or the lack of any neighbour."""
    channel, column = divmod(term.rows.start, filtered.module.width)
    first = filtered.channels[channel].first
    has_value = torch.ones(len(filtered.z), dtype=torch.bool, device="cpu")
    if first is None and filtered.blank is not None:
        has_value = ~filtered.blank[:, column]
    if reads_own_alone(filtered.module, term):
        has_value = ~filtered.is_missing[:, column]
    if not has_value.any():
        has_value = ~has_value
    return has_value.nonzero().squeeze(1)


def _deviations(module: GNAMRFF, curve: int, z: Floats) -> Floats:
    """Return [points, C]: a curve's standard deviation over the refits."""
    knots = module.band_grid()[curve].numpy()
    return np.stack([np.interp(z, knots, deviation) for deviation in module.deviation[curve].T.numpy()], axis=1)


def _axis_title(filtered: FilteredColumns, term: Term, logarithmic: bool) -> str:
    if not filtered.module.config.averages:
        title = f"{term.name}, filtered: unitless"
    elif reads_own_alone(filtered.module, term):
        title = term.name
    elif filtered.counts[term.rows.start] and filtered.module.taps[1:].any():
        title = f"{term.name}: a weighted count of such neighbours and of those beyond"
    elif filtered.counts[term.rows.start]:
        title = f"{term.name}: a count of such neighbours"
    elif term.place == MIXED:
        title = f"{term.name}, filtered: a weighted mean around the node"
    else:
        title = f"{term.name}: their mean"
    if logarithmic:
        title += " (logarithmic)"
    return title
