"""Test scores with their 95% intervals, for all test items and for each value of a column."""

from itertools import permutations

import pandas as pd
import scipy
import torch
from torch import Tensor

from glassgraph.analysis.scoreboard.gaps import resample_counts, resampled
from glassgraph.graph.task import Task
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.decision import Rule
from glassgraph.metrics.judge import FEWEST_ITEMS
from glassgraph.schema import Cell, figure, shown_cell
from glassgraph.schema.audit import Check, Estimate, GroupScores
from glassgraph.schema.score_table import SCORE_TITLES

# More items than this are sampled for the bootstrap, and the interval is narrowed by the root of their share.
_MOST_RESAMPLED = 5000
_MOST_GROUPS = 20
_BANDS = 4
_ALERT_RATE = "alert rate"
_RECALL = "recall"
_FALSE_ALARMS = "false-alarm rate"


def estimates(logits: Tensor, y: Tensor, task: Task, rule: Rule) -> list[Estimate]:
    """Score some items' `logits` [n, C] against their labels `y` [n]. A score that has no meaning is left out."""
    if not len(y):
        return []
    if not task.has_classes:
        return [_bootstrapped("rmse", logits, y, rule)]
    predicted = rule.labels(logits)
    rates = {"accuracy": predicted == y}
    rankings = ["roc_auc"] if len(task.outputs) == 2 else []
    if task.positive is not None:
        is_flagged = predicted == task.positive
        is_positive = y == task.positive
        rates[_ALERT_RATE] = is_flagged
        rates[_RECALL] = is_flagged[is_positive]
        rates[_FALSE_ALARMS] = is_flagged[~is_positive]
        rates["precision"] = is_positive[is_flagged]
        rankings.append("pr_auc")
    found = [_rate(name, outcomes) for name, outcomes in rates.items() if len(outcomes)]
    positive = 1 if task.positive is None else task.positive
    if 0 < (y == positive).sum() < len(y):
        found += [_bootstrapped(score, logits, y, rule, positive) for score in rankings]
    return found


def _rate(name: str, outcomes: Tensor) -> Estimate:
    """Wilson's interval, which unlike a bootstrap's does not close where none or all of a few came true."""
    result = scipy.stats.binomtest(int(outcomes.sum()), len(outcomes))
    low, high = result.proportion_ci(method="wilson")
    return Estimate(name=name, value=result.statistic, low=low, high=high)


def _bootstrapped(score: str, logits: Tensor, y: Tensor, rule: Rule, positive: int = 1) -> Estimate:
    value = resampled(score, logits, rule, y, positive, torch.ones(1, len(y), dtype=torch.float64, device="cpu"))
    items = torch.randperm(len(y), generator=seeded(), device="cpu")[:_MOST_RESAMPLED]
    draws = resampled(score, logits[items], rule, y[items], positive, resample_counts(len(items)))
    if len(items) < len(y):
        draws = value + (draws - draws.nanmean()) * (len(items) / len(y)) ** 0.5
    low, high = draws.nanquantile(draws.new_tensor([0.025, 0.975])).nan_to_num(float(value)).tolist()
    return Estimate(name=SCORE_TITLES[score], value=float(value), low=low, high=high)


def group_scores(cells: list[Cell], logits: Tensor, y: Tensor, task: Task, rule: Rule) -> list[GroupScores]:
    """Give `estimates` for the items that share each value of `cells` [n]. Many numbers are cut into quarters."""
    names = _group_names(cells)
    groups = []
    for name, cells_of_group in names.groupby(names, sort=False):
        members = cells_of_group.index.tolist()
        scores = estimates(logits[members], y[members], task, rule)
        groups.append(GroupScores(name=str(name), count=len(members), scores=scores))
    return sorted(groups, key=lambda group: -group.count)


def _group_names(cells: list[Cell]) -> "pd.Series[str]":
    names = pd.Series([shown_cell(None if cell == "" else cell) for cell in cells], dtype=object)
    if names.nunique() <= _MOST_GROUPS:
        return names
    filled = pd.Series(cells, dtype=object).replace("", None).dropna()
    numbers = pd.to_numeric(filled, errors="coerce")
    if numbers.notna().all():
        for _, band in numbers.groupby(pd.qcut(numbers, _BANDS, labels=False, duplicates="drop")):
            names[band.index] = f"{figure(band.min())} to {figure(band.max())}"
        return names
    return names.where(names.isin(names.value_counts().index[:_MOST_GROUPS]), "(other values)")


def groups_check(by: str | None, groups: list[GroupScores], task: Task) -> Check:
    """Fail if two groups' intervals for a measure of error do not meet. Alert rates may differ, as the truth does."""
    if by is None:
        return Check(name="groups", text="Not checked: no column was named to compare groups by.")
    large = [group for group in groups if group.count >= FEWEST_ITEMS]
    measures = ["accuracy"] if task.positive is None else [_RECALL, _FALSE_ALARMS]
    pairs = [
        (higher.low > lower.high, higher.value - lower.value, first.name, higher, second.name, lower)
        for first, second in permutations(large, 2)
        for higher in first.scores
        for lower in second.scores
        if higher.name == lower.name and higher.name in (*measures, SCORE_TITLES["rmse"])
    ]
    if not pairs:
        return Check(name="groups", text=f"Fewer than two values of {by!r} have {FEWEST_ITEMS} test items to compare.")
    is_clear, gap, first_name, higher, second_name, lower = max(pairs, key=lambda pair: pair[:2])
    text = (
        f"By {by!r}, the {higher.name} is {figure(higher.value)} for {first_name} and {figure(lower.value)} for "
        f"{second_name}. "
    )
    text += "Their intervals do not meet." if is_clear else "That is the widest gap, and chance could explain each."
    if small := len(groups) - len(large):
        text += f" Groups of under {FEWEST_ITEMS} test items are not compared: {small:,}."
    return Check(name="groups", value=gap, passed=not is_clear, text=text)
