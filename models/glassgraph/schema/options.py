"""The options that override the reader's guesses. Each is declared once, for every interface."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field

from glassgraph.schema.vocabulary import Result

Layout = Literal["table", "adjacency-list", "adjacency-matrix"]
Takes = Literal[
    "node column",
    "edge column",
    "column",
    "class",
    "table",
    "table or column",
    "key",
    "date column",
    "zone",
    "word",
    "question",
    "duration",
    "date",
]
Several = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""The values of an option that repeats. A single one needs no list."""
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp1255": "Hebrew (cp1255)",
    "cp1256": "Arabic (cp1256)",
    "cp1257": "Baltic (cp1257)",
    "cp1258": "Vietnamese (cp1258)",
    "cp874": "Thai (cp874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB 18030)",
    "big5": "Chinese (Big5)",
    "cp949": "Korean (cp949)",
    "mac-roman": "Mac Roman",
}
_DURATIONS = {"1d": "1 day"} | {f"{days}d": f"{days} days" for days in (7, 14, 30, 60, 90, 180, 365, 730)}
_ITEMS = {"nodes": "each node", "edges": "each edge", "links": "which pairs are linked"}
_LAYOUTS = {"table": "a row for each edge", "adjacency-list": "each node's neighbours", "adjacency-matrix": "a matrix"}


@dataclass(frozen=True)
class Option:
    """How the command line and the pages offer a field of `ReadOptions`.

    Attributes:
        title: Of its control.
        takes: What its value names. A switch takes None.
        choices: The values that are offered whatever the data is, each with its label.
        unset: What holds while it is not given.
        flag: Its flag, if that is not its name. A switch has two, such as `--header/--no-header`.
        repeats: Whether it takes a list.
    """

    title: str
    takes: Takes | None
    choices: Mapping[str, str] = field(default_factory=dict, hash=False)
    unset: str = "guessed"
    flag: str = ""
    repeats: bool = False


def _one(title: str, takes: Takes, choices: Mapping[str, str] | None = None, unset: str = "guessed") -> Any:
    return _field(Option(title, takes, choices or {}, unset), default=None)


def _several(title: str, takes: Takes, unset: str = "none") -> Any:
    return _field(Option(title, takes, unset=unset, repeats=True), default_factory=list)


def _switch(title: str, flag: str, if_true: str, if_false: str, unset: str = "guessed") -> Any:
    return _field(Option(title, None, {"true": if_true, "false": if_false}, unset, flag), default=None)


def _field(option: Option, **default: Any) -> Any:
    declared = Field(**default)
    declared.metadata.append(option)
    return declared


class ReadOptions(Result):
    """What is left out is guessed. Columns are named in any letter case, and an empty name means no column."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    items: Literal["nodes", "edges", "links"] | None = _one("Answer for", "word", _ITEMS, "nodes")
    """What gets a prediction: nodes; edges, whose table has the label; or links, which are pairs that may be linked."""
    table: str | None = _one("Database: rows of", "table", unset="none")
    """Makes the tables a database: the table whose rows are predicted."""
    label: str | None = _one("Predict", "node column")
    """The column to predict."""
    predict: str | None = _one("Question about the future", "question", unset="none")
    """In place of a label, a question about each row of the table, such as `count(orders) = 0`."""
    within: str | None = _one("In the next", "duration", _DURATIONS, "none")
    """How far the question, or a label, looks ahead, such as 90d or 12h. No window reaches into the next part."""
    active: str | None = _one("Only if active in the last", "duration", _DURATIONS, "all")
    """Ask only about those that have a row of the question's table in so long before a cut-off."""
    every: str | None = _one("A cut-off every", "duration", _DURATIONS, "window")
    """The time between the question's cut-offs. Left out, its window."""
    val_from: str | None = _one("Validate from", "date")
    """For dated rows, the first date to validate on, such as 2024-01-01."""
    test_from: str | None = _one("Test from", "date")
    """For dated rows, the first date to test on."""
    task: Literal["classification", "regression"] | None = _one(
        "As", "word", {"classification": "classes", "regression": "a number"}
    )
    """Whether the label asks for classification or regression."""
    positive: str | None = _one("Class to find", "class")
    """The class to find. Left out, the rarer of two if it is under a tenth of the labels."""
    split: str | None = _one("Split by", "node column")
    """A column of train, val and test; or of dates, of which the earliest are trained on and the latest tested."""
    key: Several = _several("Keys", "key", "as drawn")
    """In a database, `T.COL=U`: a column of table T that points to table U."""
    time: Several = _several("Dates", "date column", "as drawn")
    """In a database, `T.COL`: the column that dates the rows of table T. For edges and links, `COL`."""
    known: Several = _several("Never changed", "table or column")
    """In a database, `T` or `T.COL`: cells that were never changed, so that a dated row may read them."""
    outcome: Several = _several("Known only with the label", "column")
    """For dated rows or edges, a column that is known only with the label. It is never read in its own row."""
    known_after: str | None = _one("Labels are known after", "duration", {"0s": "at once"} | _DURATIONS, "never")
    """How long after its date a row's label and outcomes are known, such as 30d or 0s. Later rows then read them."""
    dated_by: Several = _several("Passes its date on", "table")
    """In a database, a table whose date is also that of the undated tables which point to it."""
    zone: str | None = _one("Time zone", "zone", unset="none")
    """In a database, the time zone of the dates and times that name none, such as Europe/Berlin or +09:00."""
    source: str | None = _one("Edge source", "edge column")
    """Where an edge starts."""
    target: str | None = _one("Edge target", "edge column")
    """Where an edge ends."""
    ignore: Several = _several("Leave out", "column")
    """A column to leave out."""
    text: Several = _several("Free text", "node column")
    """A node column of free text. Each word becomes a feature."""
    smiles: str | None = _one("SMILES", "node column")
    """The column that makes a table one of molecules."""
    directed: bool | None = _switch("Edges are", "--directed/--undirected", "directed", "undirected")
    """Whether edges have a direction. Left out, the file decides."""
    id: str | None = _one("Id", "node column")
    """The nodes' ids."""
    name: str | None = _one("Display name", "node column")
    """What to call a node on pages."""
    same_ids: bool | None = _switch(
        "Equal ids in two tables", "--same-ids/--separate-ids", "are one node", "are different things"
    )
    """Whether an id means the same thing in every table and at both ends of an edge."""
    features: Several | None = _field(
        Option("Use only", "column", unset="all that fit", flag="--feature", repeats=True), default=None
    )
    """A column to use, even if it looks like an identifier or a copy of the label. No other column is used then."""
    allow: Several = _several("Is no leak", "column")
    """A column to keep although it looks like a leak of the label. It changes no other column."""
    carry: Several = _several("Keep, but do not read", "column")
    """A column to store and show, which the model never reads."""
    group: str | None = _one("Keep rows together by", "node column")
    """Rows that share this column's value stay in one part of a random split. Left out, an id that repeats."""
    categorical: Several = _several("Numbers that are codes", "column")
    """A column whose numbers are codes."""
    numeric: Several = _several("Numbers that are quantities", "column")
    """A column whose numbers are quantities, though they look like codes or dates."""
    merge_labels: bool | None = _switch(
        "Labels such as “a.” and “a”", "--merge-labels/--no-merge-labels", "are one class", "are two classes"
    )
    """Whether labels that differ only in the punctuation at their end, as `steady.` and `steady` do, are one class."""
    unlabelled: Several | None = _field(
        Option("Means no label", "class", unset="NA and its like", repeats=True), default=None
    )
    """A value of the label that means "no label", such as -1. Left out: NA, null, unknown and their like."""
    ground_truth: str | None = _one("Ground truth", "edge column")
    """An edge column that marks right explanations. It is used for scoring only."""
    hydrogens: bool | None = _switch(
        "Hydrogens", "--hydrogens/--no-hydrogens", "are atoms", "are left out", "are atoms"
    )
    """Whether a molecule's hydrogens are nodes. Left out, they are."""
    header: bool | None = _switch("First row", "--header/--no-header", "names the columns", "is data")
    """Whether the tables begin with a row of column names."""
    layout: Layout | None = _one("The file lists", "word", _LAYOUTS)
    """How a file without column names lists the edges: as a table, an adjacency-list or an adjacency-matrix."""
    encoding: str | None = _one("Text encoding", "word", _ENCODINGS)
    """The text encoding of the files, such as cp1251."""
    decimal: Literal[".", ","] | None = _one("Decimal mark", "word", {".": "point: 1.5", ",": "comma: 1,5"})
    """The decimal mark: a point or a comma."""
    day_first: bool | None = _switch("01/02/2024 is", "--day-first/--month-first", "1 February", "2 January")
    """Whether 01/02/2024 is in February."""

    @property
    def pair_kind(self) -> str | None:
        """The `Pairing.kind` that is asked for, if the items are pairs of nodes."""
        return {"edges": "edge", "links": "link"}.get(self.items or "")

    def with_answer(self, option: str, value: bool | str) -> Self:
        """Return these options with one more value: in place of the option's own, or added to its list."""
        given = [*(getattr(self, option) or []), value] if OPTIONS[option].repeats else value
        return self.model_copy(update={option: given})


OPTIONS = {
    name: option
    for name, declared in ReadOptions.model_fields.items()
    for option in declared.metadata
    if isinstance(option, Option)
}
"""By its name, how each field of `ReadOptions` is offered, in the order in which the page shows them."""
