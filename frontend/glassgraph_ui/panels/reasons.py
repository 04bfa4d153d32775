"""The reasons for one prediction, with the names and raw values behind them."""

from collections.abc import Mapping

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Cell, Explanation, Reason, Witness, percent, shown_cell
from glassgraph_ui.panels.parts import heading, node_button

_SHOWN = 5


def reasons(shown: Explanation) -> Component | None:
    if not shown.reasons:
        return None
    listed = [_reason(reason) for reason in shown.reasons[:_SHOWN]]
    return html.Div([heading("Reasons", html.Small("open one for its values")), *listed], id="case-reasons")


def _reason(reason: Reason) -> Component:
    share = (
        None
        if reason.column
        else html.Span(percent(reason.weight), title="Share of attention", className="number muted")
    )
    own = [_values({f"its own {reason.column}": reason.value})] if reason.column else []
    return html.Details(
        [html.Summary([html.Span(reason.text), share]), *own, *map(_witness, reason.nodes)], className="reason"
    )


def _witness(other: Witness) -> Component:
    edges = [
        part for edge in other.edges for part in (html.Small(f"{edge.source} → {edge.target}"), _values(edge.values))
    ]
    name = node_button(other.id, f"{other.name} ({other.id})" if other.name else other.id, "witness")
    return html.Div([name, _values(other.values), *edges])


def _values(values: Mapping[str, Cell]) -> Component:
    return html.Dl([part for name, cell in values.items() for part in (html.Dt(name), html.Dd(shown_cell(cell)))])
