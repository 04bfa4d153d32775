"""The What-if page of a molecule: edit its SMILES, and see both structures and what changed."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import SMILES_ID, Explanation, ModelInfo, subject
from glassgraph_ui.address import QUESTION, Address
from glassgraph_ui.client import Api, ApiError, Json
from glassgraph_ui.figures import supply_scene
from glassgraph_ui.figures.elements import Scene, captions
from glassgraph_ui.panels import controls, legend, molecules, node_finder, node_list, outcome, verdict
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import aria, card, heading, loading, notice, page_link, warnings
from glassgraph_ui.sections import Content, Section, state_store
from glassgraph_ui.view import View


def applies(api: Api, info: ModelInfo, address: Address) -> bool:
    """Tell whether the explained item is a molecule whose SMILES is known."""
    if info.data.chemistry is None:
        return False
    return api.get(Explanation, info.name, "explanation", graph=address.node, limit=1).structure is not None


def page(info: ModelInfo, address: Address) -> Component:
    """Return the page's frame: the box and the two structures, beside the outcome."""
    back = page_link("‹ Explore", address, "explore", className="chip action")
    sides = [
        html.Div([html.Div(id=f"{side}-title"), canvas(f"{side}-graph")], className="side")
        for side in ("before", "after")
    ]
    drawing = [
        html.Div([back, *controls.class_choices(address, info)], className="toolbar"),
        html.Div([html.Div(id="smiles-form"), html.Div(id="smiles-problem")], className="smiles-editor"),
        html.Div(sides, className="sides"),
        html.Div(legend.node_keys(info), className="legend"),
    ]
    answer = [loading("outcome", **aria(live="polite")), html.Div(id="fragment-changes"), html.Div(id="outcome-words")]
    children = [
        state_store(address, info, SECTIONS),
        card(drawing, "Structures", "drawing"),
        card(answer, "Before and after", "answer", scrolls=True),
    ]
    return html.Main(children, className="explore two-cards")


def _explanation(view: View, **arguments: Any) -> Explanation:
    return view.answer(Explanation, "explanation", limit=supply_scene.nodes_drawn(view.info), **arguments)


def _picture(explanation: Explanation, info: ModelInfo) -> Scene:
    places = supply_scene.places_for(explanation, {})
    # Another molecule starts from an empty canvas, although the page's node is the same.
    identity = {"subject": explanation.node}
    picture = supply_scene.scene(explanation, info, places) | captions(explanation, info) | identity
    if explanation.explains is not None:
        picture["hint"] = f"What each atom adds to {subject(explanation.explains)}"
    return picture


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

    item = verdict.item_heading(before, info, is_judged=not view.address.smiles)
    result: list[Any] = [item, verdict.headline(after.prediction, info)]
    if view.address.smiles:
        result.append(html.Div(outcome.status(before, after, info), className="chips"))
        result += outcome.change(before, after, info)
    else:
        result.append(notice("Edit the SMILES, and the answers before and after will stand here."))
    result += warnings(after.warnings)
    panels: dict[str, Any] = {
        "outcome": result,
        "before-title": heading("As it is", tools(info.name, "explanation", **view.question)),
        "after-title": heading("Edited", tools(info.name, "explanation", **view.question | changed)),
        "outcome-words": [heading("Why, as edited" if view.address.smiles else "Why"), *outcome.words(worded)],
    }
    if view.address.smiles and before.molecule is not None and after.molecule is not None:
        panels["fragment-changes"] = molecules.changes(before.molecule, after.molecule)
    scenes = {"before-graph": _picture(before, info), "after-graph": _picture(after, info)}
    return Content(panels, {"scenes": scenes})


def _editor(view: View) -> Content:
    structure = view.get(Explanation, "explanation", **view.item, limit=1, reasons=False).structure
    smiles = view.address.smiles or (structure.smiles if structure else None)
    box = node_list.smiles_box("edited-smiles", "Edit the SMILES, or empty the box to start again", smiles, "Compare")
    return Content({"smiles-form": node_finder.form(_EDIT, box, keeps_text=True)})


def _edit(view: View) -> Content:
    smiles = view.form["edited-smiles"].strip()
    if smiles:
        try:
            view.get(Explanation, "explanation", smiles=smiles, limit=1, reasons=False)
        except ApiError as error:
            raise ApiError(f"{error} The structures below are unchanged.", error.unreachable) from None
    return Content(signals={"change": {"smiles": smiles}})


_EDIT = Section("edit-smiles", _edit, depends_on=("smiles",), panels=("smiles-problem",), timing="on-demand")
SECTIONS = (
    Section(
        "molecule-outcome",
        _outcome,
        depends_on=(*QUESTION, "smiles"),
        panels=("outcome", "before-title", "after-title", "fragment-changes", "outcome-words"),
        canvases=("before-graph", "after-graph"),
        timing="first",
    ),
    Section("smiles-editor", _editor, depends_on=("smiles",), panels=("smiles-form",), timing="at-rest"),
    _EDIT,
)
