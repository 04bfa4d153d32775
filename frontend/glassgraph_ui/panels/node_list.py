"""The list of nodes, with its search and filters."""

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, SPLITS, ModelInfo, NodePage, NodeRow, percent
from glassgraph_ui.address import Address
from glassgraph_ui.client import Json
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.parts import class_tag, clipped, dot, field, node_button, notice, number
from glassgraph_ui.wording import budget_text

PAGE_SIZE = 50
_SHORT_ID = 5


def query(info: ModelInfo, address: Address) -> Json:
    """Return the arguments of the route `nodes` that the address's filters stand for."""
    arguments = address.model_dump(include={"q", "misclassified", "unsure", "label", "predicted", "split"})
    if info.budget_changes_predictions:
        arguments["budget"] = address.budget
    if info.data.positive is not None:
        arguments["order"] = "risk"
    return arguments


def filters(info: ModelInfo, address: Address) -> list[Component]:
    """Return the controls that narrow the list, apart from its search."""
    classes = info.data.classes
    choices = [controls.name_choice(address, "split", list(SPLITS), "Split")]
    if info.data.has_classes:
        toggles = [
            controls.toggle(address, "misclassified", "Wrong"),
            controls.toggle(address, "unsure", "Unsure", "The likeliest class is under 60%"),
        ]
        choices = [
            controls.name_choice(address, "label", classes, "True"),
            controls.name_choice(address, "predicted", classes, "Predicted"),
            *choices,
        ]
    else:
        toggles = [controls.toggle(address, "misclassified", "Far off", "Off by over twice the usual error")]
    return [html.Div(toggles, className="chips"), html.Div(choices, className="filters")]


def smiles_box(name: str, title: str, smiles: str | None, action: str) -> Component:
    """Return a form's box for a molecule, with its button."""
    box = dcc.Input(
        id=name,
        name=name,
        value=(smiles or "").removeprefix(SMILES_ID),
        placeholder="Cc1ccccc1[N+](=O)[O-]",
        autoComplete="off",
        spellCheck=False,
    )
    return html.Div([field(title, box), html.Button(action, className="chip")], className="form-row")


def rows(page: NodePage, info: ModelInfo, address: Address) -> Component:
    """Return a page of the list, under its titles and above its pager."""
    if not page.nodes:
        return notice(f"No {info.data.items.noun} fits. Clear the search or a filter.")
    if not info.data.has_classes:
        layout = "values"
    elif max(len(node.name or node.id) for node in page.nodes) > _SHORT_ID:
        layout = "named"
    else:
        layout = ""
    listed = html.Div([_row(node, info) for node in page.nodes], className="scroll", key=str(page.offset))
    children = [_titles(page, info), listed, controls.pager(page, PAGE_SIZE, "offset", "page", _basis(info, address))]
    return html.Div(children, className=f"rows {layout}")


def _basis(info: ModelInfo, address: Address) -> Component | None:
    if not info.budget_changes_predictions or address.budget is None:
        return None
    return html.Small(f"at budget {budget_text(address.budget, info.budget)}")


def _titles(page: NodePage, info: ModelInfo) -> Component:
    titles = [html.Span("Name" if page.nodes[0].name else "Id"), html.Span("True"), html.Span("Predicted")]
    if page.nodes[0].risk is not None:
        titles.append(
            html.Span("Link" if info.data.items.is_any_pair else "Risk", title=f"Probability of {info.flagged}")
        )
    elif info.data.has_classes:
        titles.append(html.Span("Sure", title="Probability of the predicted class"))
    return html.Div(titles, className="node-row titles")


def _row(node: NodeRow, info: ModelInfo) -> Component:
    name: Component = clipped(node.id)
    if node.name and node.name != node.id:
        name = html.Span(
            [html.Span(node.name, className="name"), html.Small(node.id, className="clip")], className="stack"
        )
    cross = html.Span("✗", className="wrong") if node.wrong else None
    if node.confidence is None:
        cells = [html.Span([node.label or "–", cross], className="tag"), number(node.predicted)]
    else:
        classes = info.data.classes
        truth = ["–"] if node.label is None else [dot(node.label, classes), cross]
        cells = [
            html.Span(truth, title=node.label or "No label", className="tag"),
            class_tag(node.predicted, classes),
            number(percent(node.confidence if node.risk is None else node.risk)),
        ]
    return node_button(node.id, [name, *cells], "node-row")
