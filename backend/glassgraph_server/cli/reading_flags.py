"""The flags that override the reader's guesses. `inspect` and `train` both take all of them."""

import inspect
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from glassgraph.errors import InputError

Command = Callable[..., None]


@dataclass(frozen=True)
class ReadingFlag:
    """A flag of the command line.

    Attributes:
        spelling: The flag, or the two of a switch, such as `--header/--no-header`.
        metavar: What its value is called in the help. A switch has none.
        repeats: Whether it may be given with several values.
    """

    spelling: str
    metavar: str | None
    help: str
    repeats: bool = False

    def annotation(self) -> Any:
        """Return what declares the flag to Typer."""
        if self.metavar is None:
            return Annotated[bool | None, typer.Option(self.spelling, help=self.help)]
        # Every value is collected, since of a flag given twice Typer would keep the last in silence.
        purpose = f"{self.help} May repeat." if self.repeats else self.help
        return Annotated[list[str] | None, typer.Option(self.spelling, metavar=self.metavar, help=purpose)]

    def value(self, collected: bool | list[str] | None) -> bool | str | list[str] | None:
        """Return the option's value, from what Typer collected. It is None if the flag was not given."""
        if collected is None or isinstance(collected, bool):
            return collected
        values = list(dict.fromkeys(collected))
        if not values:
            return None
        if self.repeats:
            return values
        if len(values) > 1:
            given = " and ".join(map(repr, values))
            raise InputError(f"{self.spelling} takes one value, but was given {given}. Choose one.")
        return values[0]


READING_FLAGS = {
    "label": ReadingFlag("--label", "COL", "The column to predict."),
    "id": ReadingFlag("--id", "COL", "The nodes' ids."),
    "name": ReadingFlag("--name", "COL", "What to call a node on pages."),
    "split": ReadingFlag("--split", "COL", "train, val or test for each node; or a date, to split by time."),
    "source": ReadingFlag("--source", "COL", "Where an edge starts."),
    "target": ReadingFlag("--target", "COL", "Where an edge ends."),
    "ground_truth": ReadingFlag("--ground-truth", "COL", "Marks the edges of a right explanation."),
    "features": ReadingFlag("--feature", "COL", "Use this column, and none that is not named so.", repeats=True),
    "ignore": ReadingFlag("--ignore", "COL", "Leave this column out.", repeats=True),
    "allow": ReadingFlag("--allow", "COL", "Keep this column, though it looks like a leak.", repeats=True),
    "carry": ReadingFlag("--carry", "COL", "Store and show this column, which the model never reads.", repeats=True),
    "group": ReadingFlag("--group", "COL", "Rows that share its value stay in one part of a random split."),
    "categorical": ReadingFlag("--categorical", "COL", "Its numbers are codes.", repeats=True),
    "text": ReadingFlag("--text", "COL", "Free text, of which each word becomes a feature.", repeats=True),
    "directed": ReadingFlag("--directed/--undirected", None, "Left out, the file decides."),
    "same_ids": ReadingFlag("--same-ids/--separate-ids", None, "Whether an id means one thing in every table."),
    "task": ReadingFlag("--task", "KIND", "classification or regression."),
    "positive": ReadingFlag("--positive", "CLASS", "The class to find. Left out, a rare one of two."),
    "unlabelled": ReadingFlag("--unlabelled", "VALUE", "A value of the label that means no label.", repeats=True),
    "header": ReadingFlag("--header/--no-header", None, "Whether tables name their columns."),
    "layout": ReadingFlag("--layout", "KIND", "Without column names: table, adjacency-list or adjacency-matrix."),
    "encoding": ReadingFlag("--encoding", "NAME", "The files' text encoding, such as cp1251."),
    "decimal": ReadingFlag("--decimal", "MARK", "The decimal mark: . or ,"),
    "day_first": ReadingFlag("--day-first/--month-first", None, "How to read 01/02/2024."),
    "table": ReadingFlag("--table", "T", "Makes the tables a database: the one whose rows are predicted."),
    "key": ReadingFlag("--key", "T.COL=U", "A column of table T that points to table U.", repeats=True),
    "time": ReadingFlag("--time", "T.COL", "The column that dates the rows of table T.", repeats=True),
    "known": ReadingFlag("--known", "T[.COL]", "These cells never changed: a dated row may read them.", repeats=True),
    "dated_by": ReadingFlag("--dated-by", "T", "Undated tables that point to T take its date.", repeats=True),
    "zone": ReadingFlag("--zone", "ZONE", "The time zone of dates that name none, such as Europe/Berlin."),
    "smiles": ReadingFlag("--smiles", "COL", "Makes the table one of molecules."),
    "hydrogens": ReadingFlag("--hydrogens/--no-hydrogens", None, "Whether they are nodes."),
}
"""The flag of each field of `ReadOptions`."""


def with_reading_flags(command: Command) -> Command:
    """Show Typer the reading flags in place of a command's `**reading`, which then receives their values."""
    signature = inspect.signature(command)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    for name, flag in READING_FLAGS.items():
        annotation = flag.annotation()
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
        command.__annotations__[name] = annotation
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


def given_options(reading: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags that were given into keywords for `load_graph`."""
    values = {name: READING_FLAGS[name].value(collected) for name, collected in reading.items()}
    return {name: value for name, value in values.items() if value is not None}


def as_flag(option: str, value: bool | str | None) -> str:
    """Spell any option of a message as it is typed in a shell. See `schema.messages.Spelling`."""
    flag = READING_FLAGS[option].spelling if option in READING_FLAGS else f"--{option.replace('_', '-')}"
    if value is None:
        return flag
    if isinstance(value, bool):
        return flag.split("/")[0 if value else -1]
    quoted = shlex.quote(value)
    if not value.isprintable():
        escaped = value.encode("unicode_escape").decode().replace("'", r"\'")
        quoted = f"$'{escaped}'"
    return f"{flag}={quoted}" if value.startswith("-") else f"{flag} {quoted}"
