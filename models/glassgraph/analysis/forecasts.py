"""A question about the future across its cut-offs: the backtest, and one entity's predictions over time."""

from datetime import datetime

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.analysis.scoreboard.plain import boosted_logits
from glassgraph.errors import InputError
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.metrics.performance import rmse, roc_auc
from glassgraph.schema import SPLITS, counted, remedy
from glassgraph.schema.databases import AT, LAST_TIME, NO, YES, Forecast, date_words
from glassgraph.schema.forecasts import Backtest, BacktestRow, History, HistoryPoint
from glassgraph.schema.score_table import SCORE_TITLES, score_text


def forecast_of(graph: Graph) -> Forecast:
    """Return the question that a graph was made for, or refuse."""
    if graph.forecast is None:
        text = f"{graph.name} was not read for a question about the future, so it has no cut-offs."
        raise InputError(text, remedy("Train on such a question", "predict"))
    return graph.forecast


def backtest(explainer: Explainer, training: Graph) -> Backtest:
    """Score the model at each test cut-off, beside boosting on `training` and beside the previous window's answer."""
    graph = explainer.graph
    forecast = forecast_of(graph)
    test = graph.rows("test")
    if not len(test):
        raise InputError("No window of a test cut-off is over in this data, so there is nothing to score.")
    has_classes = graph.task.has_classes
    truth = graph.y[test] == graph.class_position(YES) if has_classes else graph.y[test]
    answers = {
        "model": _values(graph, explainer.logits(explainer.budget.default)[test]),
        "boosting": _values(graph, boosted_logits(graph, training)),
        "last_time": _last_time(graph, training)[test],
    }

    def scored(date: datetime | None, rows: Tensor) -> BacktestRow:
        scores = {name: _score(values[rows], truth[rows]) for name, values in answers.items()}
        positives = int(truth[rows].sum()) if has_classes else None
        return BacktestRow(date=date, rows=int(rows.sum()), positives=positives, **scores)

    dates = np.array([forecast.date_of(graph.ids[item], is_past=True) for item in test.tolist()])
    tested = {own.date: torch.from_numpy(dates == date_words(own.date)) for own in forecast.cut_offs}
    rows = [scored(date, is_there) for date, is_there in tested.items() if is_there.any()]
    overall = scored(None, torch.ones_like(test, dtype=torch.bool))
    score = "roc_auc" if has_classes else "rmse"
    own, boosting, last_time = (score_text(score, getattr(overall, name)) for name in answers)
    summary = (
        f"Over {counted(len(rows), 'test cut-off')}, the model's {SCORE_TITLES[score]} is {own}. Gradient boosting "
        f"has {boosting}, and answering the same as last time {last_time}."
    )
    return Backtest(score=score, cut_offs=rows, overall=overall, summary=summary)


def history(explainer: Explainer, node: str) -> History:
    """Return the predictions for an entity, which is named by its own id or by that of one of its past rows."""
    graph = explainer.graph
    forecast = forecast_of(graph)
    is_past = node in graph.positions and bool(graph.labelled[graph.position(node)])
    entity = node.rpartition(AT)[0] if is_past else node
    dates = {f"{entity}{AT}{date_words(own.date)}": own.date for own in forecast.cut_offs} | {entity: forecast.as_of}
    items = [graph.positions[name] for name in dates if name in graph.positions] or [graph.position(node)]
    values = _values(graph, explainer.logits(explainer.budget.default)[items]).tolist()
    points = [
        HistoryPoint(
            node=graph.ids[item],
            date=dates[graph.ids[item]],
            value=value,
            label=graph.label(item),
            split=SPLITS[int(graph.split[item])],
        )
        for item, value in zip(items, values, strict=True)
    ]
    return History(entity=entity, points=points)


def _values(graph: Graph, logits: Tensor) -> Tensor:
    """Turn logits [n, C] into [n]: the probabilities of yes, or the predicted numbers."""
    return logits.double().softmax(1)[:, graph.class_position(YES)] if graph.task.has_classes else logits[:, 0]


def _last_time(graph: Graph, training: Graph) -> Tensor:
    """Return [I]. Where the previous window gave no answer, that is between yes and no, or the training mean."""
    texts = pd.Series(graph.carried[LAST_TIME])
    if graph.task.has_classes:
        return torch.tensor(texts.map({YES: 1, NO: 0}).fillna(0.5).to_numpy(float), device="cpu")
    usual = float(training.y[training.rows("train")].mean())
    return torch.tensor(pd.to_numeric(texts, errors="coerce").fillna(usual).to_numpy(float), device="cpu")


def _score(values: Tensor, truth: Tensor) -> float | None:
    if truth.is_floating_point():
        return rmse(values, truth)
    return roc_auc(torch.stack([-values, values], dim=1), truth.long())
