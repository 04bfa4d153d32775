"""The column names that people use for each role, as `key_of` writes them, the likeliest first."""

import re

from glassgraph.data.formats.table import key_of

IDS = ("id", "nodeid", "node", "vertexid", "vertex", "key", "uid")
ENDS = [
    (
        ("source", "src", "sourceid", "srcid", "sourcenode", "sourcenodeid"),
        ("target", "dst", "dest", "destination", "targetid", "dstid", "targetnode", "targetnodeid", "tgt", "trg"),
    ),
    (("from", "fromid", "fromnode", "fromnodeid"), ("to", "toid", "tonode", "tonodeid")),
    (("start", "startid", "startnode"), ("end", "endid", "endnode")),
    (("sender", "senderid", "payer"), ("receiver", "receiverid", "recipient", "recipientid", "payee")),
    (("node1", "id1", "nodea", "u"), ("node2", "id2", "nodeb", "v")),
    (("origin",), ("destination", "dest")),
    (("citing",), ("cited",)),
    (("head",), ("tail",)),
]
LABELS = [
    ("label", "class", "y", "target", "outcome", "classlabel", "labels"),
    ("group", "community", "category", "modularityclass", "cluster", "club", "type", "labelv", "value"),
]
DISPLAY_NAMES = ("name", "displayname", "fullname", "label", "title")
FRAUD = ("fraud", "isfraud", "islaundering", "laundering", "issar")
TRUTHS = ("groundtruth", "isgroundtruth", "truth", "gt")

# Values such as "to", "u" or "class" could be data, so only these prove that a row is a header.
_HEADERS = {*IDS[:4], "label", "name", "weight", "smiles", *ENDS[0][0], *ENDS[0][1], "from", "fromnodeid", "startid"}
_NEO4J = re.compile(
    r"(?P<name>.*?):(?P<kind>ID|START_ID|END_ID|LABEL|TYPE|int|long|float|double|boolean|string|date)(\(.*\))?"
)
_NEO4J_ROLES = {"ID": "id", "START_ID": "start_id", "END_ID": "end_id", "LABEL": "labels", "TYPE": "type"}


def plain(name: str) -> str:
    """A header without the type that Neo4j's import format appends to it."""
    found = _NEO4J.fullmatch(name.strip())
    return _NEO4J_ROLES.get(found["kind"], found["name"]) if found else name.strip()


def is_header_word(cell: str) -> bool:
    return key_of(plain(cell)) in _HEADERS


def names_a_code(name: str) -> bool:
    """Whether whole numbers under this name stand for things, and have no size."""
    return _last_word(name) in ("id", "uid", "uuid", "key", "code", "zip", "postcode", "zipcode")


def names_a_molecule(name: str) -> bool:
    return key_of(name) in (*IDS, *DISPLAY_NAMES[:3], "title") or _last_word(name) in ("id", "name")


def names_a_serial(name: str) -> bool:
    return _last_word(name) in ("no", "nr", "number", "num", "index", "idx", "serial", "phone", "#")


def _last_word(name: str) -> str:
    return "".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|#", name)[-1:]).lower()
