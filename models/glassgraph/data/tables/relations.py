"""Words for a directed edge, taken from the names of the columns that hold its ends."""

from typing import NamedTuple

from glassgraph.data.formats.table import key_of
from glassgraph.schema import Reading


class Relation(NamedTuple):
    """What a node does along an outgoing and an incoming edge, and what those at the other ends are called."""

    outgoing: str
    incoming: str
    targets: str
    sources: str


# Additive models name their features with these nouns, so an entry that has been released must stay as it is.
_KNOWN = {
    "payer": Relation("pays", "is paid by", "payees", "payers"),
    "sender": Relation("sends to", "receives from", "recipients", "senders"),
    "citing": Relation("cites", "is cited by", "references", "citers"),
}
_PLAIN = Relation("links to", "is linked from", "outgoing neighbours", "incoming neighbours")


def relation(reading: Reading | None) -> Relation:
    return _KNOWN.get(key_of(reading.roles.get("source", "")).removesuffix("id"), _PLAIN) if reading else _PLAIN
