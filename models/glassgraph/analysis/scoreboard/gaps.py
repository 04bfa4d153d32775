"""How far the gap between two models' test scores could be chance: a bootstrap over the test items."""

from typing import NamedTuple

import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.decision import Rule
from glassgraph.metrics.performance import performance
from glassgraph.schema import BaselineScores

_DRAWS = 400
# More test items than this are sampled, and the interval is narrowed by the root of their share.
_MOST_ITEMS = 5000


class Entrant(NamedTuple):
    """A model on the scoreboard, with its `logits` [t, C] for the test items and the `rule` by which it decides."""

    scores: BaselineScores
    logits: Tensor
    rule: Rule


def entrant(name: str, test_logits: Tensor, rule: Rule, graph: Graph) -> Entrant:
    """Score a model's logits [t, C] on a graph's test part."""
    logits = test_logits.new_zeros(len(graph.y), test_logits.shape[1])
    logits[graph.rows("test")] = test_logits
    tested = performance(logits, graph, rule)
    if graph.task.positive is not None and tested.classes:
        tested.pr_auc = tested.classes[graph.task.positive].pr_auc
    scores = tested.model_dump(include=set(BaselineScores.model_fields))
    return Entrant(BaselineScores(name=name, **scores), test_logits, rule)


def gap_interval(score: str, model: Entrant, rival: Entrant, graph: Graph) -> tuple[float, float]:
    """Return the 95% interval of the model's `score` less the rival's. Both are scored on the same resampled items."""
    y = graph.y[graph.rows("test")]
    items = torch.randperm(len(y), generator=seeded(), device="cpu")[:_MOST_ITEMS]
    counts = resample_counts(len(items))
    positive = 1 if graph.task.positive is None else graph.task.positive
    own, theirs = (resampled(score, one.logits[items], one.rule, y[items], positive, counts) for one in (model, rival))
    gaps = own - theirs
    if len(items) < len(y):
        gap = getattr(model.scores, score) - getattr(rival.scores, score)
        gaps = gap + (gaps - gaps.nanmean()) * (len(items) / len(y)) ** 0.5
    low, high = gaps.nanquantile(gaps.new_tensor([0.025, 0.975])).nan_to_num(0).tolist()
    return low, high


def resample_counts(items: int) -> Tensor:
    """Return [draws, items] float64: how often each item is taken in each seeded draw with replacement."""
    draws = torch.randint(items, (_DRAWS, items), generator=seeded(), device="cpu")
    counts = torch.zeros_like(draws, dtype=torch.float64)
    return counts.scatter_add_(1, draws, torch.ones_like(counts))


def resampled(score: str, logits: Tensor, rule: Rule, y: Tensor, positive: int, counts: Tensor) -> Tensor:
    """Return [draws]: a score, if each of the n items is counted as often as `counts` [draws, n] says."""
    if score == "rmse":
        return (counts @ (logits[:, 0] - y).double().square() / len(y)).sqrt()
    if score == "accuracy":
        return counts @ (rule.labels(logits) == y).double() / len(y)
    # Items of one risk are taken together, from the highest risk down.
    levels, level = (-logits.double().softmax(1)[:, positive]).unique(return_inverse=True)
    everyone = counts.new_zeros(len(counts), len(levels)).index_add_(1, level, counts)
    found = torch.zeros_like(everyone).index_add_(1, level, counts * (y == positive))
    if score == "pr_auc":
        return (found * found.cumsum(1) / everyone.cumsum(1).clamp(min=1)).sum(1) / found.sum(1)
    others = everyone - found
    return (others * (found.cumsum(1) - found / 2)).sum(1) / (found.sum(1) * others.sum(1))
