"""What kind of thing a feature column holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

MOST_NUMERIC_CLASSES = 50
"""A label with more whole numbers than this is a quantity."""


def absent_at_zero(x: Tensor) -> Tensor:
    """Find the columns that are flags or rare counts. Their 0 means absence, so scaling must keep it at 0.

    Args:
        x: [N, D], dense.

    Returns:
        [D] bool.
    """
    present = (x != 0).sum(0)
    is_rare = 2 * present <= len(x)
    is_flag = (x == x.amax(0)).sum(0) == present
    return (x >= 0).all(0) & (is_rare | is_flag)


def typical_size(x: Tensor) -> Tensor:
    """Return [D]: in each column of `x` [N, D], the root mean square of the values that are not 0."""
    present = (x != 0).sum(0)
    return (x.square().sum(0) / present.clamp(min=1)).sqrt()
