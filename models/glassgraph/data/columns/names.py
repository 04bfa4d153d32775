"""The column names that people use for each role, as `key_of` writes them, the likeliest first."""

import re

from glassgraph.data.formats.table import key_of

IDS = ("id", "nodeid", "node", "vertexid", "vertex", "key", "uid")
PAYERS = ("sender", "senderid", "payer")
ENDS = [
    (
        ("source", "src", "sourceid", "srcid", "sourcenode", "sourcenodeid"),
        ("target", "dst", "dest", "destination", "targetid", "dstid", "targetnode", "targetnodeid", "tgt", "trg"),
    ),
    (("from", "fromid", "fromnode", "fromnodeid"), ("to", "toid", "tonode", "tonodeid")),
    (PAYERS, ("receiver", "receiverid", "recipient", "recipientid", "payee")),
    (("node1", "id1", "nodea", "vertex1", "u"), ("node2", "id2", "nodeb", "vertex2", "v")),
    (("origin",), ("destination", "dest")),
    (("citing",), ("cited",)),
    (("head",), ("tail",)),
    (("subject",), ("object",)),
    (("startid", "startnode"), ("endid", "endnode")),
]
END_WORDS = {
    "source": ("target", ""),
    "src": ("dst", ""),
    "from": ("to", ""),
    "orig": ("dest", ""),
    "origin": ("destination", ""),
    "sender": ("receiver", ""),
    "start": ("end", ""),
    "a": ("b", "c"),
    "1": ("2", "3"),
}
"""The one word in which the names of two ends may differ, each with its partner and the word that would be third."""
ROW_NUMBERS = ("column 1", "Unnamed: 0", "index")
"""What the column of row numbers that pandas saves is called here."""
NODE_TYPE = "node type"
MOLECULES = ("mol", "molecule", "structure", "smi", "compound")
LABELS = ("label", "class", "y", "target", "outcome", "classlabel", "labels")
GROUPS = ("group", "community", "category", "modularityclass", "cluster", "club", "type", "labelv", "value")
VAGUE_GROUPS = ("category", "type", "value")
DISPLAY_NAMES = ("name", "displayname", "fullname", "label", "title")
FRAUD = ("fraud", "isfraud", "islaundering", "laundering", "issar")
TRUTHS = ("groundtruth", "isgroundtruth", "truth", "gt")
_THINGS = re.compile(
    "user|customer|client|person|people|student|patient|author|actor|member|product|item|movie|film|book|song|track"
    "|artist|merchant|shop|store|business|firm|company|course|paper|drug|disease|tag|page|post|venue"
)
_ENTITIES = re.compile(f"{_THINGS.pattern}|cust|account|household|family|subject|participant|employee|device|session")
_SECRETS = ("password", "passwd", "pwd", "secret", "token", "hash", "iban", "ssn", "passport", "email")
_ID_WORDS = ("id", "uid", "uuid", "guid", "key", "fk", "pk")
_CODE_WORDS = (*_ID_WORDS, "zip", "plz", "postal", "phone", "fax", "iban", "mcc", "sku")
DATE_WORDS = {
    *("date", "time", "day", "datetime", "timestamp", "ts", "dt", "at", "on", "when", "since", "datum", "fecha"),
    *("created", "issued", "opened", "closed", "granted", "joined", "started", "ended", "placed", "booked", "posted"),
    *("epoch", "unix", "unixtime", "julian", "julianday", "jd", "updated", "modified", "dob", "born", "birthday"),
}
_MEASURES = re.compile(
    "weight|value|count|amount|score|rating|price|cost|distance|duration|time|timestamp|date|year|month|day|step|age"
    "|lat|latitude|lon|lng|longitude|stars|seconds|minutes|hours|quantity|total|frequency|similarity|length"
    "|salary|income|balance|payments?|instalment|population|area|size|revenue|fee|rent"
)
_ASPECTS = re.compile(
    "node|label|target|feature|attribute|propert|outcome|class|split|group|communit|categor|score|embedding|name"
    "|position|detail|profile|result"
)

# Values such as "to", "u" or "class" could be data, so only these prove that a row is a header.
_HEADERS = {*IDS[:5], *ENDS[0][0], *ENDS[0][1], "label", "name", "weight", "smiles", "from", "fromnodeid", "vertex1"}
_HEADERS |= {"startid"}
NEO4J_FIELD = re.compile(
    r"(?P<name>.*?):(?P<kind>ID|START_ID|END_ID|LABEL|TYPE|IGNORE|int|long|short|byte|float|double|boolean|char|string"
    r"|date|(local)?(date)?time|duration|point)(\[\])?(\((?P<space>.*)\))?(\{.*\})?"
)


def is_header_word(cell: str) -> bool:
    return key_of(cell) in _HEADERS or NEO4J_FIELD.fullmatch(cell) is not None


def words_of(name: str) -> list[str]:
    """Return the words of a name in lower case, so that `nameOrig` and `name_orig` give the same two."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"\d+|#|[^\W\d_]+", spaced.casefold())


def noun_of(name: str) -> str:
    """Return the singular noun of a column or table: `customer` for `customer_id` and for `customers.csv`."""
    noun = "".join(word for word in words_of(_stem(name)) if word not in ("id", "key"))
    return re.sub("(?<=ss)es$|(?<!s)s$", "", re.sub("(?<!mov)ies$", "y", noun))


def are_different_things(one: str, other: str) -> bool:
    """Return whether two columns or tables are named for different things, such as customers and products."""
    first, second = (set(filter(_THINGS.fullmatch, map(noun_of, words_of(name)))) for name in (one, other))
    return bool(first and second and first.isdisjoint(second))


def names_things(table: str) -> bool:
    """Return whether a table is named for things, as `ports.csv` is, and not for what is known of them."""
    return key_of(_stem(table)).endswith("s") and not _ASPECTS.search(table.lower())


def suggests_direction(source: str) -> bool:
    """Return whether edges whose first end has this key are seldom mutual."""
    return source in (*PAYERS, "subject") or source.endswith("orig")


def is_numbered(name: str) -> bool:
    return not {"1", "a"}.isdisjoint(words_of(name))


def names_a_measure(name: str) -> bool:
    """Return whether a column of an edge table says something of the edge, and so is no end."""
    words = [word for word in words_of(name) if word not in ("from", "to", "start", "end") and not word.isdigit()]
    return key_of(name) in ("id", "edgeid") or any(map(_MEASURES.fullmatch, words[-1:]))


def names_a_code(name: str) -> bool:
    """Return whether whole numbers under this name stand for things, and have no size."""
    last = _last_word(name)
    # An entity's bare name, such as `account`, may stand over anything.
    return last in _CODE_WORDS or last.endswith("code") or (names_an_entity(name) and not _ENTITIES.fullmatch(last))


def names_an_id(name: str) -> bool:
    """Return whether a name ends in `id` or its like."""
    return _last_word(name) in _ID_WORDS


def names_a_date(name: str) -> bool:
    """Return whether a name suggests dates, so that digits under it may be some."""
    words = words_of(name)
    # These two say when only at the end: `paid_at`, but `salary_at_start`.
    telling = [word for word in words[:-1] if word not in ("at", "on")] + words[-1:]
    is_span = not {"days", "per"}.isdisjoint(words) or words[-2:] == ["to", "date"]
    return not is_span and (not DATE_WORDS.isdisjoint(telling) or key_of(name).endswith(("date", "timestamp")))


def names_an_entity(name: str) -> bool:
    """Return whether a column's values may each stand for one person or thing, as `customer_id` and `patient` do."""
    *before, last = ["", *(word for word in words_of(name) if not word.isdigit())]
    if last in ("name", "no", "nr", "number", "num", "code", "ref"):
        return bool(before and _ENTITIES.fullmatch(before[-1]))
    return last in (*_ID_WORDS, "email") or bool(_ENTITIES.fullmatch(last.removesuffix("id")))


def names_a_molecule(name: str) -> bool:
    return key_of(name) in (*IDS, *DISPLAY_NAMES[:3], "title") or _last_word(name) in ("id", "name")


def names_a_serial(name: str) -> bool:
    return _last_word(name) in ("no", "nr", "number", "num", "index", "idx", "serial", "phone", "ssn", "#")


def names_a_secret(name: str) -> bool:
    """Return whether a column is named for what should not be shown unasked, such as a password or an IBAN."""
    return _last_word(name) in _SECRETS


def _last_word(name: str) -> str:
    return next((word for word in reversed(words_of(name)) if not word.isdigit()), "")


def _stem(name: str) -> str:
    return name.rpartition(" sheet ")[2].split(".")[0]
