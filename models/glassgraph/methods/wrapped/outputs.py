"""What a model's outputs mean."""

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.methods.wrapped.config import Call, Output

# Above this, a probability in float32 cannot be told from 1.
_LEAST_PROBABILITY = 1e-7
# Sums in float32 differ by this share of the largest output when they are taken in another order.
_TOLERANCE = 2e-5


def scale_of(outputs: Tensor) -> float:
    """Return the size of the largest finite output."""
    return float(outputs.nan_to_num(0, 0, 0).abs().max())


def are_close(found: Tensor, expected: Tensor, scale: float | None = None) -> bool:
    """Return whether two outputs differ by rounding alone. `scale` is the size of the model's largest output."""
    within = _TOLERANCE * (scale_of(expected) if scale is None else scale)
    return found.shape == expected.shape and torch.allclose(found, expected, rtol=0, atol=within)


def meaning_of(outputs: Tensor, y: Tensor | None, are_shares: bool, given: Output | None, call: Call) -> Output:
    """Tell what a model's outputs mean, and ask if they could mean two things.

    Args:
        outputs: [i, C].
        y: The labels that it is scored on, if there are any: [n], or [n, C] if an item has several.
        are_shares: Whether the model cannot give anything outside 0 to 1.
        given: What the user said that they mean.
        call: How it was called.
    """
    if outputs.shape[1] == 1:
        return given or _meaning_of_one(y, are_shares)
    sum_to_one = torch.allclose(outputs.sum(1), outputs.new_ones(1), atol=1e-2) and bool((outputs >= 0).all())
    cause = None
    if y is not None and y.dim() > 1:
        cause = "The data has several labels for each item"
    elif given == "numbers":
        cause = f"The model gives {outputs.shape[1]} numbers each"
    elif not sum_to_one and (given == "probabilities" or (are_shares and not given)):
        cause = 'The outputs lie in 0 to 1 and do not sum to 1 (if they are logits all the same, give output="logits")'
    if cause:
        raise InputError(
            f"{cause}, so each column is a target of its own. Choose one of 0 to {outputs.shape[1] - 1} to explain: "
            f"{call.changed(column=0)}"
        )
    if given:
        return given
    if sum_to_one:
        return "probabilities"
    return "log_probabilities" if torch.allclose(outputs.logsumexp(1), outputs.new_zeros(1), atol=1e-3) else "logits"


def _meaning_of_one(y: Tensor | None, are_shares: bool) -> Output:
    labels = [] if y is None else y[~y.isnan()].unique().tolist()
    if labels and set(labels) <= {-1, 0, 1}:
        return "probabilities" if are_shares else "logits"
    # Such as 1 and 2, or two classes and a third for "unknown".
    may_be_classes = len(labels) <= 3 and set(labels) <= {-1, 0, 1, 2}
    if may_be_classes or (are_shares and max(labels) > 1):
        raise InputError(
            f"The model gives one number each, and the labels ({str(labels[:5])[1:-1] or 'none'}) do not tell what "
            'that is. Give output="numbers", or for two classes output="logits" or output="probabilities".'
        )
    return "numbers"


def as_logits(outputs: Tensor, meaning: Output) -> Tensor:
    """Turn `outputs` [K, C] into logits. A single column is the second of two classes, unless it is a number."""
    outputs = outputs.float()
    if meaning == "numbers":
        return outputs
    if outputs.shape[1] > 1:
        if meaning == "probabilities":
            return outputs.clamp(min=torch.finfo().tiny).log()
        return outputs
    if meaning == "log_probabilities":
        outputs = outputs.exp()
    if meaning != "logits":
        outputs = outputs.logit(eps=_LEAST_PROBABILITY)
    return torch.cat([torch.zeros_like(outputs), outputs], dim=1)
