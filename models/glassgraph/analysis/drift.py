"""How the data that a model answers on differs from the data that it was trained on."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from torch import Tensor

from glassgraph.analysis.patterns import PatternBook, pattern_changes
from glassgraph.analysis.snapshots import training_positions
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.graph.cells import column_groups
from glassgraph.graph.features import column_moments, column_range
from glassgraph.graph.names import some
from glassgraph.schema import ColumnDrift, Drift, counted, figure

_LISTED_VALUES = 10
# A finding needs this share of a column's cells. Some new values lie out of range by chance alone.
_NOTABLE_SHARE = 0.01
# A predicted share has moved if it changed by this part of itself, and by more than sampling would explain.
_NOTABLE_CHANGE = 0.2
_STANDARD_ERRORS = 3
# In standard deviations of the training targets.
_NOTABLE_SHIFT = 0.2
# In standard deviations of the column. It is more, since a table may have thousands of columns.
_NOTABLE_COLUMN_SHIFT = 0.5
_COLUMN_STANDARD_ERRORS = 5


def drift(now: Explainer, trained: Explainer, patterns: Callable[[], PatternBook]) -> Drift:
    """Compare a model on a snapshot, `now`, with the same model on its training graph, whose `patterns` it has."""
    graph = now.graph
    training = trained.graph
    report = Drift(
        model=now.name,
        data_fingerprint=graph.fingerprint,
        training_fingerprint=training.fingerprint,
        items=len(graph.item_ids),
        training_items=len(training.item_ids),
        new_items=int((training_positions(graph, training) < 0).sum()),
        edges=graph.pairing.edges if graph.pairing else graph.num_edges,
        training_edges=training.pairing.edges if training.pairing else training.num_edges,
        columns=_columns(graph, training),
        positive=training.positive,
        findings=[],
        **_predictions(now, trained.budget.default, training.positive, prefix=""),
        **_predictions(trained, trained.budget.default, training.positive, prefix="training_"),
    )
    report.findings += _lost_rows(graph, training)
    report.findings += _edge_findings(graph, training)
    for column in report.columns:
        report.findings += _column_findings(column, graph.num_nodes)
    report.findings += _shifted_columns(graph, training)
    report.findings += _prediction_findings(report, graph.unit, trained.target_spread)
    if now is not trained:
        report.patterns = pattern_changes(now, patterns(), _has_moved)
        report.findings += _pattern_findings(report, graph.unit)
    return report


def _has_moved(share: float, before: float, sample: int, training_sample: int) -> bool:
    """Say whether a share differs from that in training by a notable part, and by more than sampling explains."""
    standard_error = math.sqrt(max(before * (1 - before), 1 / training_sample) / sample)
    return abs(share - before) > max(_NOTABLE_CHANGE * before, _STANDARD_ERRORS * standard_error)


# Rows and edges


def _lost_rows(graph: Graph, training: Graph) -> Iterator[str]:
    def unreadable_share(of: Graph) -> float:
        return of.unreadable_rows / (of.unreadable_rows + len(of.item_ids))

    if unreadable_share(graph) - unreadable_share(training) >= _NOTABLE_SHARE:
        rows = f"{counted(graph.unreadable_rows, 'row')} ({unreadable_share(graph):.1%})"
        yield f"The molecule cannot be read in {rows}, so there is no answer for it."

    # Fewer items may well bring fewer rows, but more items need bring no more, as in a table of countries.
    expected_part = min(len(graph.item_ids) / len(training.item_ids), 1)
    rows_before = _table_rows(training)
    for table, count in _table_rows(graph).items():
        if count < (1 - _NOTABLE_CHANGE) * expected_part * rows_before[table]:
            yield f"The table {table!r} has {counted(count, 'row')}, against {rows_before[table]:,} in training."


def _table_rows(graph: Graph) -> dict[str, int]:
    database = graph.reading.database if graph.reading else None
    return {table.name: table.rows for table in database.tables} if database else {}


def _edge_findings(graph: Graph, training: Graph) -> Iterator[str]:
    per_node = graph.num_edges / graph.num_nodes
    before = training.num_edges / training.num_nodes
    # Molecules are drawn afresh, and a set of small ones has fewer bonds for each atom.
    if abs(per_node - before) > _NOTABLE_CHANGE * before and not graph.smiles:
        figures = f"{figure(per_node)} edges per node, against {figure(before)} in training"
        yield f"There are {figures}." if graph.num_edges else f"There are no edges at all: {figures}."
    if graph.edge_x is None or training.edge_x is None or not graph.num_edges or not training.num_edges:
        return
    # A blank adds nothing to an edge's total, so a column that is lost shows as zeros.
    filled = (graph.edge_x.count_nonzero(0) / graph.num_edges).tolist()
    filled_before = (training.edge_x.count_nonzero(0) / training.num_edges).tolist()
    for column, share, earlier in zip(training.edge_columns, filled, filled_before, strict=True):
        if _has_moved(share, earlier, graph.num_edges, training.num_edges):
            shares = f"{1 - share:.1%} of the edges, against {1 - earlier:.1%} in training"
            yield f"The edge column {column.name!r} is blank or 0 on {shares}."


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


def _shifted_columns(graph: Graph, training: Graph) -> Iterator[str]:
    """Find the columns that moved within their old range. Dates are left out, since they always move on."""
    if graph.smiles:
        return
    mean, _ = column_moments(graph.x)
    mean_before, deviation = column_moments(training.x)
    bound = max(_NOTABLE_COLUMN_SHIFT, _COLUMN_STANDARD_ERRORS / math.sqrt(graph.num_nodes))
    is_shifted = (np.abs(mean - mean_before) > bound * deviation) & (deviation > 0)
    undated = (group for group in column_groups(training) if not group.encoder or group.encoder.kind != "date")
    if shifted := [group.column for group in undated if is_shifted[group.features].any()]:
        yield f"The mean has moved by over half a standard deviation in {some(shifted)}."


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
        if _has_moved(share, before, report.items, report.training_items):
            yield f"{share:.1%} of the {unit}s are predicted as {name}, against {before:.1%} of the training data's."
    if report.mean_value is None or report.training_mean_value is None:
        return
    if abs(report.mean_value - report.training_mean_value) > _NOTABLE_SHIFT * target_spread:
        means = f"{figure(report.mean_value)}, against {figure(report.training_mean_value)} on the training data"
        yield f"The mean prediction is {means}."


def _pattern_findings(report: Drift, unit: str) -> Iterator[str]:
    for one in report.patterns:
        if one.change != "steady":
            change = "is new" if one.change == "new" else f"has {one.change}"
            shares = f"{one.share:.1%} of the {unit}s, against {one.training_share:.1%} of the training data's"
            yield f"A pattern of {one.label} {change}, with {shares}: {one.text}"
