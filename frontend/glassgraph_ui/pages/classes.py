"""The Classes page: what is confused with what."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ClassSummary
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import with_usable_budget
from glassgraph_ui.panels import budget, class_panels
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import card, heading, loading, page_link
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View
from glassgraph_ui.wording import budget_label


def _frame(view: View) -> Component:
    slider = card(budget.slider(view.info.budget, view.address.budget), "Budget", "budget-card")
    children = [
        card(loading("confusion", className="padded"), "Confusion matrix", "drawing scroll", scrolls=True),
        slider if view.info.budget_changes_predictions else None,
        card(html.Div(id="class-scores", className="padded"), "Classes", "answer", scrolls=True),
    ]
    return html.Main(children, className="explore classes")


PAGE = Page(
    "classes",
    "Classes",
    _frame,
    start=with_usable_budget,
    applies=lambda view: view.info.data.classes,
    needs="a model that predicts classes",
)


@PAGE.section("confusion", "class-scores", depends_on=("budget",), timing="at-rest")
def _summary(view: View) -> Content:
    info = view.info
    split = "test" if info.scores.tested else "all"
    summary = view.get(ClassSummary, "classes", budget=view.address.budget, split=split)
    numbers = tools(info.name, "classes", budget=summary.budget, split=split)
    items = f"{split} {info.data.items.counted_as}s"
    at_budget = f"At a budget of {budget_label(summary.budget, info.budget)}"
    basis = at_budget if info.budget_changes_predictions else "The same at every budget"
    confusion = [
        heading(f"Confusion matrix: {items}", numbers),
        html.Small(f"{basis}. Click a cell to list its {info.data.items.counted_as}s."),
        class_panels.matrix(summary, info),
    ]
    if info.data.items.is_any_pair:
        confusion.append(html.Small("These are scored without the test links. The list reads them, and so may differ."))
    scores = [
        heading("Scores per class"),
        html.Small("Precision is the share of a class's predictions that are right; recall, the share of it found."),
        class_panels.scores(summary, info),
        html.P(["For what each class goes by, see the ", page_link("patterns", view.address, "patterns"), "."]),
    ]
    return {"confusion": confusion, "class-scores": scores}
