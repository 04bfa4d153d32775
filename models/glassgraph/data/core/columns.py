"""What kind of thing a feature column holds."""

from torch import Tensor

MOST_NUMERIC_CLASSES = 50
"""A label with more whole numbers than this is a quantity."""


def absent_at_zero(x: Tensor) -> Tensor:
    """[D] bool: the columns of `x` [N, D] that are flags or rare counts. Their 0 means absence, so it is kept."""
    present = (x != 0).sum(0)
    return (x >= 0).all(0) & ((2 * present <= len(x)) | (x == x.amax(0)).sum(0).eq(present))


def typical_size(x: Tensor) -> Tensor:
    """[D]: the root mean square of each column's values that are not 0."""
    return (x.square().sum(0) / (x != 0).sum(0).clamp(min=1)).sqrt()
