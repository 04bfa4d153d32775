"""Skeletal formulas of molecules and fragments, as small SVG pictures."""

from base64 import b64encode
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, tostring

from glassgraph.schema import Atom, Bond, Structure

# In bond lengths.
_MARGIN = 0.7
_LABEL_GAP = 0.32
_LINE_GAP = 0.17
_LEAST_SIDE = 3.0
_INK = "#1C2230"
_ELEMENT_COLOURS = {"N": "#2457D6", "O": "#D02B2B", "S": "#9A7B00", "F": "#17853F", "Cl": "#17853F", "Br": "#96421C"}


def charge_text(charge: int) -> str:
    """Write a charge as chemists do, such as "+" or "2−"."""
    if charge == 0:
        return ""
    sign = "+" if charge > 0 else "−"
    return sign if abs(charge) == 1 else f"{abs(charge)}{sign}"


def formula_url(structure: Structure) -> str:
    """Return the skeletal formula as a data URL. A fragment's bonds to the rest of a molecule are faint."""
    points = {atom.id: complex(atom.x, -atom.y) for atom in structure.atoms}
    degrees = Counter(end for bond in structure.bonds for end in (bond.source, bond.target))
    labels = {atom.id: _label(atom, degrees[atom.id]) for atom in structure.atoms}
    outside = {atom.id for atom in structure.atoms if atom.element == "*"}

    picture = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=_view_box(list(points.values())))
    for bond in structure.bonds:
        start = points[bond.source]
        end = points[bond.target]
        direction = (end - start) / (abs(end - start) or 1)
        if labels[bond.source]:
            start += _LABEL_GAP * direction
        if labels[bond.target]:
            end -= _LABEL_GAP * direction
        _add_bond(picture, bond, start, end, is_faint=bool(outside & {bond.source, bond.target}))
    for atom in structure.atoms:
        if labels[atom.id]:
            _add_label(picture, labels[atom.id], points[atom.id], _ELEMENT_COLOURS.get(atom.element or "", _INK))
    return "data:image/svg+xml;base64," + b64encode(tostring(picture)).decode()


def _label(atom: Atom, degree: int) -> str:
    is_plain_corner = atom.element == "C" and atom.charge == 0 and degree > 1
    if atom.element in (None, "*") or is_plain_corner:
        return ""
    hydrogens = {0: "", 1: "H", 2: "H₂", 3: "H₃"}.get(atom.hydrogens, "H₄")
    return f"{atom.element}{hydrogens}{charge_text(atom.charge)}"


def _view_box(points: list[complex]) -> str:
    left = min(point.real for point in points)
    right = max(point.real for point in points)
    top = min(point.imag for point in points)
    bottom = max(point.imag for point in points)
    width = max(right - left + 2 * _MARGIN, _LEAST_SIDE)
    height = max(bottom - top + 2 * _MARGIN, _LEAST_SIDE)
    return f"{(left + right - width) / 2:.2f} {(top + bottom - height) / 2:.2f} {width:.2f} {height:.2f}"


def _add_bond(picture: Element, bond: Bond, start: complex, end: complex, is_faint: bool) -> None:
    across = 1j * (end - start) / (abs(end - start) or 1)
    # An aromatic bond has a broken line beside the whole one.
    lines = 2 if bond.aromatic else bond.order
    for line in range(lines):
        shift = (line - (lines - 1) / 2) * _LINE_GAP * across
        attributes = {
            "d": f"M{_pair(start + shift)}L{_pair(end + shift)}",
            "stroke": _INK,
            "stroke-width": "0.07",
            "stroke-linecap": "round",
            "stroke-opacity": "0.35" if is_faint else "1",
        }
        if bond.aromatic and line == 1:
            attributes["stroke-dasharray"] = "0.1 0.17"
        SubElement(picture, "path", attributes)


def _add_label(picture: Element, text: str, point: complex, colour: str) -> None:
    # Browsers round tiny font sizes, so the text is written large and scaled down.
    attributes = {
        "transform": f"translate({_pair(point)}) scale(0.05)",
        "fill": colour,
        "font-size": "11",
        "font-family": "sans-serif",
        "text-anchor": "middle",
        "dominant-baseline": "central",
    }
    SubElement(picture, "text", attributes).text = text


def _pair(point: complex) -> str:
    return f"{point.real:.2f} {point.imag:.2f}"
