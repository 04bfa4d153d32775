"""The flags that override the reader's guesses, one for each field of `ReadOptions`."""

import inspect
import shlex
from collections.abc import Callable
from typing import Annotated, Any

import typer

from glassgraph.errors import InputError
from glassgraph.schema.options import OPTIONS, ReadOptions

Command = Callable[..., None]
_METAVARS = {
    "class": "CLASS",
    "table": "T",
    "table or column": "T[.COL]",
    "key": "T.COL=U",
    "date column": "T.COL",
    "zone": "ZONE",
    "word": "TEXT",
    "question": "QUESTION",
    "duration": "90d",
    "date": "DATE",
}


def as_flag(option: str, value: bool | str | None = None) -> str:
    """Spell any option of a message as it is typed in a shell. See `schema.messages.Spelling`."""
    flag = (option in OPTIONS and OPTIONS[option].flag) or f"--{option.replace('_', '-')}"
    if value is None:
        return flag
    if isinstance(value, bool):
        return flag.split("/")[0 if value else -1]
    quoted = shlex.quote(value)
    if not value.isprintable():
        escaped = value.encode("unicode_escape").decode().replace("'", r"\'")
        quoted = f"$'{escaped}'"
    return f"{flag}={quoted}" if value.startswith("-") else f"{flag} {quoted}"


def with_reading_flags(command: Command) -> Command:
    """Show Typer the reading flags in place of a command's `**reading`, which then receives their values."""
    signature = inspect.signature(command)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    for name in OPTIONS:
        annotation = command.__annotations__[name] = _annotation(name)
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


def given_options(reading: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags that were given into keywords for `load_graph`."""
    options = {name: given for name, given in reading.items() if isinstance(given, bool)}
    for name in (name for name, given in reading.items() if given and name not in options):
        values: Any = list(dict.fromkeys(reading[name]))
        if len(values) > 1 and not OPTIONS[name].repeats:
            raise InputError(f"{as_flag(name)} takes one value, but was given {' and '.join(map(repr, values))}.")
        options[name] = values if OPTIONS[name].repeats else values[0]
    return options


def _annotation(name: str) -> Any:
    option = OPTIONS[name]
    purpose = f"{ReadOptions.model_fields[name].description}{' May repeat.' if option.repeats else ''}"
    if option.takes is None:
        return Annotated[bool | None, typer.Option(as_flag(name), help=purpose)]
    # Every value is collected, since of a flag given twice Typer would keep the last in silence.
    metavar = _METAVARS.get(option.takes, "COL")
    return Annotated[list[str] | None, typer.Option(as_flag(name), metavar=metavar, help=purpose)]
