"""A model's audit: checks with their verdicts, and the figures behind them."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.vocabulary import Result

CheckName = Literal["judge", "extension", "calibration", "baseline", "groups", "leaks"]

CHECK_QUESTIONS: dict[CheckName, str] = {
    "judge": "Does another classifier read the rationales alike?",
    "extension": "Does a verdict survive when other edges are put back?",
    "calibration": "Do the predictions come true as often as they say?",
    "baseline": "Does it match the plain models?",
    "groups": "Does it err alike in every group?",
    "leaks": "Is no column too good to be true?",
}


class Check(Result):
    name: CheckName
    value: float | None = None
    """Null if nothing could be measured."""
    passed: bool | None = None
    """Null if the check does not apply, or has under 30 test items to go by."""
    text: str
    """What was found and what would pass, or why it was not checked."""

    @property
    def question(self) -> str:
        return CHECK_QUESTIONS[self.name]

    @property
    def verdict(self) -> str:
        return {True: "Passed", False: "Failed", None: "No verdict"}[self.passed]


class Estimate(Result):
    """A score on test items, with its 95% interval."""

    name: str
    value: float
    low: float
    high: float


class ReliabilityBin(Result):
    """The test items whose probability, or predicted number, lies from `low` to `high`."""

    low: float
    high: float
    count: int
    predicted: float
    """The mean of those predictions."""
    observed: float
    """How often they came true, or the mean of the true numbers."""


class GroupScores(Result):
    """The test items that share a value, or a range of values, of the column `by`."""

    name: str
    count: int
    scores: list[Estimate]


class Audit(Result):
    model: str
    budget: int | float
    fingerprint: str
    data_fingerprint: str
    version: str
    """Of the glassgraph that made the audit."""
    tested: int
    summary: str
    checks: list[Check]
    scores: list[Estimate]
    reliability: list[ReliabilityBin]
    reliability_of: str
    """What the table's predictions are, such as "the probability of mule"."""
    by: str | None = None
    groups: list[GroupScores] = Field(default_factory=list)
    reads: list[str]
    """Sentences on what the model reads, and on what it does not."""
    constraints: list[str]
    not_checked: list[str]

    def check(self, name: CheckName) -> Check:
        """Return the check of this name."""
        return next(check for check in self.checks if check.name == name)
