"""Skeletal formulas of molecules and fragments. Points in the plane are complex numbers, with y growing downwards."""

from collections import Counter
from typing import NamedTuple

from glassgraph.render.templating import render
from glassgraph.schema.molecules import Atom, Bond, Structure

_BOND_LENGTH = 20
_MARGIN = 0.7 * _BOND_LENGTH
_LABEL_GAP = 0.34 * _BOND_LENGTH
_STRAND_GAP = 0.17 * _BOND_LENGTH
_LEAST_SIDE = 2.4 * _BOND_LENGTH
_INK = "#1C2230"
_ELEMENT_COLOURS = {"N": "#2457D6", "O": "#D02B2B", "S": "#9A7B00", "F": "#17853F", "Cl": "#17853F", "Br": "#96421C"}


class Strand(NamedTuple):
    """One of the parallel lines of a bond."""

    start: complex
    end: complex
    is_dashed: bool


def strands(bond: Bond, start: complex, end: complex, gap: float) -> list[Strand]:
    """Return a line for each order of a bond, `gap` apart. An aromatic bond has a dashed line beside a whole one."""
    sideways = 1j * gap * _direction(start, end)
    count = 2 if bond.aromatic else bond.order
    shifts = [sideways * (strand - (count - 1) / 2) for strand in range(count)]
    return [Strand(start + shift, end + shift, bond.aromatic and shift != shifts[0]) for shift in shifts]


def formula_svg(structure: Structure, standalone: bool = False) -> str:
    """Draw a structure as chemists do: carbons are corners, and a fragment's bonds to the rest are faint.

    Args:
        structure: A molecule or a fragment.
        standalone: Whether the picture is a file of its own, and not part of a page.
    """
    points = {atom.id: _BOND_LENGTH * complex(atom.x, -atom.y) for atom in structure.atoms}
    degrees = Counter(end for bond in structure.bonds for end in (bond.source, bond.target))
    labelled = {atom.id: atom for atom in structure.atoms if _needs_label(atom, degrees[atom.id])}
    outside = {atom.id for atom in structure.atoms if atom.element == "*"}

    lines = []
    for bond in structure.bonds:
        start = points[bond.source]
        end = points[bond.target]
        gap = _LABEL_GAP * _direction(start, end)
        if bond.source in labelled:
            start += gap
        if bond.target in labelled:
            end -= gap
        is_faint = bond.source in outside or bond.target in outside
        lines += [(strand, is_faint) for strand in strands(bond, start, end, _STRAND_GAP)]
    labels = [(points[atom.id], atom.text, _ELEMENT_COLOURS.get(str(atom.element), _INK)) for atom in labelled.values()]
    view_box = _view_box(list(points.values()))
    return render("formula.svg", view_box=view_box, lines=lines, labels=labels, ink=_INK, standalone=standalone)


def _direction(start: complex, end: complex) -> complex:
    return (end - start) / (abs(end - start) or 1)


def _needs_label(atom: Atom, degree: int) -> bool:
    is_corner = atom.element == "C" and atom.charge == 0 and degree > 1
    return atom.element not in (None, "*") and not is_corner


def _view_box(points: list[complex]) -> str:
    xs = [point.real for point in points]
    ys = [point.imag for point in points]
    width = max(max(xs) - min(xs) + 2 * _MARGIN, _LEAST_SIDE)
    height = max(max(ys) - min(ys) + 2 * _MARGIN, _LEAST_SIDE)
    left = (min(xs) + max(xs) - width) / 2
    top = (min(ys) + max(ys) - height) / 2
    return f"{left:.1f} {top:.1f} {width:.1f} {height:.1f}"
