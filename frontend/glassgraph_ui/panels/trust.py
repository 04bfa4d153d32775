"""Scores beside their random controls, and what the model's explanations leave out."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import MARGIN, SCORE_MEANINGS, Fidelity, ModelInfo, Score, figure, percent, ranking
from glassgraph_ui.client import item
from glassgraph_ui.panels.budget import written
from glassgraph_ui.panels.parts import heading, notice, tools

_LOWER_IS_BETTER = ("entropy",)


def scores(fidelity: Fidelity, info: ModelInfo) -> list[Component]:
    listed: dict[str, Score] = {name: score for name in SCORE_MEANINGS if (score := getattr(fidelity, name, None))}
    better = {name for name, score in listed.items() if _lead(name, score) > MARGIN}
    warnings = list(fidelity.warnings)
    if not better & {"agreement", "sufficiency", "necessity"}:
        warnings.append(
            "Here a random rationale of the same size does as well"
            + (" for the verdict." if better - set(_LOWER_IS_BETTER) else ".")
        )
    titles = [html.Span(f"At budget {written(fidelity.budget, info.budget)}"), html.Span("This"), html.Span("Random")]
    return [
        heading("Can I trust it?", tools(info.name, "fidelity", **item(info, fidelity.node), budget=fidelity.budget)),
        html.Div(titles, className="score titles"),
        *(_row(name, score, name in better) for name, score in listed.items()),
        *(notice(warning, "warning") for warning in warnings),
    ]


def _lead(name: str, score: Score) -> float:
    if score.value is None or score.random is None:
        return 0
    return (score.value - score.random) * (-1 if name in _LOWER_IS_BETTER else 1)


def _row(name: str, score: Score, better: bool) -> Component:
    title, meaning = SCORE_MEANINGS[name]
    value, random = ("n/a" if number is None else f"{number:z.2f}" for number in (score.value, score.random))
    cells = [
        html.Span(title),
        html.Span(
            value, className="number better" if better else "number", title="Better than random" if better else None
        ),
        html.Span(random, className="number muted"),
        html.Small(score.note or meaning),
    ]
    return html.Div(cells, className="score", id=f"score-{name}")


def about(info: ModelInfo) -> list[Component]:
    data, tested = info.data, info.scores
    facts = f"{info.title}, {info.recipe} recipe, seed {info.seed}, {info.parameters:,} parameters, on {info.device}. "
    graphs = f"{data.graphs:,} graphs, " if data.graphs else ""
    facts += f"{data.name} has {graphs}{data.nodes:,} nodes and {data.edges:,} directed edges."
    if tested.rmse is not None and tested.baseline_rmse is not None:
        facts += f" The test error (RMSE) is {figure(tested.rmse)}; that of the mean is {figure(tested.baseline_rmse)}."
    if tested.accuracy is not None and tested.majority_accuracy is not None:
        facts += (
            f" By default, test accuracy is {percent(tested.accuracy)}; always answering the commonest "
            f"class gives {percent(tested.majority_accuracy)}."
        )
    return [
        heading("What this does not show"),
        html.Ul([html.Li(limit) for limit in info.limits], className="limits"),
        heading("This model"),
        html.P(f"{facts} {ranking(tested)}", className="muted"),
        *(notice(warning, "warning") for warning in data.warnings),
    ]
