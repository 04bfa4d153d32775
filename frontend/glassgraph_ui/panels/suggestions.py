"""For a model of links: the form that takes any pair, and a node's likeliest new links."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Explanation, Explanations, percent
from glassgraph_ui.figures.elements import names_of
from glassgraph_ui.panels import controls, node_finder
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import changes, choice_chip, clipped, data, field, heading, notice, number
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View

_TOP = 10


def pair_form(view: View) -> Component:
    """Return the boxes for the two ends. Its page needs `chosen_pair` among its forms."""
    pairing = view.info.data.pairing
    titles = (pairing and pairing.roles) or ("From", "To")
    boxes = [
        field(title, node_finder.node_input(name, "ends"))
        for title, name in zip(titles, ("pair-source", "pair-target"), strict=True)
    ]
    advice = [html.Small("Give two nodes for their link, or one for suggestions."), html.Button("Go", className="chip")]
    return controls.form(chosen_pair, [html.Div(boxes, className="form-row"), html.Div(advice, className="heading")])


def chosen_pair(view: View) -> Content:
    """Answer `pair_form`. One node alone opens its likeliest link."""
    typed = [text for name in ("pair-source", "pair-target") if (text := view.form[name].strip())]
    if len(typed) == 2:
        return {"change": {"node": node_finder.find_pair(view, *typed)}}
    node = node_finder.find_node(view, "".join(typed))
    best = view.get(Explanations, "suggestions", node=node, top=1, budget=0, reasons=False).explanations
    opened = {"node": best[0].node} if best else {}
    return {"change": opened | {"inspected": node, "listing": None}}


def suggestions(view: View) -> Content:
    """List the likeliest new links of the inspected node, which is at first the pair's source."""
    if view.address.listing != "suggested":
        return {}
    offered = view.own_nodes
    node = view.address.inspected or next(iter(offered))
    if node not in offered:
        offered = offered | {node: node_finder.display_name(view, node)}
    found = view.get(Explanations, "suggestions", node=node, top=_TOP, limit=2).explanations
    rows = [_row(explanation, node, str(view.info.data.positive)) for explanation in found]
    children = [
        heading("Likeliest new links of", tools(view.info.name, "suggestions", node=node, top=_TOP)),
        html.Div([choice_chip(name, one == node, inspected=one) for one, name in offered.items()], className="chips"),
        html.Div(rows or notice("It has every link that it could have."), className="scroll", key=node),
    ]
    return {"suggestions": children}


def _row(explanation: Explanation, node: str, linked: str) -> Component:
    (other,) = (end for end in explanation.ends or () if end != node)
    name = names_of(explanation.nodes).get(other, other)
    is_likely = explanation.prediction.label == linked
    reason = next((one.text for one in explanation.principal_reasons if is_likely), "Unlikely")
    cells = [
        html.Span([clipped(name), html.Small(reason)], className="stack"),
        number(percent(explanation.prediction.probabilities[linked])),
    ]
    opens = changes(node=explanation.node, inspected=node)
    return html.Button(cells, className="node-row", **data(node=explanation.node), **opens)
