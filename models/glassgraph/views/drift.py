"""How the data that a model answers on differs from the data that it was trained on."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.cells import column_groups
from glassgraph.data.core.features import column_range
from glassgraph.data.core.names import some
from glassgraph.explainer import Explainer
from glassgraph.schema import ColumnDrift, Drift, counted, figure
from glassgraph.views.snapshots import training_positions

_LISTED_VALUES = 10
# A finding needs this share of a column's cells. Some new values lie out of range by chance alone.
_NOTABLE_SHARE = 0.01
# A predicted share has moved if it changed by this part of itself, and by more than sampling would explain.
_NOTABLE_CHANGE = 0.2
_STANDARD_ERRORS = 3
# In standard deviations of the training targets.
_NOTABLE_SHIFT = 0.2


def drift(now: Explainer, trained: Explainer) -> Drift:
    """Compare a model on a snapshot, `now`, with the same model on its training graph."""
    graph = now.graph
    training = trained.graph
    report = Drift(
        model=now.name,
        data_fingerprint=graph.fingerprint,
        training_fingerprint=training.fingerprint,
        items=len(graph.item_ids),
        training_items=len(training.item_ids),
        new_items=int((training_positions(graph, training) < 0).sum()),
        edges=graph.num_edges,
        training_edges=training.num_edges,
        columns=_columns(graph, training),
        positive=training.positive,
        findings=[],
        **_predictions(now, trained.budget.default, training.positive, prefix=""),
        **_predictions(trained, trained.budget.default, training.positive, prefix="training_"),
    )
    for column in report.columns:
        report.findings += _column_findings(column, graph.num_nodes)
    report.findings += _prediction_findings(report, graph.unit, trained.target_spread)
    return report


# The columns


def _columns(graph: Graph, training: Graph) -> list[ColumnDrift]:
    blanks = _blanks(graph)
    training_blanks = _blanks(training)
    out_of_range = _out_of_range(graph.x, training.x)
    columns = []
    for group in column_groups(training):
        if not group.features:
            continue
        first = group.features.start
        unknown = Counter(graph.unknown_categories.get(group.column, {}))
        is_flags = group.encoder is not None and group.encoder.kind in ("category", "text")
        column = ColumnDrift(
            column=group.column,
            blank=blanks[first],
            blank_share=blanks[first] / graph.num_nodes,
            training_blank_share=training_blanks[first] / training.num_nodes,
            unknown=unknown.total(),
            unknown_values=dict(unknown.most_common(_LISTED_VALUES)),
            out_of_range=0 if is_flags else out_of_range[first],
        )
        columns.append(column)
    return sorted(filter(_affected_cells, columns), key=_affected_cells, reverse=True)


def _affected_cells(column: ColumnDrift) -> int:
    return column.blank + column.unknown + column.out_of_range


def _blanks(graph: Graph) -> np.ndarray:
    """Return [D]: the empty cells of each column, counted at its first feature."""
    width = len(graph.features)
    return np.bincount(graph.missing_keys % max(width, 1), minlength=width)


def _out_of_range(x: Tensor, training_x: Tensor) -> np.ndarray:
    """Return [D]: how many values of each feature lie below or above all of the training graph's."""
    lowest, highest = column_range(training_x)
    if not x.is_sparse_csr:
        return ((x < lowest) | (x > highest)).sum(0).numpy()
    features = x.col_indices()
    is_outside = (x.values() < lowest[features]) | (x.values() > highest[features])
    zeros = len(x) - features.bincount(minlength=len(lowest))
    zero_is_outside = (lowest > 0) | (highest < 0)
    return (features[is_outside].bincount(minlength=len(lowest)) + zeros * zero_is_outside).numpy()


def _column_findings(column: ColumnDrift, num_nodes: int) -> Iterator[str]:
    name = repr(column.column)
    if column.unknown:
        values = some(list(column.unknown_values))
        yield f"{name} has a category that training did not know in {counted(column.unknown, 'row')}: {values}."
    if column.blank_share - column.training_blank_share >= _NOTABLE_SHARE:
        shares = f"{column.blank_share:.1%} of the rows, against {column.training_blank_share:.1%} in training"
        yield f"{name} is blank in {shares}."
    if column.out_of_range >= _NOTABLE_SHARE * num_nodes:
        yield f"{name} lies outside its training range in {counted(column.out_of_range, 'row')}."


# The predictions


def _predictions(explainer: Explainer, budget: float, positive: str | None, prefix: str) -> dict[str, Any]:
    """Return the fields of `Drift` that sum up one graph's predictions. Their names begin with `prefix`."""
    logits = explainer.logits(budget)[explainer.has_prediction]
    classes = explainer.graph.classes
    shares = {}
    mean_value = None
    if explainer.graph.task.has_classes:
        counts = explainer.rule.labels(logits).bincount(minlength=len(classes)).tolist()
        shares = {name: count / len(logits) for name, count in zip(classes, counts, strict=True)}
    else:
        mean_value = float(logits.double().mean())
    return {
        f"{prefix}predicted_shares": shares,
        f"{prefix}flagged_share": None if positive is None else shares[positive],
        f"{prefix}mean_value": mean_value,
    }


def _prediction_findings(report: Drift, unit: str, target_spread: float) -> Iterator[str]:
    for name in report.predicted_shares if report.positive is None else [report.positive]:
        share = report.predicted_shares[name]
        before = report.training_predicted_shares[name]
        standard_error = math.sqrt(max(before * (1 - before), 1 / report.training_items) / report.items)
        if abs(share - before) > max(_NOTABLE_CHANGE * before, _STANDARD_ERRORS * standard_error):
            yield f"{share:.1%} of the {unit}s are predicted as {name}, against {before:.1%} of the training data's."
    if report.mean_value is None or report.training_mean_value is None:
        return
    if abs(report.mean_value - report.training_mean_value) > _NOTABLE_SHIFT * target_spread:
        means = f"{figure(report.mean_value)}, against {figure(report.training_mean_value)} on the training data"
        yield f"The mean prediction is {means}."
