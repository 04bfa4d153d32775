"""Stopping to ask, where the data could mean two things."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, final

from glassgraph.errors import GlassgraphError, InputError
from glassgraph.schema.messages import Answer, Question
from glassgraph.schema.options import ReadOptions

T = TypeVar("T")

_DECIDING_ALL_ELSE = {"table", "label", "smiles", "source", "target", "layout", "header"}
"""Under another answer to one of these, the later questions would be others."""
_MOST_READINGS = 8


@final
class AmbiguousInputError(InputError):
    """The input could be read in several ways. Each of `questions` names the option that decides, and the answers."""

    def __init__(self, *questions: Question) -> None:
        self.args = questions
        self.questions = list(questions)
        self.messages = questions


def ask(
    text: str, option: str, candidates: Mapping[str, str] | Mapping[bool, str], blocking: bool = True
) -> AmbiguousInputError:
    """Return the error to raise for one question.

    Args:
        text: The cause. It names no option.
        option: The field of `ReadOptions` that decides.
        candidates: Each value that the option could take, with what it means, or "" if that is plain.
        blocking: Whether no graph can be shown without the answer.
    """
    answers = [Answer(option=option, value=value, description=meaning) for value, meaning in candidates.items()]
    return AmbiguousInputError(Question(text=text, option=option, candidates=answers, blocking=blocking))


def read_past_questions(read: Callable[[ReadOptions], T], options: ReadOptions) -> tuple[T, list[Question]]:
    """Find all open questions at once, by reading again with the first answer to each.

    Args:
        read: Reads the input with the options that it is given.
        options: The user's own.

    Returns:
        What was read under those first answers, and the questions, none of which is blocking.

    Raises:
        AmbiguousInputError: With all the questions, if any is blocking.
    """
    questions: list[Question] = []
    for _ in range(_MOST_READINGS):
        try:
            result = read(options)
        except AmbiguousInputError as error:
            new = [question for question in error.questions if question not in questions]
            questions += new
            if not new or not all(map(_can_be_read_past, new)):
                break
            options = _with_first_answers(options, new)
        except GlassgraphError:
            # After a question, the error may come of the answer that was assumed.
            if not questions:
                raise
            break
        else:
            if any(question.blocking for question in questions):
                break
            return result, questions
    raise AmbiguousInputError(*questions)


def _can_be_read_past(question: Question) -> bool:
    has_answer = bool(question.candidates) and question.candidates[0].value is not None
    return has_answer and not (question.blocking and question.option in _DECIDING_ALL_ELSE)


def _with_first_answers(options: ReadOptions, questions: Sequence[Question]) -> ReadOptions:
    for question in questions:
        answer = question.candidates[0]
        assert answer.value is not None
        options = options.with_answer(answer.option, answer.value)
    return options
