"""The Model page: how well a model does beside plain ones, what it was trained on, and its limits."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import BaselineScores, ModelInfo, Performance, counted, figure, ranking
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.panels.header import method_title
from glassgraph_ui.panels.parts import card, heading, notice, table, warnings
from glassgraph_ui.sections import state_store
from glassgraph_ui.wording import budget_label, item_noun

_SCORES = {
    "accuracy": ("Accuracy", "the share of predictions that are right"),
    "roc_auc": ("ROC-AUC", "the chance that a member of a class is ranked above a non-member; 0.5 at random"),
    "pr_auc": ("PR-AUC", "the precision among the highest risks, averaged over all depths of the list"),
    "rmse": ("RMSE", "the typical size of an error; lower is better"),
}


def page(api: Api, info: ModelInfo, address: Address) -> Component:
    """Return the scoreboard beside the model's facts."""
    limits = html.Ul([html.Li(limit) for limit in info.limits], className="limits")
    facts = [
        html.H1(info.name),
        html.P(f"{method_title(info)}. {info.question or ''}", className="muted"),
        html.Dl([part for term, text in _facts(info).items() for part in (html.Dt(term), html.Dd(text))]),
        heading("What its explanations do not show"),
        limits,
        *warnings(info.data.warnings),
    ]
    children = [
        state_store(address, info, ()),
        card(facts, "About the model", "padded facts", scrolls=True),
        card(_scoreboard(info), "Scoreboard", "padded", scrolls=True),
    ]
    return html.Main(children, className="single halved")


def _facts(info: ModelInfo) -> dict[str, str]:
    data = info.data
    size = f"{counted(data.nodes, 'node')} and {counted(data.edges, 'directed edge')}"
    if data.graphs:
        size = f"{counted(data.graphs, 'graph')}, with {size}"
    facts = {"Predicts": data.target, "Data": f"{data.name}: {size}"}
    if info.snapshot is not None:
        facts["Answers on"] = f"{info.snapshot.name}, a newer snapshot of {counted(info.snapshot.nodes, 'node')}"
    if info.hops:
        facts["Reads"] = f"nodes up to {counted(info.hops, 'step')} away"
    facts["Default budget"] = budget_label(info.budget.default, info.budget)
    facts["Weights"] = f"{counted(info.parameters, 'parameter')}, seed {info.seed}, on {info.device}"
    facts["Fingerprint"] = info.fingerprint
    return facts


def _scoreboard(info: ModelInfo) -> list[Any]:
    scores = info.scores
    title = heading("Is it better than a plain model?")
    if not scores.tested:
        return [title, notice("The data has no labelled test part to score it on.")]
    names = [name for name in _SCORES if getattr(scores, name) is not None]
    rows = [[html.Strong(info.name), *_cells(scores, names)]]
    rows += [[baseline.name, *_cells(baseline, names)] for baseline in scores.baselines]
    return [
        title,
        html.Small(f"On {counted(scores.tested, f'test {item_noun(info)}')}, at the default budget."),
        table(["Model", *(_SCORES[name][0] for name in names)], rows, "figures-table scoreboard"),
        *(html.Small(f"{_SCORES[name][0]} is {_SCORES[name][1]}.") for name in names),
        html.P(ranking(scores)),
        *warnings(scores.warnings),
    ]


def _cells(scores: Performance | BaselineScores, names: list[str]) -> list[str]:
    cells = []
    for name in names:
        value = getattr(scores, name)
        if value is None:
            cells.append("–")
        else:
            cells.append(figure(value) if name == "rmse" else f"{value:.3f}")
    return cells
