"""Finding a node."""

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import SPLITS, ModelInfo, NodePage, NodeRow, percent
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, class_tag, data, dot, node_button, notice

PAGE_SIZE = 50
_FLAGS = {"misclassified": "Wrong", "unsure": "Unsure (<60%)"}


def panel(info: ModelInfo, address: Address) -> Component:
    classes = info.data.classes
    return html.Section(
        [
            html.Label(
                [
                    html.Span("Find a node", className="hidden-label"),
                    dcc.Input(
                        id="search",
                        type="search",
                        value=address.q,
                        placeholder="Find a node",
                        debounce=0.15,
                        autoComplete="off",
                    ),
                ]
            ),
            dcc.Checklist(
                [{"value": flag, "label": label} for flag, label in _FLAGS.items()],
                [flag for flag in _FLAGS if getattr(address, flag)],
                id="flags",
                className="toggles",
            ),
            html.Div(
                [
                    dcc.Dropdown(
                        classes,
                        address.label if address.label in classes else None,
                        id="label",
                        placeholder="True class",
                    ),
                    dcc.Dropdown(list(SPLITS), address.split, id="split", placeholder="Split", searchable=False),
                ],
                className="filters",
            ),
            html.Div(notice("Loading nodes…"), id="node-rows"),
        ],
        className="card finder",
        **aria(label="Nodes"),
    )


def rows(page: NodePage, classes: list[str]) -> list[Component]:
    if not page.nodes:
        return [notice("No node fits. Clear the search or a filter.")]
    end = page.offset + len(page.nodes)
    titles = [html.Span(title) for title in ("Id", "True", "Predicted")]
    return [
        html.Div([*titles, html.Span("p", title="Probability with everything kept")], className="node-row titles"),
        html.Div([_row(node, classes) for node in page.nodes], className="scroll", key=str(page.offset)),
        html.Div(
            [
                html.Span(f"{page.offset + 1:,}–{end:,} of {page.total:,}"),
                _turn("‹", "Previous page", max(page.offset - PAGE_SIZE, 0), page.offset == 0),
                _turn("›", "Next page", end, end >= page.total),
            ],
            className="pager",
        ),
    ]


def _turn(sign: str, label: str, offset: int, disabled: bool) -> Component:
    return html.Button(sign, disabled=disabled, className="quiet", **aria(label=label), **data(offset=str(offset)))


def _row(node: NodeRow, classes: list[str]) -> Component:
    wrong = node.label not in (None, node.predicted)
    truth = [dot(node.label, classes), html.Span("✗", className="wrong") if wrong else None]
    cells = [
        html.Span(node.id, className="clip", title=node.id),
        html.Span(truth if node.label is not None else "–", title=node.label or "No label", className="tag"),
        class_tag(node.predicted, classes),
        html.Span(percent(node.confidence), className="number"),
    ]
    return node_button(node.id, cells, "node-row")
