"""The Model page: its audit, how well it does beside plain ones, what it was trained on, and its limits."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo, counted, percent, ranking
from glassgraph.schema.audit import Audit
from glassgraph.schema.forecasts import Backtest
from glassgraph.schema.scoreboard import Scoreboard
from glassgraph_ui.address import Address
from glassgraph_ui.page import Page
from glassgraph_ui.panels.audit import audit_panel
from glassgraph_ui.panels.controls import name_choice
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.forecast import backtest_panel, is_forecast
from glassgraph_ui.panels.header import method_title
from glassgraph_ui.panels.parts import card, class_tag, heading, link, notice, table, warnings
from glassgraph_ui.panels.scoreboard import scoreboard_panel
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View
from glassgraph_ui.wording import budget_label, data_size


def _frame(view: View) -> Component:
    info = view.info
    upkeep = Address(page="data", model=info.name, manage=info.name)
    limits = html.Ul([html.Li(limit) for limit in info.limits], className="limits")
    facts = [
        html.H1(info.name),
        html.P(f"{method_title(info)}. {info.question or ''}", className="muted"),
        html.Dl([part for term, text in _facts(info).items() for part in (html.Dt(term), html.Dd(text))]),
        html.Div(link("Newer data, drift and threshold ›", upkeep, className="chip action"), className="chips"),
        heading("What its explanations do not show"),
        limits,
        *warnings(info.data.warnings),
    ]
    scores = [
        heading("Is it better than a plain model?", tools(info.name, "scoreboard")),
        html.Div(notice("Training plain models on the same split…"), id="scoreboard"),
        html.Div(id="backtest"),
        *_class_scores(info),
        html.P(ranking(info.scores)),
        *warnings(info.scores.warnings),
    ]
    children = [
        card(facts, "About the model", "padded facts", scrolls=True),
        card(_audit_frame(info, view.address), "Audit", "padded", scrolls=True),
        card(scores, "Scores", "padded", scrolls=True),
    ]
    return html.Main(children, className="single thirds")


def _audit_frame(info: ModelInfo, address: Address) -> list[Component]:
    reading = info.data.reading
    columns = [] if reading is None else list(reading.carried)
    if reading:
        columns += [encoder.column for encoder in reading.encoders if encoder.features and encoder.kind != "text"]
    choice = name_choice(address, "by", columns, "Compare groups by…") if columns else None
    waiting = "Training a judge, which can take minutes…" if info.budget_changes_predictions else "Checking…"
    return [heading("Audit", choice), html.Div(notice(waiting), id="audit")]


def _facts(info: ModelInfo) -> dict[str, str]:
    data = info.data
    size = data_size(info, data.nodes, data.edges, data.graphs)
    if network := data.pairing:
        size = f"{counted(network.nodes, 'node')} and {counted(network.edges, network.kind)}"
    facts = {"Predicts": data.target, "Data": f"{data.name}: {size}"}
    if data.reading and data.reading.forecast:
        facts["Predicts"] = data.reading.forecast.words
    if info.snapshot is not None:
        newer = data_size(info, info.snapshot.nodes, info.snapshot.edges, info.snapshot.graphs)
        facts["Answers on"] = f"newer data, {', '.join(info.snapshot.files)}: {newer}"
    if info.candidates:
        tried = [f"{one.title} {one.score:.3f}" for one in info.candidates if one.score is not None]
        facts["Chosen among"] = f"{', '.join(tried)} ({data.score_title} on the validation part)"
    if info.hops:
        facts["Reads"] = f"nodes up to {counted(info.hops, 'step')} away"
    facts["Default budget"] = budget_label(info.budget.default, info.budget)
    facts["Weights"] = f"{counted(info.parameters, 'parameter')}, seed {info.seed}, on {info.device}"
    facts["Fingerprint"] = info.fingerprint
    return facts


def _class_scores(info: ModelInfo) -> list[Component]:
    if not info.scores.classes:
        return []
    rows = []
    for scored in info.scores.classes:
        cells = ["–" if share is None else percent(share) for share in (scored.precision, scored.recall)]
        cells.append("–" if scored.pr_auc is None else f"{scored.pr_auc:.2f}")
        rows.append([class_tag(scored.name, info.data.classes), f"{scored.support:,}", *cells])
    return [
        heading("Each class, at the default budget" if info.budget_changes_predictions else "Each class"),
        html.Small("Precision is the share of a class's predictions that are right; recall, the share of it found."),
        table(["Class", "Tested", "Precision", "Recall", "PR-AUC"], rows),
    ]


PAGE = Page("model", "Model", _frame)


@PAGE.section("backtest", when=is_forecast)
def _backtest(view: View) -> Content:
    return {"backtest": backtest_panel(view.get(Backtest, "backtest"), view.info)}


@PAGE.section("scoreboard", timing="first")
def _scoreboard(view: View) -> Content:
    return {"scoreboard": scoreboard_panel(view.get(Scoreboard, "scoreboard"))}


@PAGE.section("audit", depends_on=("by",))
def _audit(view: View) -> Content:
    return {"audit": audit_panel(view.get(Audit, "audit", by=view.address.by), view.info.name)}
