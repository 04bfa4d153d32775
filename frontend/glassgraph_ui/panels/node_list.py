"""Finding a node."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, SPLITS, ModelInfo, NodePage, NodeRow, percent
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, class_choice, class_tag, data, dot, field, node_button, notice, search_box

PAGE_SIZE = 50
_SHORT_ID = 5


def panel(info: ModelInfo, address: Address) -> Component:
    classes, unit = info.data.classes, info.data.unit
    flags = {"misclassified": "Wrong", "unsure": "Unsure (<60%)"} if classes else {"misclassified": "Far off"}
    options: Any = [{"value": flag, "label": label} for flag, label in flags.items()]
    split = dcc.Dropdown(list(SPLITS), address.split, id="split", placeholder="Split", searchable=False)
    return html.Section(
        [
            _smiles_box(address) if info.data.chemistry else None,
            search_box("search", f"Find a {unit}", address.q),
            dcc.Checklist(options, [flag for flag in flags if getattr(address, flag)], id="flags", className="toggles"),
            html.Div(
                [
                    class_choice("label", classes, address.label, "True"),
                    class_choice("predicted", classes, address.predicted, "Predicted"),
                    split,
                ],
                className="filters",
            ),
            html.Div(notice("Loading…"), id="node-rows", className="" if classes else "values"),
        ],
        className="card finder",
        **aria(label=f"{unit.title()}s"),
    )


def _smiles_box(address: Address) -> Component:
    pasted = address.node.removeprefix(SMILES_ID) if address.node and address.node.startswith(SMILES_ID) else ""
    box = dcc.Input(
        id="smiles", value=pasted, placeholder="Cc1ccccc1[N+](=O)[O-]", autoComplete="off", spellCheck=False
    )
    explain = html.Button("Explain", className="chip", **data(action="smiles"))
    return html.Div([field("Paste a SMILES", box), explain], className="form-row")


def rows(page: NodePage, info: ModelInfo, search: str) -> list[Component]:
    if not page.nodes:
        return [notice(f"No {info.data.unit} fits. Clear the search or a filter.")]
    classes = info.data.classes
    end = page.offset + len(page.nodes)
    titles = [html.Span(title) for title in ("Name" if page.nodes[0].name else "Id", "True", "Predicted")]
    longest = max(len(node.name or node.id) for node in page.nodes)
    titles += (
        [
            html.Span(
                "Risk" if info.data.positive else "p",
                title=f"Probability of {info.data.positive or 'the predicted class'} with everything kept",
            )
        ]
        if classes
        else []
    )
    listed = [
        html.Div(titles, className="node-row titles"),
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
    return [
        html.Div(
            listed, className="rows named" if longest > _SHORT_ID else "rows", **data(search=search.strip().lower())
        )
    ]


def _turn(sign: str, label: str, offset: int, disabled: bool) -> Component:
    return html.Button(sign, disabled=disabled, className="quiet", **aria(label=label), **data(offset=str(offset)))


def _row(node: NodeRow, classes: list[str]) -> Component:
    name, cross = (
        html.Span(node.name or node.id, className="clip", title=f"{node.name or ''} {node.id}".strip()),
        html.Span("✗" * node.wrong, className="wrong"),
    )
    cells: list[Component]
    if node.confidence is None:
        cells = [html.Span([node.label or "–", cross], className="tag"), html.Span(node.predicted, className="number")]
    else:
        truth = "–" if node.label is None else [dot(node.label, classes), cross]
        cells = [
            html.Span(truth, title=node.label or "No label", className="tag"),
            class_tag(node.predicted, classes),
            html.Span(percent(node.confidence if node.risk is None else node.risk), className="number"),
        ]
    return node_button(node.id, [name, *cells], "node-row")
