"""The Patterns page: what the model goes by in general. It also names an answer's pattern on the Explore page."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Explanation, Patterns
from glassgraph_ui.page import Page
from glassgraph_ui.pages import explore
from glassgraph_ui.pages.start import with_usable_budget
from glassgraph_ui.panels import budget, pattern_cards
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import aria, card, heading, notice
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View


def _frame(view: View) -> Component:
    working = [notice("Reading the rationales and forming patterns…"), html.Progress(**aria(label="Forming patterns"))]
    children = [
        card(html.Div(working, id="patterns"), "Patterns", "padded", scrolls=True),
        card(budget.slider(view.info.budget, view.address.budget), "Budget", "budget-card"),
    ]
    return html.Main(children, className="patterns")


PAGE = Page(
    "patterns",
    "Patterns",
    _frame,
    start=with_usable_budget,
)


@PAGE.section("patterns", depends_on=("budget", "pattern"), timing="at-rest")
def _patterns(view: View) -> Content:
    info = view.info
    found = view.get(Patterns, "patterns", budget=view.address.budget)
    cards = [
        pattern_cards.pattern_card(pattern, found, info, is_chosen=pattern.id == view.address.pattern)
        for verdict in found.verdicts
        for pattern in found.patterns
        if pattern.label == verdict.label
    ]
    nothing = notice("At this budget, the rationales have nothing in common that reliably leads to one verdict.")
    children = [
        heading("What the model goes by", tools(info.name, "patterns", budget=found.budget)),
        html.Small(found.note),
        html.Div(cards, className="pattern-cards") if cards else nothing,
        *pattern_cards.unusual(found, info),
    ]
    return {"patterns": children}


@explore.PAGE.section("pattern", depends_on=("node", "budget"))
def _of_answer(view: View) -> Content:
    """It is asked for apart from the verdict, which must not wait for the patterns to be formed."""
    plain = {"limit": 1, "reasons": False, "sources": False}
    shown = view.get(Explanation, "explanation", **view.item, budget=view.address.budget, pattern=True, **plain)
    return {"pattern": pattern_cards.in_a_line(shown, view.info)}
