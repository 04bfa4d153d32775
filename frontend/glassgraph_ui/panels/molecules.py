"""Panels of a model that counts substructures: fragments, and the training molecules that are most alike."""

from base64 import b64encode
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render.formula import formula_svg
from glassgraph.schema import ModelInfo, Structure, percent, signed
from glassgraph.schema.molecules import FragmentChange, MoleculeReport, SimilarMolecule, fragment_changes
from glassgraph_ui.panels.parts import badge, class_tag, clipped, heading, node_button, notice, number

_MOST_CHANGES = 12


def formula(structure: Structure | None, size: str = "") -> Component:
    """Return a skeletal formula, or an empty cell if there is none. `size` is a further CSS class."""
    if structure is None:
        return html.Span()
    svg = b64encode(formula_svg(structure, standalone=True).encode()).decode()
    return html.Img(src=f"data:image/svg+xml;base64,{svg}", alt=structure.smiles, className=f"formula {size}")


def fragment_words(name: str, count: str, smarts: str) -> Component:
    """Return a fragment's short name and how often it occurs, above its pattern."""
    title = html.Span([html.Span(f"{count}: ", className="muted"), name], className="name")
    return html.Span([title, html.Code(smarts, className="clip", title=smarts)], className="stack")


def nearest(report: MoleculeReport, info: ModelInfo) -> list[Component]:
    """List the training molecules that are most like the explained one, with their labels."""
    mark = badge("none is close", "warning") if report.unlike_training else html.Small("similarity")
    return [heading("Most similar in training", mark), *(_similar(molecule, info) for molecule in report.nearest)]


def changes(before: MoleculeReport, after: MoleculeReport) -> list[Component]:
    """List the fragments that came or went, with what each does to the score."""
    changed = fragment_changes(before, after)
    children = [heading("Fragments that came and went")]
    if not changed:
        return [*children, notice("The model counts the same fragments in both.")]
    children += [_change(change) for change in changed[:_MOST_CHANGES]]
    rest = changed[_MOST_CHANGES:]
    if rest:
        total = signed(sum(change.change for change in rest))
        children.append(html.Div([html.Small(f"and {len(rest)} more"), number(total, muted=True)], className="heading"))
    return children


def _similar(molecule: SimilarMolecule, info: ModelInfo) -> Component:
    label: Any = html.Span(f"{info.data.target} {molecule.label}", className="clip")
    if info.data.has_classes:
        label = class_tag(molecule.label, info.data.classes)
    about = html.Span([clipped(molecule.id), label], className="stack")
    structure = molecule.structure.without_hydrogens() if molecule.structure else None
    cells = [formula(structure, "wide"), about, number(percent(molecule.similarity))]
    return node_button(molecule.id, cells, "molecule-row")


def _change(change: FragmentChange) -> Component:
    counts = f"{change.count_before} before, {change.count_after} now"
    about = fragment_words(change.name, counts, change.smarts)
    return html.Div([formula(change.structure), about, number(signed(change.change))], className="molecule-row")
