"""What the commands that ask a checkpoint share: the model, a newer snapshot, and a flag for each argument."""

import csv
import inspect
import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_origin

import typer

import glassgraph
from glassgraph.errors import InputError
from glassgraph_server.arguments import REQUIRED, Argument
from glassgraph_server.cli.options import Device
from glassgraph_server.questions import Keywords

Command = Callable[..., None]

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A checkpoint folder, or a shipped model's name.")]
Snapshot = Annotated[
    list[str] | None,
    typer.Option("--data", metavar="PATH", help="A newer snapshot of the graph, or other molecules; may repeat."),
]
# So that `--data nodes.csv edges.csv` works as people will write it.
MoreData = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


class Asked(NamedTuple):
    """Whom a command asks, and the arguments that were `given` as flags. The Model has the others' defaults."""

    model: str
    device: str
    data: list[str]
    more: list[str]
    given: Keywords

    def load(self, carry: Sequence[str] = ()) -> "glassgraph.Model":
        """Load the checkpoint, and move it to the files of `--data` and the date of `--as-of`, which is used up."""
        from glassgraph_server.cli import printing

        if self.more and not self.data:
            raise InputError(f"{self.more[0]!r} is one argument too many. To use other data, put --data before it.")
        loaded = glassgraph.load(self.model, device=self.device)
        if self.data:
            loaded = loaded.on([*self.data, *self.more], carry=carry)
        if "as_of" in self.given:
            loaded = loaded.as_of(self.given.pop("as_of"))
        if loaded is not loaded.trained:
            printing.warn(loaded.graph.warnings)
        if loaded.graph.forecast:
            typer.echo(loaded.graph.forecast.answers_words, err=True)
        return loaded


def asking(arguments: Sequence[Argument]) -> Callable[[Command], Command]:
    """Make a command of a function that takes an `Asked` and then flags of its own."""

    def decorate(function: Command) -> Command:
        def command(
            model: ModelName, more: MoreData = None, data: Snapshot = None, device: Device = "auto", **flags: Any
        ) -> None:
            collected = {argument: flags.pop(argument.name) for argument in arguments}
            given = {one.name: _value(one, value) for one, value in collected.items() if value is not None}
            function(Asked(model, device, data or [], more or [], given), **flags)

        *shared, _ = inspect.signature(command).parameters.values()
        _, *own = inspect.signature(function).parameters.values()
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*map(_flag, arguments), *own, *shared)]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        command.__name__ = function.__name__
        command.__doc__ = function.__doc__
        return command

    return decorate


def _flag(argument: Argument) -> inspect.Parameter:
    spelling = argument.name.replace("_", "-")
    is_plain = argument.entry in (bool, int, float) or get_origin(argument.entry) is Literal
    kind: Any = argument.entry if is_plain else str
    purpose, metavar = argument.help, None
    if kind is bool and argument.default is not False:
        spelling += f"/--no-{spelling}"
    if argument.is_record:
        metavar = ",".join(_required_fields(argument)).upper()
        purpose += " Each is a row of CSV, or a JSON object as in REST."
    if argument.repeats:
        kind = list[kind]
        purpose += " May repeat."
    annotation = Annotated[kind | None, typer.Option(f"--{spelling}", metavar=metavar, help=purpose)]
    default = inspect.Parameter.empty if argument.default is REQUIRED else None
    return inspect.Parameter(argument.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _required_fields(argument: Argument) -> list[str]:
    return [name for name, field in argument.entry.model_fields.items() if field.is_required()]


def _value(argument: Argument, collected: Any) -> Any:
    return [_record(argument, text) for text in collected] if argument.is_record else collected


def _record(argument: Argument, text: str) -> Any:
    fields = _required_fields(argument)
    try:
        if text.lstrip().startswith("{"):
            return json.loads(text)
        return dict(zip(fields, next(csv.reader([text])), strict=True))
    except (ValueError, csv.Error):
        flag = argument.name.replace("_", "-")
        raise InputError(f"--{flag} takes {','.join(fields).upper()} or a JSON object, not {text[:200]!r}.") from None
