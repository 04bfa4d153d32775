"""Results for a terminal. Markup is off throughout, so that users' text stays text."""

import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Table

from glassgraph.graph.names import some
from glassgraph.render.audit import tables as audit_tables
from glassgraph.runtime.progress import Report
from glassgraph.schema import (
    SCORE_MEANINGS,
    Audit,
    BudgetPath,
    Counterfactual,
    Drift,
    Evaluation,
    Explanation,
    Explanations,
    Fidelity,
    Inspection,
    ModelInfo,
    Patterns,
    Performance,
    Reading,
    Threshold,
    WhatIf,
    counted,
    figure,
    percent,
    ranking,
    signed,
    subject,
)
from glassgraph.schema.databases import Forecast
from glassgraph.schema.forecasts import Backtest
from glassgraph.schema.messages import as_message
from glassgraph.schema.score_table import score_table
from glassgraph.schema.scoreboard import Scoreboard

if TYPE_CHECKING:
    from glassgraph.model import Model
from glassgraph_server.cli.reading_flags import as_flag

_LISTED_ROWS = 10
_LISTED_COLUMNS = 40


def warn(warnings: Iterable[str]) -> None:
    """Print each warning on standard error."""
    for warning in warnings:
        _say(f"Warning: {as_message(warning).worded(as_flag)}", stderr=True)


def progress_lines(seconds_between: float) -> Report:
    """Return a report of progress for a log, where there can be no bars: a line now and then, and one at the end."""
    due = time.monotonic() + seconds_between

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if done == total or time.monotonic() >= due:
            _say(f"{stage}: {done:,} of {total:,}", stderr=True)
            due = time.monotonic() + seconds_between

    return report


def answer(model: "Model", result: BaseModel, as_json: bool) -> None:
    """Print the answer to a question in words, if its type has them and JSON is not asked for."""
    match None if as_json else result:
        case Evaluation() as scores:
            _evaluation(model.info, scores, model.scoreboard(scores.budget) if scores.baselines else None)
        case Scoreboard() as board:
            scoreboard(board)
        case Backtest() as tested:
            backtest(tested)
        case Fidelity() as fidelity:
            _scores(fidelity)
            warn(fidelity.warnings)
        case WhatIf(before=before, after=after, warnings=warnings):
            _say(f"Before: {before.summary}\nAfter: {after.summary}")
            warn(warnings)
        case Explanations(explanations=found) if model.graph.unit == "link":
            _links(found)
        case Counterfactual(summary=summary):
            _say(summary)
        case Patterns() as found:
            _patterns(found)
        case Drift() as report:
            _drift(report, model.graph.items.noun)
        case Threshold() as chosen:
            _threshold(chosen, model.graph.items.noun)
        case _:
            typer.echo(result.model_dump_json(indent=2))


# Data


def inspection(read: Inspection) -> None:
    """Print how an input was read."""
    direction = "directed" if read.directed else "undirected"
    sizes = [counted(read.nodes, "node"), counted(read.edges, f"{direction} edge")]
    if read.graphs:
        sizes.insert(0, counted(read.graphs, "graph"))
    _say(f"{read.name}: {', '.join(sizes)}")
    if read.task:
        parts = ", ".join(f"{size:,} {part}" for part, size in read.split.items())
        _say(f"Task: {read.task} of {read.label!r}; {parts}")
    if read.positive:
        _say(f"The class to find: {read.positive!r}")
    if read.classes:
        _table(("Class", "Members"), [(name, f"{count:,}") for name, count in read.classes.items()])
    if read.reading:
        _columns(read.reading)
    _say(_feature_names(read.features))
    warn(message.worded(as_flag) for message in read.messages)
    if read.questions:
        _say(f"\nTraining needs the answer to {counted(len(read.questions), 'question')}:")
    for question in read.questions:
        _say(f"- {question.worded(as_flag)}")
        _say(f"  The report above assumes {as_flag(question.candidates[0].option, question.candidates[0].value)}")


def forecast(asked: Forecast) -> None:
    """Print a question about the future in words, with its rows at each cut-off."""
    _say(f"\n{asked.words}")
    _table(*asked.table())
    _say(f"{asked.answers_words}\n")


def _columns(reading: Reading) -> None:
    uses = [(column, role.replace("_", " ")) for role, column in reading.roles.items()]
    uses += [(column, "carried: stored, and never read") for column in reading.carried]
    for encoder in reading.encoders[:_LISTED_COLUMNS]:
        uses.append((encoder.column, encoder.description))
    for encoder in reading.edge_encoders[:_LISTED_COLUMNS]:
        uses.append((encoder.column, f"edge column: {encoder.description}"))
    _table(("Column", "Read as"), uses)


def _feature_names(features: Sequence[str]) -> str:
    text = counted(len(features), "feature")
    if features:
        text += f": {', '.join(features[:_LISTED_ROWS])}"
    if len(features) > _LISTED_ROWS:
        text += f" and {len(features) - _LISTED_ROWS:,} more"
    return text


def _patterns(found: Patterns) -> None:
    for verdict in found.verdicts:
        _say(f"{verdict.label}: {verdict.count:,} predicted, {percent(verdict.coverage)} of them in a pattern")
        rows = [
            (one.text, f"{one.count:,}", percent(one.coverage), percent(one.precision), one.example)
            for one in found.patterns
            if one.label == verdict.label
        ]
        if rows:
            _table(("Pattern", "Members", "Coverage", "Precision", "Example"), rows)
        if verdict.unusual:
            _say(f"In no pattern: {some(verdict.unusual)}")
        _say("")
    _say(found.note)


def _drift(report: Drift, unit: str) -> None:
    """Print how a snapshot differs from the training data."""
    rows = [
        (f"{unit.title()}s", f"{report.training_items:,}", f"{report.items:,} ({report.new_items:,} new)"),
        ("Edges" if unit in ("edge", "link") else "Directed edges", f"{report.training_edges:,}", f"{report.edges:,}"),
    ]
    for name, share in report.predicted_shares.items():
        rows.append((f"Predicted as {name}", _share(report.training_predicted_shares[name]), _share(share)))
    if report.mean_value is not None and report.training_mean_value is not None:
        rows.append(("Mean prediction", figure(report.training_mean_value), figure(report.mean_value)))
    _table(("", "In training", "Now"), rows)
    if report.columns:
        cells = [
            (column.column, f"{column.blank:,}", f"{column.unknown:,}", f"{column.out_of_range:,}")
            for column in report.columns[:_LISTED_COLUMNS]
        ]
        _table(("Column", "Blank", "Unknown", "Out of range"), cells)
    for finding in report.findings or ["No difference stands out."]:
        _say(finding)


# Explanations


def explanation(info: ModelInfo, shown: Explanation, scores: Fidelity, path: BudgetPath) -> None:
    """Print one item's verdict, its rationale, and how far that can be trusted."""
    _say(f"{_heading(info, shown.budget)}\n")
    _say(shown.summary)
    if shown.pattern:
        _say(shown.pattern.line)
    for note in (shown.sealed_note, shown.post_hoc_note):
        if note:
            _say(note)
    outcome = "the full prediction" if info.data.has_classes else "about the full prediction"
    _say(f"From budget {path.holds_from:g} up, the rationale alone gives {outcome}: {path.full_label}.")
    if principal := [(reason.text, signed(reason.contribution)) for reason in shown.principal_reasons]:
        _table(("Principal reason", f"Towards {shown.prediction.label}"), principal)
    if shown.reasons:
        _table(("Reason",), [(reason.text,) for reason in shown.reasons])
    _contributions(shown)
    _nodes(info, shown)
    _scores(scores)
    warn(dict.fromkeys([*shown.warnings, *scores.warnings]))


def _links(found: Sequence[Explanation]) -> None:
    """Print a row for each pair, with the strongest reason for its verdict."""
    rows = [
        (
            " → ".join(f"{node.id} {node.name or ''}".strip() for node in one.nodes[:2]) or one.node,
            percent(one.prediction.probabilities["link"]),
            one.prediction.label,
            one.principal_reasons[0].text if one.principal_reasons else next((why.text for why in one.reasons), ""),
        )
        for one in found
    ]
    _table(("Pair", "Probability", "Verdict", "Main reason"), rows)
    _say("A probability holds among as many links as random non-links.")


def _contributions(shown: Explanation) -> None:
    """For an additive model, print the terms of its score."""
    if shown.explains is None:
        return
    rows = []
    for feature in shown.features:
        own = figure(feature.value) if feature.own_reading is None else feature.own_reading
        filtered = figure(feature.filtered_value) if feature.reading is None else feature.reading
        rows.append((feature.name, own, filtered, signed(feature.contribution)))
    sums = {"intercept": shown.intercept, "other features": shown.remainder, "total": shown.explains.value}
    rows += [(name, "", "", signed(value or 0)) for name, value in sums.items()]
    _table(("Feature", "Value", "Filtered", f"Contribution to {subject(shown.explains)}"), rows)


def _nodes(info: ModelInfo, shown: Explanation) -> None:
    listed = shown.nodes[:_LISTED_ROWS]
    if shown.explains:
        measure = "Supplied"
        amounts = [signed(node.contribution or 0) for node in listed]
    else:
        measure = "Attention flow" if "attention" in info.capabilities else "Importance"
        amounts = [percent(node.importance) for node in listed]
    rows = [
        (f"{node.id} {node.name or ''}", str(node.hop), amount) for node, amount in zip(listed, amounts, strict=True)
    ]
    _table(("Node", "Steps", measure), rows)
    if unlisted := len(shown.nodes) - len(listed) + shown.omitted.nodes:
        _say(f"and {unlisted:,} more")


# Models


def trained(info: ModelInfo, folder: Path) -> None:
    """Print a new model's test scores, and where it was saved."""
    _say(_heading(info, info.budget.default))
    _performance(info.scores)
    _say(f"Saved in {folder}. Explore it with: glassgraph serve --checkpoints {shlex.quote(str(folder))}")


def scoreboard(board: Scoreboard) -> None:
    """Print a model beside the plain baselines, and who wins."""
    if board.baselines:
        _table(*score_table(board))
    _say(board.summary)


def backtest(tested: Backtest) -> None:
    """Print the scores at each test cut-off."""
    _table(*tested.table())
    _say(tested.summary)


def audit(result: Audit) -> None:
    """Print each check with its verdict, and the tables behind them."""
    _say(f"Audit of {result.model} at budget {result.budget:g}. {result.summary}")
    checks = [(check.name, check.verdict, _decimal(check.value), check.text) for check in result.checks]
    _table(("Check", "Verdict", "Value", "Finding"), checks)
    for title, cells in audit_tables(result).items():
        _say(title)
        _table(*cells)
    for sentence in (*result.reads, *result.constraints):
        _say(sentence)
    _say("\n  ".join(["Not checked:", *result.not_checked]))


def _evaluation(info: ModelInfo, result: Evaluation, board: Scoreboard | None) -> None:
    """Print a model's test scores beside the baselines', and its rationales' scores beside random ones'."""
    _say(_heading(info, result.budget))
    if "edges" in info.capabilities:
        _say(f"Edges retained: {result.edges_retained:.1%}")
    if result.accuracy is not None:
        _say(
            f"Accuracy with everything: {_share(result.full_accuracy)}; from the rationales alone: "
            f"{_share(result.rationale_accuracy)}; from random ones: {_share(result.random_accuracy)}"
        )
    _performance(result)
    if board:
        scoreboard(board)
    _say(f"\nRationales of {counted(result.sample, info.data.unit)}:")
    _scores(result)


def _threshold(chosen: Threshold, unit: str) -> None:
    """Print what a decision threshold flags."""
    state = "The model decides by it." if chosen.in_use else "The model does not decide by it: add --save for that."
    _say(f"Threshold: {chosen.threshold:.6g}. {state}")
    _say(f"It flags {chosen.alerts:,} of {counted(chosen.items, unit)} as {chosen.positive}.")
    _say(
        f"On the validation part it flags {chosen.validation_alerts:,} of {chosen.validation_items:,}: "
        f"precision {_share(chosen.precision)}, recall {_share(chosen.recall)}."
    )
    warn(chosen.warnings)


def _heading(info: ModelInfo, budget: float) -> str:
    model = f"{info.title} ({info.recipe} recipe) on {info.data.name}"
    return f"{model}, budget {budget:g} ({info.budget.unit}), device: {info.device}"


def _performance(scores: Performance) -> None:
    if scores.rmse is not None and scores.baseline_rmse is not None:
        _say(
            f"Test error (RMSE) on {scores.tested:,}: {figure(scores.rmse)} (the training mean's is "
            f"{figure(scores.baseline_rmse)}); R² {_decimal(scores.r2)}"
        )
    elif scores.tested:
        _say(
            f"Test accuracy on {scores.tested:,}: {_share(scores.accuracy)} (majority class "
            f"{_share(scores.majority_accuracy)}); balanced accuracy {_share(scores.balanced_accuracy)}"
        )
        if scores.positive:
            _say(ranking(scores))
        rows = [
            (one.name, f"{one.support:,}", _share(one.precision), _share(one.recall), _share(one.pr_auc))
            for one in scores.classes
        ]
        _table(("Class", "Tested", "Precision", "Recall", "PR-AUC"), rows)
    warn(scores.warnings)


def _scores(scores: Fidelity | Evaluation) -> None:
    rows = []
    for name, (title, meaning) in SCORE_MEANINGS.items():
        if score := getattr(scores, name, None):
            rows.append((title, _decimal(score.value), _decimal(score.random), score.note or meaning))
    _table(("Score", "Model", "Random", "Meaning"), rows)


# Text


def _share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def _decimal(value: float | None) -> str:
    return "n/a" if value is None else f"{value:z.3f}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


def _say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).out(text, highlight=False)
