"""Stopping to ask, where the data could mean two things."""

from collections.abc import Mapping
from typing import final

from glassgraph.errors import InputError
from glassgraph.schema.reading import Candidate, Question


@final
class AmbiguousInputError(InputError):
    """The input could be read in several ways. `question` names the option that decides, and the candidates."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.question = question

    def __str__(self) -> str:
        return self.question.text


def ask(text: str, option: str, candidates: Mapping[str, str] | Mapping[bool, str]) -> AmbiguousInputError:
    """Return the error to raise.

    Args:
        text: The message, which names the cause and the flag.
        option: The field of `ReadOptions` that decides.
        candidates: A description of each value that the option could take.
    """
    answers = [Candidate(value=value, description=description) for value, description in candidates.items()]
    return AmbiguousInputError(Question(text=text, option=option, candidates=answers))
