"""What contributions are measured from: the average training item.

A curve's contribution is its value less its mean over the training items. The intercept is then the average item's
logit, and no prediction changes. Two kinds of feature keep absence as their baseline instead, so that an explanation
names only what is there: the words of a bag of words, and whatever is summed over the nodes of a whole graph.
"""

import torch
from torch import Tensor

from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.ops.fourier import Expansion, block_rows

_MANY_WORDS = 100
_MOST_ROWS = 200_000


def centred_columns(module: GNAMRFF) -> Tensor:
    """Return [width] bool: the columns whose baseline is the average. The module's `centre` must be set."""
    is_word = module.centre[: module.width] == 0
    if not module.data.items_are_nodes:
        return torch.zeros_like(is_word)
    is_word &= ~category_columns(module)
    if module.data.edges and int(is_word.sum()) >= _MANY_WORDS:
        return ~is_word
    return torch.ones_like(is_word)


def category_columns(module: GNAMRFF) -> Tensor:
    """Return [width] bool: the columns that are flags of a category."""
    is_category = torch.zeros(module.width, dtype=torch.bool, device=module.centre.device)
    for flags in module.terms.categories:
        is_category[flags.start : flags.stop] = True
    return is_category


def known_means(values: Tensor, blank: Tensor) -> Tensor:
    """Return [d, ...]: the means of `values` [n, d, ...] over the rows in which a column is not `blank` [n, d]."""
    is_known = (~blank).view(*blank.shape, *[1] * (values.dim() - 2))
    return (values * is_known).sum(0) / is_known.sum(0).clamp(min=1)


def curve_averages(module: GNAMRFF, z: Tensor, blank: Tensor | None, training: Tensor) -> Tensor:
    """Return [D, C]: each curve's mean over the training nodes whose cell is not blank, or 0 if it is not centred.

    Args:
        module: With its weights.
        z: [N, D], which is 0 where a cell is blank.
        blank: [N, width].
        training: The positions of the training nodes.
    """
    weight = module.weight.double()
    averages = weight.new_zeros(len(weight), weight.shape[2])
    curves = centred_columns(module).repeat(len(module.terms.places)).nonzero().squeeze(1)
    if not len(curves) or not len(training):
        return averages

    training = training[:: len(training) // _MOST_ROWS + 1]
    rows = z[training.to(z.device)].to(weight.device)[:, curves]
    weight = weight[curves]
    expansion = Expansion(module.cosines(), rows, weight.abs().sum(0).amax(-1), 1e-9)
    folded = expansion.fold(weight)
    for block in rows.split(block_rows(len(curves))):
        averages[curves] += (expansion.each(block, weight, folded) * (block != 0)[..., None]).sum(0)
    counts = averages.new_full((len(averages),), len(training))
    if blank is not None:
        counts[: module.width] -= blank[training.to(blank.device)].sum(0).to(counts.device)
    return averages / counts.clamp(min=1)[:, None]


def measure_baseline(module: GNAMRFF, encoded: Tensor, z: Tensor, has_blanks: Tensor, training: Tensor) -> None:
    """Give a baseline to a module whose checkpoint holds none, without changing an answer on its training graph.

    It has learned a value for a blank in each column that `has_blanks` [width] there, and keeps that. Any other
    category's blank was never seen, and becomes neutral.

    Args:
        module: On the CPU.
        encoded: [N, width], the training graph's encoded columns.
        z: [N, D], filtered.
        has_blanks: [width] bool.
        training: The positions of the training nodes.
    """
    module.average = curve_averages(module, z, None, training)
    module.neutral = category_columns(module) & centred_columns(module) & ~has_blanks
    module.fill = module.centre.new_zeros(module.width)
    if len(training):
        module.fill[module.neutral] = encoded[:, module.neutral][training].double().mean(0)
