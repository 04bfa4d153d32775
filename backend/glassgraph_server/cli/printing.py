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
    Inspection,
    ModelInfo,
    Performance,
    counted,
    figure,
    percent,
    ranking,
    signed,
    subject,
)

_ROWS, _COLUMNS = 10, 40


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _say(f"Warning: {warning}", stderr=True)


def inspection(read: Inspection) -> None:
    graphs = f"{read.graphs:,} graphs, " if read.graphs else ""
    direction = "directed" if read.directed else "undirected"
    _say(f"{read.name}: {graphs}{counted(read.nodes, 'node')}, {counted(read.edges, f'{direction} edge')}")
    if read.task:
        _say(f"Task: {read.task} of {read.label!r}; " + ", ".join(f"{n:,} {part}" for part, n in read.split.items()))
    if read.positive:
        _say(f"The class to find: {read.positive!r}")
    if read.classes:
        _table(("Class", "Members"), [(name, f"{count:,}") for name, count in read.classes.items()])
    if read.reading:
        uses = [(column, role.replace("_", " ")) for role, column in read.reading.roles.items()]
        uses += [(one.column, one.description) for one in read.reading.encoders[:_COLUMNS]]
        uses += [(one.column, f"edge column: {one.description}") for one in read.reading.edge_encoders[:_COLUMNS]]
        _table(("Column", "Read as"), uses)
    more = f" and {len(read.features) - _ROWS:,} more" if read.features[_ROWS:] else ""
    _say(
        f"{counted(len(read.features), 'feature')}{':' * bool(read.features)} {', '.join(read.features[:_ROWS])}{more}"
    )
    warn(read.warnings)


def trained(info: ModelInfo, folder: Path) -> None:
    _say(_heading(info, info.budget.default))
    _performance(info.scores)
    _say(f"Saved in {folder}. Explore it with: glassgraph serve --checkpoints {shlex.quote(str(folder))}")


def explanation(info: ModelInfo, shown: Explanation, scores: Fidelity, path: BudgetPath) -> None:
    _say(f"{_heading(info, shown.budget)}\n\n{info.data.unit.title()} {shown.name or shown.node}: {shown.summary}")
    about = "" if info.data.classes else "about "
    _say(
        f"From budget {path.holds_from:g} up, the rationale alone gives {about}the full prediction: {path.full_label}."
    )
    if shown.reasons:
        _table(("Reason",), [(reason.text,) for reason in shown.reasons])
    if shown.explains:
        rows = [(f.name, figure(f.value), figure(f.filtered_value), signed(f.contribution)) for f in shown.features]
        ends = {"intercept": shown.intercept, "other features": shown.remainder, "total": shown.explains.value}
        rows += [(name, "", "", signed(value or 0)) for name, value in ends.items()]
        _table(("Feature", "Value", "Filtered", f"Contribution to {subject(shown.explains)}"), rows)
        columns = "Node", "Steps", "Supplied"
        nodes = [(f"{n.id} {n.name or ''}", str(n.hop), signed(n.contribution or 0)) for n in shown.nodes]
    else:
        columns = "Node", "Steps", "Attention flow"
        nodes = [(f"{n.id} {n.name or ''}", str(n.hop), percent(n.importance)) for n in shown.nodes]
    _table(columns, nodes[:_ROWS])
    if more := len(nodes[_ROWS:]) + shown.omitted.nodes:
        _say(f"and {more:,} more")
    _scores(scores)
    warn(scores.warnings)


def evaluation(info: ModelInfo, result: Evaluation) -> None:
    _say(_heading(info, result.budget))
    if "edges" in info.capabilities:
        _say(f"Edges retained: {result.edges_retained:.1%}")
    if result.accuracy is not None:
        _say(
            f"Accuracy with everything: {_share(result.full_accuracy)}; from the rationales alone: "
            f"{_share(result.rationale_accuracy)}; from random ones: {_share(result.random_accuracy)}"
        )
    _performance(result)
    _say(f"Rationales of {counted(result.sample, info.data.unit)}:")
    _scores(result)


def _heading(info: ModelInfo, budget: float) -> str:
    model = f"{info.title} ({info.recipe} recipe) on {info.data.name}"
    return f"{model}, budget {budget:g} ({info.budget.unit}), device: {info.device}"


def _performance(scores: Performance) -> None:
    if scores.rmse is not None and scores.baseline_rmse is not None:
        _say(
            f"Test error (RMSE) on {scores.tested:,}: {figure(scores.rmse)} (the training mean's is "
            f"{figure(scores.baseline_rmse)}); R² {'n/a' if scores.r2 is None else f'{scores.r2:.3f}'}"
        )
    elif scores.tested:
        _say(
            f"Test accuracy on {scores.tested:,}: {_share(scores.accuracy)} (majority class "
            f"{_share(scores.majority_accuracy)}); balanced accuracy {_share(scores.balanced_accuracy)}"
        )
        if scores.positive:
            _say(ranking(scores))
        rows = [
            (one.name, f"{one.support:,}", *map(_share, (one.precision, one.recall, one.pr_auc)))
            for one in scores.classes
        ]
        _table(("Class", "Tested", "Precision", "Recall", "PR-AUC"), rows)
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
