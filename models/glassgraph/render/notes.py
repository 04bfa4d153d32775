"""What a reader must be told beside an explanation. The pages and the report both say it in these words."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from glassgraph.schema.rationale import ExplainedFeature, ExplanationFields
from glassgraph.schema.scores import Fidelity, Score, beats_control
from glassgraph.schema.wording import SCORE_MEANINGS, figure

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
    return notes


def trust(fidelity: Fidelity) -> Assurance:
    """Say whether the rationale supports the verdict better than random ones of its size do."""
    scores: dict[str, Score] = {name: getattr(fidelity, name) for name in VERDICT_SCORES}
    wins = [name for name, score in scores.items() if beats_control(name, score)]
    losses = [
        name for name, score in scores.items() if beats_control(name, Score(value=score.random, random=score.value))
    ]
    if fidelity.warnings:
        return Assurance("trust", "Take care", " ".join(fidelity.warnings), False)
    if all(score.random is None for score in scores.values()):
        return Assurance("trust", "Not compared", "No other reason of this size was there to set it against.", False)
    if wins and losses:
        text = f"It beats random reasons of its size on {_titles(wins)}, and loses to them on {_titles(losses)}."
        return Assurance("trust", "Mixed", text, False)
    if losses:
        return Assurance("trust", "Worse than random", "A random reason of the same size does better.", False)
    if not wins:
        return Assurance("trust", "No better than random", "A random reason of the same size does as well.", False)
    return Assurance(
        "trust", "Beats random", "This reason matters more to the verdict than a random one of its size.", True
    )


def _titles(names: list[str]) -> str:
    return " and ".join(SCORE_MEANINGS[name][0].lower() for name in names)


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
