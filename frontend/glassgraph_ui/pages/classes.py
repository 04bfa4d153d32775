"""The Classes page: what is confused with what, and what each class goes by."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ClassSummary
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import usable_budget
from glassgraph_ui.panels import budget, class_panels
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import card, heading, loading
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View
from glassgraph_ui.wording import budget_label

_MEASURES = {"contribution": "mean contribution", "gradient × input": "gradient × input, a rough estimate"}


def _frame(view: View) -> Component:
    children = [
        card(loading("confusion", className="padded"), "Confusion matrix", "drawing scroll", scrolls=True),
        card(budget.slider(view.info.budget, view.address.budget), "Budget", "budget-card"),
        card(html.Div(id="profiles"), "Classes", "answer", scrolls=True),
    ]
    return html.Main(children, className="explore classes")


PAGE = Page(
    "classes",
    "Classes",
    _frame,
    start=lambda view: view.address.replaced(budget=usable_budget(view.address.budget, view.info.budget)),
    applies=lambda view: view.info.data.classes,
    needs="a model that predicts classes",
)


@PAGE.section("confusion", "profiles", depends_on=("budget",), timing="at-rest")
def _summary(view: View) -> Content:
    info = view.info
    split = "test" if info.scores.tested else "all"
    summary = view.get(ClassSummary, "classes", budget=view.address.budget, split=split)
    numbers = tools(info.name, "classes", budget=summary.budget, split=split)
    items = f"{split} {info.data.items.noun}s"
    at_budget = f"At a budget of {budget_label(summary.budget, info.budget)}"
    basis = at_budget if info.budget_changes_predictions else "The same at every budget"
    confusion = [
        heading(f"Confusion matrix: {items}", numbers),
        html.Small(f"{basis}. Click a cell to list its {info.data.items.noun}s."),
        class_panels.matrix(summary, info),
        heading("Scores per class"),
        html.Small("Precision is the share of a class's predictions that are right; recall, the share of it found."),
        class_panels.scores(summary, info),
    ]
    has_features = any(profile.features for profile in summary.classes)
    how_to_read = [f"{at_budget}, over the {items} predicted as that class."]
    if "edges" in info.capabilities:
        how_to_read.append("The bars show which classes their edges come from.")
    if has_features:
        how_to_read.append(f"Features are ranked by {_MEASURES[summary.feature_measure]}.")
    profiles = [
        heading("What each class goes by"),
        html.Small(" ".join(how_to_read)),
        html.Div([class_panels.profile(one, info.data.classes) for one in summary.classes], className="profiles"),
    ]
    return {"confusion": confusion, "profiles": profiles}
