"""Making probabilities as sure as held-out data says that they should be."""

import torch
from torch import Tensor

_FACTORS = [2 ** (step / 8) for step in range(-8, 33)]
# In summed cross-entropy, for the square of a factor's logarithm and for the square of an offset.
_FACTOR_PENALTY = 2
_OFFSET_PENALTY = 0.25


def best_logit_scale(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """Find the factor on some logits that gives them the least cross-entropy.

    A factor far from 1 has a penalty, so that a few labels, all predicted rightly, cannot ask for certainty.

    Args:
        logits: [n, C].
        labels: [n].

    Returns:
        The summed cross-entropy with that penalty, and the factor.
    """
    factors = logits.new_tensor(_FACTORS)
    log_probabilities = (factors[:, None, None] * logits).log_softmax(-1)
    likelihoods = log_probabilities.gather(2, labels.expand(len(factors), -1)[..., None]).sum((1, 2))
    loss, best = (_FACTOR_PENALTY * factors.log().square() - likelihoods).min(0)
    return float(loss), float(factors[best])


def class_weights(labels: Tensor, classes: int, balance: float) -> Tensor:
    """Return [C]: a weight for each class, with a mean of 1 over `labels` [n].

    At a `balance` of 0 all items weigh the same, and at 1 all classes do.
    """
    weights = labels.bincount(minlength=classes).clamp(min=1).float() ** -balance
    return weights / weights[labels].mean()


def unweighting(logits: Tensor, labels: Tensor, weights: Tensor) -> tuple[float, Tensor]:
    """Calibrate logits that were trained with class weights.

    Weights multiply the odds, so the offsets start at minus their logarithm. Moving from there has a penalty.

    Args:
        logits: [..., n, C], of held-out items. The loss is averaged over the leading axes.
        labels: [n].
        weights: [C], those of training.

    Returns:
        The factor and the offsets [C] with which `factor * logits + offsets` is calibrated.
    """
    logits = logits.detach().double().cpu()
    labels = labels.cpu()
    prior = -weights.double().log().cpu()
    # The logarithm of the factor, and then how far each offset moves.
    free = prior.new_zeros(1 + len(prior), requires_grad=True)
    optimiser = torch.optim.LBFGS([free], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        log_probabilities = (free[0].exp() * logits + prior + free[1:]).log_softmax(-1)
        mean = log_probabilities.reshape(-1, *logits.shape[-2:]).mean(0)
        penalty = _FACTOR_PENALTY * free[0].square() + _OFFSET_PENALTY * free[1:].square().sum()
        total = penalty - mean.gather(1, labels[:, None]).sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    offsets = prior + free[1:].detach()
    return float(free[0].detach().exp()), (offsets - offsets.mean()).to(weights)


def calibration_error(chances: Tensor, actual: Tensor, bins: int = 10) -> float:
    """Return the mean gap between `chances` [n] and how often they came true [n], in bins of equal width."""
    bin_of_each = (chances * bins).long().clamp(max=bins - 1)
    gaps = bin_of_each.bincount(chances.double() - actual.double())
    return float(gaps.abs().sum()) / len(chances)
