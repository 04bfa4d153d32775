"""Making probabilities as sure as held-out data says that they should be."""

import torch
from torch import Tensor


def best_gain(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """The summed cross-entropy of `logits` [n, C] under the best factor on them, and that factor.

    A factor far from 1 has a price, so that a few labels, all predicted rightly, cannot ask for certainty.
    """
    gains = logits.new_tensor([2 ** (step / 8) for step in range(-8, 33)])
    chances = (gains[:, None, None] * logits).log_softmax(-1).gather(2, labels.expand(len(gains), -1)[..., None])
    loss, best = (2 * gains.log().square() - chances.sum((1, 2))).min(0)
    return float(loss), float(gains[best])


def class_weights(labels: Tensor, classes: int, balance: float) -> Tensor:
    """[C], with a mean of 1 over `labels` [n]. At `balance` 0 all are equal, and at 1 each class weighs the same."""
    weights = labels.bincount(minlength=classes).clamp(min=1).float() ** -balance
    return weights / weights[labels].mean()


def unweighting(logits: Tensor, labels: Tensor, weights: Tensor) -> tuple[float, Tensor]:
    """The factor and the offsets [C] that calibrate `logits` [..., n, C], which were trained with class `weights`.

    Weights multiply the odds, so the offsets start at minus their logarithm. Moving from there has a price.
    """
    logits, labels, prior = logits.detach().double().cpu(), labels.cpu(), -weights.double().log().cpu()
    free = prior.new_zeros(1 + len(prior), requires_grad=True)
    optimiser = torch.optim.LBFGS([free], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        chances = (free[0].exp() * logits + prior + free[1:]).log_softmax(-1)
        mean = chances.reshape(-1, *logits.shape[-2:]).mean(0)
        total = 2 * free[0].square() + free[1:].square().sum() / 4 - mean.gather(1, labels[:, None]).sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    offsets = prior + free[1:].detach()
    return float(free[0].detach().exp()), (offsets - offsets.mean()).to(weights)


def calibration_error(chances: Tensor, actual: Tensor, bins: int = 10) -> float:
    """The mean gap between `chances` [n] and how often they came true, in bins of equal width."""
    gaps = (chances * bins).long().clamp(max=bins - 1).bincount(chances.double() - actual.double())
    return float(gaps.abs().sum()) / len(chances)
