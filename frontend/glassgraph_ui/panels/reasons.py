"""The reasons for one prediction. Each opens to the names, values and rows behind it."""

from collections.abc import Mapping

from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.schema import Cell, Explanation, ModelInfo, Reason, SourceRows, Witness, counted, percent, shown_cell
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import bar, heading, node_button
from glassgraph_ui.wording import edge_text

_MOST_REASONS = 5
_MOST_REASONS_WITHOUT_PICTURE = 20


def reasons(explanation: Explanation, info: ModelInfo) -> list[Component]:
    """List the strongest reasons, if the data has names and columns to give them in."""
    if not explanation.reasons:
        return []
    most = _MOST_REASONS if info.data.items.views else _MOST_REASONS_WITHOUT_PICTURE
    strongest = max(abs(reason.weight) for reason in explanation.reasons) or 1
    listed = [_reason(reason, strongest, info) for reason in explanation.reasons[:most]]
    return [heading("Reasons", html.Small("open one for its values")), *listed]


def _reason(reason: Reason, strongest: float, info: ModelInfo) -> Component:
    summary = [html.Span(reason.text), _strength(reason.weight / strongest)]
    details = []
    if reason.rows is not None:
        details.append(_source_rows(reason.rows, info))
    elif reason.column is not None:
        details.append(_values({f"its own {reason.column}": reason.value}))
    details += [_witness(witness, info) for witness in reason.nodes]
    return html.Details([html.Summary(summary), *details], className="reason")


def _strength(share: float) -> Component:
    """A bar and no number, since a weight may be attention, log-odds or the target's own unit."""
    side = "for" if share >= 0 else "against"
    about = f"Speaks {side} it, {percent(abs(share))} as strongly as the strongest reason"
    return html.Span(bar(abs(share), palette.FOR if share >= 0 else palette.AGAINST), title=about)


def _witness(witness: Witness, info: ModelInfo) -> Component:
    name = f"{witness.name} ({witness.id})" if witness.name else witness.id
    children = [node_button(witness.id, name, "witness", info.data.items.picks), _values(witness.values)]
    directed = info.data.has_arrows
    # An undirected edge comes once for each direction.
    for edge in witness.edges if directed or info.data.items.has_ends else witness.edges[:1]:
        children += [html.Small(edge_text(edge.source, edge.target, directed)), _values(edge.values)]
    return html.Div(children)


def _values(values: Mapping[str, Cell]) -> Component:
    terms: list[Component] = []
    for column, cell in values.items():
        terms += [html.Dt(column), html.Dd(shown_cell(cell))]
    return html.Dl(terms)


def _source_rows(source: SourceRows, info: ModelInfo) -> Component:
    count = f"{counted(source.total, 'row')} of {source.table}"
    if source.total > len(source.rows):
        count = f"The first {len(source.rows)} of {count}"
    # The column that the feature reads comes first, where it is seen without scrolling.
    order = sorted(range(len(source.columns)), key=lambda position: source.columns[position] != source.value_column)
    head = html.Tr([html.Th(source.columns[position]) for position in order])
    rows = [html.Tr([html.Td(shown_cell(row[position])) for position in order]) for row in source.shown_rows()]
    table = html.Table([html.Thead(head), html.Tbody(rows)], className="valued" if source.value_column else "")
    everything = tools(info.name, "rows", table={}, node=source.node, column=source.column)
    title = html.Div([html.Small(count), everything], className="heading")
    return html.Div([title, html.Div(table, className="source-rows", tabIndex=0) if rows else None])
