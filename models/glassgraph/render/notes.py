"""What a reader must be told beside an explanation. The pages and the report both say it in these words."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from glassgraph.schema.rationale import ExplainedFeature, ExplanationFields
from glassgraph.schema.scores import Fidelity, Score, beats_control
from glassgraph.schema.wording import SCORE_MEANINGS, figure

_ROUNDING = 1e-6
_NO_RIVAL = (
    "Every score equals its random control, as it must when the rationale is all or none of what lies within reach. "
    "The comparison then says nothing."
)
NOT_MEASURED = "n/a"
VERDICT_SCORES = ("agreement", "sufficiency", "necessity")
"""The scores that say whether the verdict rests on the rationale."""


class Assurance(NamedTuple):
    """A sentence on how far the rationale is the reason, under a word that sums it up."""

    topic: str
    title: str
    text: str
    is_good: bool


class ScoreRow(NamedTuple):
    """A score beside its random control, written out."""

    name: str
    title: str
    value: str
    random: str
    meaning: str
    beats_random: bool


def assurances(explanation: ExplanationFields) -> list[Assurance]:
    """Say whether the rationale is the smallest, is sealed, or was found after the fact."""
    notes = []
    if explanation.smallest is not None:
        notes.append(Assurance("smallest", "Smallest", explanation.smallest.note, explanation.smallest.found))
    if explanation.post_hoc_note:
        notes.append(Assurance("post-hoc", "Post hoc", explanation.post_hoc_note, is_good=False))
    elif explanation.sealed_note:
        title = "Sealed" if explanation.sealed else "Not sealed"
        notes.append(Assurance("sealed", title, explanation.sealed_note, bool(explanation.sealed)))
    return notes


def summary_beside_assurances(explanation: ExplanationFields) -> str:
    """Return the summary without the note on the smallest rationale, which `assurances` gives."""
    if explanation.smallest is None:
        return explanation.summary
    return explanation.summary.replace(f" {explanation.smallest.note}", "")


def changed_verdict(explanation: ExplanationFields) -> list[str]:
    """Return a warning if the rationale alone gives another class than everything does, and else nothing."""
    alone = explanation.rationale_prediction.label
    full = explanation.full_prediction.label
    if not explanation.prediction.probabilities or alone == full:
        return []
    # Only a model that predicts from its rationale changes its own answer with the budget.
    if explanation.prediction.label != full:
        return [f"Verdict changed: with everything kept it is {full}."]
    return [f"The rationale alone gives {alone}, so it leaves out something that the verdict needs."]


def feature_values(feature: ExplainedFeature) -> str:
    """Say what a feature's curve read, and the item's own value if that is another."""
    read = feature.reading or figure(feature.filtered_value)
    own = figure(feature.value) if feature.own_reading is None else feature.own_reading
    if own in ("", read):
        return read
    return f"{read} (its own: {own})"


def score_rows(fidelity: Fidelity) -> list[ScoreRow]:
    """Write out the scores that were measured. `score_notes` says why any other was not."""
    scores = _scores(fidelity)
    shared_notes = _shared_notes(scores)
    rows = []
    for name, score in scores.items():
        title, meaning = SCORE_MEANINGS[name]
        if score.note and score.note not in shared_notes:
            meaning = score.note
        value = _score_text(score.value)
        random = _score_text(score.random)
        rows.append(ScoreRow(name, title, value, random, meaning, beats_control(name, score)))
    return rows


def score_notes(fidelity: Fidelity) -> list[str]:
    """Return what is said below the scores: what holds for several of them, and why some are left out."""
    measured = _scores(fidelity)
    notes = _shared_notes(measured)
    left_out: dict[str, list[str]] = {}
    for name, (title, _) in SCORE_MEANINGS.items():
        score: Score | None = getattr(fidelity, name, None)
        if score is not None and score.note and name not in measured:
            left_out.setdefault(score.note, []).append(title)
    notes += [f"{', '.join(titles)}. {note}" for note, titles in left_out.items()]
    if _equals_its_control(fidelity):
        notes.append(_NO_RIVAL)
    return notes


def score_warnings(fidelity: Fidelity) -> list[str]:
    """Return the scores' own warnings, and one more if a random rationale supports the verdict as well."""
    scores: dict[str, Score] = {name: getattr(fidelity, name) for name in VERDICT_SCORES}
    has_rival = any(score.random is not None for score in scores.values()) and not _equals_its_control(fidelity)
    if has_rival and not any(beats_control(name, score) for name, score in scores.items()):
        return [*fidelity.warnings, "Here a random rationale of the same size does as well or better for the verdict."]
    return list(fidelity.warnings)


def _equals_its_control(fidelity: Fidelity) -> bool:
    pairs = [(score.value, score.random) for score in _scores(fidelity).values()]
    gaps = [abs(value - random) for value, random in pairs if value is not None and random is not None]
    return bool(gaps) and max(gaps) < _ROUNDING


def _scores(fidelity: Fidelity) -> dict[str, Score]:
    """Those of the verdict are always listed, since tables of several models have a column for each."""
    scores = {name: getattr(fidelity, name, None) for name in SCORE_MEANINGS}
    given = {name: score for name, score in scores.items() if score is not None}
    return {name: score for name, score in given.items() if score.value is not None or name in VERDICT_SCORES}


def _shared_notes(scores: Mapping[str, Score]) -> list[str]:
    counts = Counter(score.note for score in scores.values() if score.note)
    return [note for note, count in counts.items() if count > 1]


def _score_text(value: float | None) -> str:
    return NOT_MEASURED if value is None else f"{value:z.2f}"
