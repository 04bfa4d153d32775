"""A model's audit, the principal reasons of one verdict, and the budgets at which the judge failed."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.render.audit import tables
from glassgraph.schema import BudgetRange, Explanation, signed
from glassgraph.schema.audit import Audit, Check
from glassgraph_ui.client import route
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import aria, badge, heading, number, table
from glassgraph_ui.wording import file_stem, respelled

_MARKS = {True: ("✓", "good"), False: ("✕", "bad"), None: ("–", "")}


def audit_panel(audit: Audit, model: str) -> list[Component]:
    """Give each check a mark and its sentence. The tables behind them open on a click."""
    report = html.A(
        "Download the report",
        href=f"relay/{route(model, 'audit.html', by=audit.by)}",
        download=f"{file_stem(model, 'audit')}.html",
        className="chip action",
    )
    figures = [
        html.Details([html.Summary(title), table(*cells)], className="audit-table", open=title.startswith("By "))
        for title, cells in tables(audit).items()
    ]
    # What failed comes first, and what has no verdict last.
    checks = sorted(audit.checks, key=lambda check: (check.passed is None, check.passed))
    return [*map(_check, checks), *figures, html.Div([report, tools(model, "audit", by=audit.by)], className="chips")]


def _check(check: Check) -> Component:
    mark, kind = _MARKS[check.passed]
    words = html.Div([html.Strong(check.question), html.Small(respelled(check.text))])
    return html.Div([badge(f"{mark} {check.verdict}", kind), words], className="check", id=f"check-{check.name}")


def principal_reasons(explanation: Explanation) -> list[Component]:
    """List the columns that clearly push towards the verdict, if the model has such reasons."""
    if not explanation.principal_reasons:
        return []
    rows = [
        html.Li([html.Span(reason.text), number(signed(reason.contribution))], title=f"All terms of {reason.column}")
        for reason in explanation.principal_reasons
    ]
    return [heading(f"Principal reasons for {explanation.prediction.label}"), html.Ol(rows, className="principal")]


def misread_marks(stops: Sequence[float], allowed: BudgetRange) -> Component | None:
    """Return a strip to lie along a slider of these `stops`, which marks those where the judge failed."""
    step = 100 / max(len(stops) - 1, 1)
    marks = [
        html.Span(style={"left": f"{(position - 0.5) * step}%", "width": f"{step}%"})
        for position, stop in enumerate(stops)
        if allowed.is_misread(stop)
    ]
    about = "At the marked budgets, an independent judge reads the rationales otherwise than the model."
    return html.Div(marks, className="misread", title=about, role="img", **aria(label=about)) if marks else None
