"""Errors whose message is written for the user: it names the cause and the remedy."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from glassgraph.schema.messages import Answer, Message, Spelling, keyword

M = TypeVar("M", bound=BaseModel)


class GlassgraphError(Exception):
    """Base of every error that glassgraph reports without a traceback.

    Args:
        text: The cause. It names no option.
        remedies: The options that would mend it, each made by `schema.messages.remedy`.
    """

    def __init__(self, text: str, *remedies: Answer) -> None:
        super().__init__(text)
        self.messages: Sequence[Message] = [Message.model_construct(text=text, candidates=list(remedies))]

    def __str__(self) -> str:
        return self.worded(keyword)

    def worded(self, spell: Spelling) -> str:
        """Return the whole message, with each option as an interface spells it."""
        return "\n".join(message.worded(spell) for message in self.messages)


class InputError(GlassgraphError, ValueError):
    """An argument, setting or graph cannot be used."""


class NotFoundError(GlassgraphError, LookupError):
    """No model, node, feature or data set has the given name."""


class DataMissingError(GlassgraphError):
    """A catalogue data set is not on this machine, or is not the one that a model was trained on."""


class CheckpointError(GlassgraphError):
    """A checkpoint cannot be read or written."""


class ConflictError(GlassgraphError):
    """What is stored, or what is running, does not allow the request."""


class CapacityError(GlassgraphError):
    """There is not enough memory for this now."""


def choices(wanted: str, known: Collection[str]) -> str:
    """A sentence that offers the known names: all of a short list, the nearest of a long one."""
    if not known:
        return "There are none."
    if len(known) <= 20:
        return f"Choose from: {', '.join(known)}."
    # Matching is quadratic in the name's length and linear in the list's, so both are bounded.
    names = list(islice(known, 5000))
    near = get_close_matches(wanted[:80], names)
    lead = "Similar" if near else "Examples"
    return f"{lead}: {', '.join(map(repr, near or names[:3]))}."


def described(problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's first few complaints as one sentence."""

    def one(problem: Mapping[str, Any]) -> str:
        place = ".".join(str(part) for part in problem["loc"] if part not in ("query", "body"))
        message = str(problem["msg"]).removeprefix("Value error, ")
        return f"{place}: {message}" if place else message

    return "; ".join(map(one, problems[:3])) + "."


def validated(kind: type[M], records: Iterable[Any]) -> list[M]:
    """Each record as that type, whether it is one already or a mapping of its fields."""
    checked: list[M] = []
    for record in records:
        try:
            checked.append(kind.model_validate(record))
        except ValidationError as error:
            raise InputError(f"{kind.__name__} {len(checked) + 1} is wrong: {described(error.errors())}") from None
    return checked
