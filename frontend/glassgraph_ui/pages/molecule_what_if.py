"""The What-if page of a molecule: edit its SMILES, and see both structures and what changed."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render.picture import layout
from glassgraph.schema import SMILES_ID, Explanation, ModelInfo, Structure, subject
from glassgraph_ui.address import QUESTION
from glassgraph_ui.client import ApiError, Json
from glassgraph_ui.figures import supply_scene
from glassgraph_ui.figures.elements import Scene
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import class_choice, controls, legend, molecules, node_list, outcome
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import aria, card, heading, loading, page_link
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View


def _has_smiles(view: View) -> bool:
    return view.info.data.chemistry is not None and _structure(view) is not None


def _structure(view: View) -> Structure | None:
    return view.get(Explanation, "explanation", **view.item, limit=1, reasons=False).structure


def _frame(view: View) -> Component:
    info = view.info
    address = view.address
    back = page_link("‹ Explore", address, "explore", className="chip action")
    sides = [
        html.Div([html.Div(id=f"{side}-title"), canvas(f"{side}-graph")], className="side")
        for side in ("before", "after")
    ]
    drawing = [
        html.Div([back, *class_choice.frame(address, info)], className="toolbar"),
        html.Div(id="smiles-form", className="smiles-editor"),
        html.Div(sides, className="sides"),
        html.Div(legend.node_keys(info), className="legend"),
    ]
    answer = [loading("outcome", **aria(live="polite")), html.Div(id="fragment-changes"), html.Div(id="outcome-words")]
    children = [
        card(drawing, "Structures", "drawing"),
        card(answer, "Before and after", "answer", scrolls=True),
    ]
    return html.Main(children, className="explore two-cards")


PAGE = Page("what-if", "Explore", _frame, completed, _has_smiles, sections=[class_choice.SECTION])


def _explanation(view: View, **arguments: Any) -> Explanation:
    return view.answer(Explanation, "explanation", limit=view.info.data.items.most_drawn, **arguments)


def _picture(explanation: Explanation, other: Explanation, info: ModelInfo) -> Scene:
    places = layout(explanation, {})
    # Another molecule starts from an empty canvas, although the page's node is the same.
    identity = {"subject": explanation.node}
    picture = supply_scene.scene(explanation, info, places, beside=other.nodes) | identity
    if explanation.explains is not None:
        picture["hint"] = f"What each atom adds to {subject(explanation.explains)}"
    return picture


@PAGE.section(
    *("outcome", "before-title", "after-title", "before-graph", "after-graph", "fragment-changes", "outcome-words"),
    depends_on=(*QUESTION, "smiles"),
    timing="first",
)
def _outcome(view: View) -> Content:
    info = view.info
    before = _explanation(view)
    changed: Json = {"graph": SMILES_ID + view.address.smiles} if view.address.smiles else {}
    # The words are about the edited molecule's own verdict.
    worded = _explanation(view, **changed)
    # Both pictures must explain the same class, or their contributions could not be set against each other.
    if before.explains is not None and info.data.has_classes:
        changed["label"] = before.explains.label
    after = _explanation(view, **changed)

    content: Content = {
        "outcome": outcome.before_and_after(before, after, info, is_edited=bool(view.address.smiles)),
        "before-graph": _picture(before, after, info),
        "after-graph": _picture(after, before, info),
        "before-title": heading("As it is", tools(info.name, "explanation", **view.question)),
        "after-title": heading("Edited", tools(info.name, "explanation", **view.question | changed)),
        "outcome-words": [heading("Why, as edited" if view.address.smiles else "Why"), *outcome.words(worded)],
    }
    if view.address.smiles and before.molecule is not None:
        # At the largest budget, since a fragment has its drawing only where it is in the rationale.
        old, new = (
            view.answer(Explanation, "explanation", **side, budget=info.budget.max, limit=1) for side in ({}, changed)
        )
        if old.molecule is not None and new.molecule is not None:
            content["fragment-changes"] = molecules.changes(old.molecule, new.molecule)
    return content


@PAGE.section("smiles-form", depends_on=("smiles",), timing="at-rest")
def _editor(view: View) -> Content:
    structure = _structure(view)
    smiles = view.address.smiles or (structure.smiles if structure else None)
    box = node_list.smiles_box("edited-smiles", "Edit the SMILES, or empty the box to start again", smiles, "Compare")
    return {"smiles-form": controls.form(_edit, box, keeps_text=True)}


@PAGE.form
def _edit(view: View) -> Content:
    smiles = view.form["edited-smiles"].strip()
    if smiles:
        try:
            view.get(Explanation, "explanation", smiles=smiles, limit=1, reasons=False)
        except ApiError as error:
            raise ApiError(f"{error} The structures below are unchanged.", error.unreachable) from None
    return {"change": {"smiles": smiles}}
