"""Naming every part of the input that is not used."""

from collections.abc import Sequence

from glassgraph.graph.names import some
from glassgraph.schema import Reading
from glassgraph.schema.messages import note, remedy
from glassgraph.schema.reading import LeftOut

_OPENINGS = {
    "file": "Files that are not used",
    "table": "Tables that are not used",
    "key": "Not used",
    "node column": "Not used as features",
    "edge column": "Edge columns that are not used",
}
_REMEDIES = {"features": "Use one", "text": "Read one as words", "table": "To use them, read the tables as a database"}


def record_left_out(parts: Sequence[LeftOut], reading: Reading, notes: list[str]) -> None:
    """List the parts in `reading`, and add a warning for each reason, with the option that would use them."""
    reading.left_out += parts
    reading.unused |= {part.name: part.reason for part in parts if part.kind == "node column"}
    groups: dict[tuple[str, str, str | None], list[str]] = {}
    for part in parts:
        groups.setdefault((part.kind, part.reason, part.option), []).append(part.name)
    for (kind, reason, option), listed in groups.items():
        remedies = [remedy(_REMEDIES[option], option)] if option else []
        notes.append(note(f"{_OPENINGS[kind]} ({reason}): {some(listed, 30)}.", *remedies))
