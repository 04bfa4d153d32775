"""A reliability table, and whether its gaps are more than chance explains."""

from typing import NamedTuple

import torch
from torch import Tensor

from glassgraph.analysis.audit.verdicts import NO_TEST_ITEMS, decided
from glassgraph.graph.task import Task
from glassgraph.metrics.controls import seeded
from glassgraph.schema import figure
from glassgraph.schema.audit import Check, ReliabilityBin

_BINS = 10
_DRAWS = 200
_CHANCE_LEVEL = 0.99
# A gap is harmless up to this, but for a rare class only up to the second share of its frequency.
_HARMLESS_GAP = 0.05
_HARMLESS_SHARE = 0.25
_HARMLESS_DEVIATIONS = 0.1


class Calibration(NamedTuple):
    """The check, its table, and what the table's predictions are `of`."""

    check: Check
    table: list[ReliabilityBin]
    of: str


def calibration(logits: Tensor, y: Tensor, task: Task) -> Calibration:
    """Hold the test items' `logits` [n, C] against their labels `y` [n]."""
    of = f"the predicted {task.outputs[0]}"
    if task.has_classes:
        of = f"the probability of {'the likeliest class' if task.positive is None else task.outputs[task.positive]}"
    if not len(y):
        return Calibration(Check(name="calibration", text=NO_TEST_ITEMS), [], of)

    predicted, observed = _predicted_and_observed(logits.double(), y, task)
    if task.has_classes:
        bounds = torch.linspace(0, 1, _BINS + 1, dtype=torch.float64, device="cpu")
        harmless = min(_HARMLESS_GAP, _HARMLESS_SHARE * float(observed.mean()))
    else:
        bounds = predicted.quantile(torch.linspace(0, 1, _BINS + 1, dtype=torch.float64, device="cpu"))
        harmless = _HARMLESS_DEVIATIONS * float(observed.std(correction=0))
    bins = torch.bucketize(predicted, bounds[1:-1], right=True)

    def mean_gap(errors: Tensor) -> float:
        return float(bins.bincount(errors).abs().sum()) / len(errors)

    gap = mean_gap(predicted - observed)
    random = seeded()
    by_chance = [mean_gap(_errors_by_chance(predicted, observed, task, random)) for _ in range(_DRAWS)]
    allowed = max(harmless, float(predicted.new_tensor(by_chance).quantile(_CHANCE_LEVEL)))
    text = (
        f"Over {_BINS} bins, {of} is on average {figure(gap)} away from what came true. Up to {figure(allowed)} passes"
        f"{', which chance alone can give on so few items' if allowed > harmless else ''}."
    )
    table = [
        ReliabilityBin(
            low=float(bounds[one]),
            high=float(bounds[one + 1]),
            count=int((bins == one).sum()),
            predicted=float(predicted[bins == one].mean()),
            observed=float(observed[bins == one].mean()),
        )
        for one in bins.unique().tolist()
    ]
    return Calibration(decided("calibration", gap, gap <= allowed, len(y), text), table, of)


def _predicted_and_observed(logits: Tensor, y: Tensor, task: Task) -> tuple[Tensor, Tensor]:
    if not task.has_classes:
        return logits[:, 0].contiguous(), y.double()
    about = logits.argmax(1) if task.positive is None else torch.full_like(y, task.positive)
    return logits.softmax(1).gather(1, about[:, None])[:, 0], (y == about).double()


def _errors_by_chance(predicted: Tensor, observed: Tensor, task: Task, random: torch.Generator) -> Tensor:
    """Return [n], as a calibrated model would err: each probability is played out, or each error gets a random sign."""
    draws = torch.rand(len(predicted), generator=random, dtype=torch.float64, device="cpu")
    if task.has_classes:
        return predicted - (draws < predicted).double()
    return (predicted - observed) * (draws - 0.5).sign()
