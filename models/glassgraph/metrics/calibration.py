"""Making probabilities as sure as held-out data says that they should be."""

from torch import Tensor


def best_gain(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """The summed cross-entropy of `logits` [n, C] under the best factor on them, and that factor.

    A factor far from 1 has a price, so that a few labels, all predicted rightly, cannot ask for certainty.
    """
    gains = logits.new_tensor([2 ** (step / 8) for step in range(-8, 33)])
    chances = (gains[:, None, None] * logits).log_softmax(-1).gather(2, labels.expand(len(gains), -1)[..., None])
    loss, best = (2 * gains.log().square() - chances.sum((1, 2))).min(0)
    return float(loss), float(gains[best])
