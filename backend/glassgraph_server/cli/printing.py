"""Results for a terminal. Markup is off throughout, so that users' text stays text."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from glassgraph.schema import (
    SCORE_MEANINGS,
    BudgetPath,
    Evaluation,
    Explanation,
    Fidelity,
    ModelInfo,
    Performance,
    percent,
)

_ROWS = 10


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _say(f"Warning: {warning}", stderr=True)


def trained(info: ModelInfo, folder: Path) -> None:
    _say(_heading(info, info.budget.default))
    _performance(info.scores)
    _say(f"Saved in {folder}. Explore it with: glassgraph serve --checkpoints {shlex.quote(str(folder))}")


def explanation(info: ModelInfo, shown: Explanation, scores: Fidelity, path: BudgetPath) -> None:
    _say(f"{_heading(info, shown.budget)}\n\nNode {shown.node}: {shown.summary}")
    _say(f"From budget {path.holds_from:g} up, the prediction is that with everything kept: {path.full_label}.")
    rows = [(node.id, str(node.hop), node.predicted or "", percent(node.importance)) for node in shown.nodes]
    _table(("Node", "Steps", "Predicted", "Attention flow"), rows[:_ROWS])
    if more := len(rows[_ROWS:]) + shown.omitted.nodes:
        _say(f"and {more:,} more; --json lists them")
    _scores(scores)
    warn(scores.warnings)


def evaluation(info: ModelInfo, result: Evaluation) -> None:
    _say(_heading(info, result.budget))
    _say(f"Edges retained: {result.edges_retained:.1%}")
    _say(f"Accuracy with everything: {_share(result.full_accuracy)}; at random: {_share(result.random_accuracy)}")
    _performance(result)
    _say(f"Rationales of {result.sample:,} nodes:")
    _scores(result)


def _heading(info: ModelInfo, budget: float) -> str:
    model = f"{info.title} ({info.recipe} recipe) on {info.data.name}"
    return f"{model}, budget {budget:g} ({info.budget.unit}), device: {info.device}"


def _performance(scores: Performance) -> None:
    if scores.tested:
        _say(
            f"Test accuracy on {scores.tested:,}: {_share(scores.accuracy)} (majority class "
            f"{_share(scores.majority_accuracy)}); balanced accuracy {_share(scores.balanced_accuracy)}"
        )
        rows = [(one.name, f"{one.support:,}", _share(one.precision), _share(one.recall)) for one in scores.classes]
        _table(("Class", "Tested", "Precision", "Recall"), rows)
    warn(scores.warnings)


def _scores(scores: Fidelity | Evaluation) -> None:
    rows = [
        (title, *("n/a" if n is None else f"{n:z.3f}" for n in (score.value, score.random)), score.note or meaning)
        for name, (title, meaning) in SCORE_MEANINGS.items()
        if (score := getattr(scores, name, None))
    ]
    _table(("Score", "Model", "Random", "Meaning"), rows)


def _share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


def _say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).out(text, highlight=False)
