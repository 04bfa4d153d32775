"""Whether one model is better than another by more than chance explains."""

from torch import Tensor


def is_clearly_lower(losses: Tensor, others: Tensor, margin: float = 0) -> bool:
    """Return whether the mean of `losses` is under that of `others` by more than the difference's standard error.

    Args:
        losses: [n], one model's loss for each held-out item.
        others: [n], another's for the same items.
        margin: The difference must also exceed this.
    """
    gains = others - losses
    return len(gains) > 1 and float(gains.mean()) > max(float(gains.std(correction=0)) / len(gains) ** 0.5, margin)
