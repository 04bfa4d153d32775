"""What an error or a warning says. The options that would settle it are data, which each interface words."""

from collections.abc import Callable

from pydantic import Field

from glassgraph.schema.vocabulary import Result

Spelling = Callable[[str, bool | str | None], str]
"""Writes an option, with its value if there is one, as the user of an interface would give it."""


def keyword(option: str, value: bool | str | None) -> str:
    """Spell an option as a keyword of Python, which is also its field in REST."""
    return f"`{option}`" if value is None else f"`{option}={value!r}`"


class Answer(Result):
    """An option that would settle a message."""

    option: str
    """The keyword or field, such as `label` of `ReadOptions`."""
    value: bool | str | None = None
    """What to set the option to, or to add to it if it is a list. Null if that is for the user to choose."""
    description: str = ""
    """What giving it does or says."""


class Message(Result):
    """A cause, and what the user can do about it."""

    text: str
    """The cause. It names no option."""
    candidates: list[Answer] = Field(default_factory=list)

    def worded(self, spell: Spelling = keyword) -> str:
        """Return the cause, and a sentence for each answer."""
        remedies = [f"{answer.description} with {spell(answer.option, answer.value)}." for answer in self.candidates]
        return " ".join([self.text, *remedies])


class Question(Message):
    """The data could mean two things, and one of the answers must be given."""

    option: str
    """The field of `ReadOptions` that decides."""
    blocking: bool = True
    """Whether no graph can be shown without the answer. Otherwise it is shown as the first candidate would make it."""

    def worded(self, spell: Spelling = keyword) -> str:
        answers = []
        for answer in self.candidates or [Answer(option=self.option)]:
            spelled = spell(answer.option, answer.value)
            answers.append(f"{spelled} ({answer.description})" if answer.description else spelled)
        listed = " or ".join(filter(None, [", ".join(answers[:-1]), answers[-1]]))
        return f"{self.text} Answer with {listed}."


class Note(str):
    """A warning as Python words it, which also holds its `message` for the other interfaces."""

    message: Message


def remedy(description: str, option: str, value: bool | str | None = None) -> Answer:
    """Return an answer that is worded as "`description` with `option`."

    Example:
        >>> note("'y' is taken as the label.", remedy("Choose another", "label"))
        "'y' is taken as the label. Choose another with `label`."
    """
    return Answer(option=option, value=value, description=description)


def note(text: str, *remedies: Answer) -> Note:
    """Return a warning that offers options."""
    message = Message(text=text, candidates=list(remedies))
    warning = Note(message.worded())
    warning.message = message
    return warning


def as_message(warning: str) -> Message:
    """Return any warning as data."""
    return warning.message if isinstance(warning, Note) else Message(text=warning)


class Problem(Result):
    """An error, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause and the remedy."""
    messages: list[Question | Message] = Field(default_factory=list)
    """The same as data, if options would settle it."""
