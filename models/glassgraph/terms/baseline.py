"""What contributions are measured from: the average training item.

A curve's contribution is its value less its mean over the training items. The intercept is then the average item's
logit, and no prediction changes. Two kinds of feature keep absence as their baseline instead, so that an explanation
names only what is there: the words of a bag of words, and whatever is summed over the nodes of a whole graph.
"""

import torch
from torch import Tensor

from glassgraph.ops.fourier import block_rows
from glassgraph.terms.filtered import FilteredColumns
from glassgraph.terms.module import AdditiveModule

_MANY_WORDS = 100
_MOST_ROWS = 200_000


def centred_columns(module: AdditiveModule) -> Tensor:
    """Return [width] bool: the columns whose baseline is the average. The module's `centre` must be set."""
    is_word = module.centre[: module.width] == 0
    if not module.data.items_are_nodes:
        return torch.zeros_like(is_word)
    is_word &= ~category_columns(module)
    if module.data.edges and int(is_word.sum()) >= _MANY_WORDS:
        return ~is_word
    return torch.ones_like(is_word)


def category_columns(module: AdditiveModule) -> Tensor:
    """Return [width] bool: the columns that are flags of a category."""
    is_category = torch.zeros(module.width, dtype=torch.bool, device=module.centre.device)
    for flags in module.terms.categories:
        is_category[flags.inputs] = True
    return is_category


def curve_averages(module: AdditiveModule, z: Tensor, blank: Tensor | None, training: Tensor) -> Tensor:
    """Return [D, C]: each curve's mean over the training nodes whose cell is not blank, or 0 if it is not centred.

    Args:
        module: With its weights.
        z: [N, D], which is 0 where a cell is blank.
        blank: [N, width].
        training: The positions of the training nodes.
    """
    averages = module.centre.new_zeros(len(module.centre), len(module.bias))
    curves = centred_columns(module)[module.terms.column_of_curve].nonzero().squeeze(1)
    training = training[:: len(training) // _MOST_ROWS + 1]
    for block in training.to(z.device).split(16 * block_rows(len(curves))):
        averages[curves] += module.curves(z[block].to(curves.device)[:, curves], curves).sum(0)
    counts = averages.new_full((len(averages),), len(training))
    if blank is not None:
        counts -= module.unread(blank[training.to(blank.device)]).sum(0).to(counts.device)
    return averages / counts.clamp(min=1)[:, None]


def measure_baseline(filtered: FilteredColumns) -> None:
    """Give a baseline to a module whose blanks are `learned`, without changing an answer on its training graph.

    It has learned a value for a blank in each column that has some there, and keeps that. Any other category's blank
    was never seen, and becomes neutral.

    Args:
        filtered: The training graph's columns. Their module must be on the CPU by now.
    """
    module = filtered.module
    training = filtered.graph.rows("train")
    module.average = curve_averages(module, filtered.z, None, training)
    module.neutral = category_columns(module) & centred_columns(module) & ~filtered.is_missing.any(0)
    module.fill = module.centre.new_zeros(module.width)
    module.fill[module.neutral] = filtered.encoded[:, module.neutral][training].double().mean(0).nan_to_num(0)
