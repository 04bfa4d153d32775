"""How a model stands beside the plain baselines, in a table and in words."""

from collections.abc import Sequence

from glassgraph.analysis.scoreboard.gaps import Entrant, gap_interval
from glassgraph.analysis.scoreboard.plain import ADAMIC_ADAR
from glassgraph.data.molecules.scaffolds import SCAFFOLD
from glassgraph.explainer.reasons import counted_as
from glassgraph.graph import Graph
from glassgraph.graph.splits import stratified_split
from glassgraph.schema import BaselineScores, counted
from glassgraph.schema.score_table import SCORE_TITLES, score_text
from glassgraph.schema.scoreboard import Candidate, Scoreboard


def scoreboard(
    model: Entrant, baselines: list[Entrant], graph: Graph, candidates: Sequence[Candidate] = ()
) -> Scoreboard:
    """Set a model beside the plain baselines, and say who wins. A gap that could be chance is a tie.

    Args:
        model: What `entrant` gives for it.
        baselines: What `baselines` gives.
        graph: The graph that all are tested on.
        candidates: If `auto` chose the model, the methods that it tried.
    """
    title = model.scores.name
    score = _deciding_score(graph, model.scores)
    board = Scoreboard(
        model=model.scores,
        baselines=[one.scores.model_copy() for one in baselines],
        compared_by=score,
        beaten_by=None,
        split=split_name(graph),
        summary="There are no labelled test rows, so the model cannot be compared with plain ones.",
    )
    if baselines:
        sign = -1 if score == "rmse" else 1
        best = max(baselines, key=lambda one: sign * getattr(one.scores, score))
        board.gap_interval = low, high = gap_interval(score, model, best, graph)
        own, theirs = (score_text(score, getattr(one.scores, score)) for one in (model, best))
        name = best.scores.name
        name = name if name == ADAMIC_ADAR else name[0].lower() + name[1:]
        measure = SCORE_TITLES[score]
        if own == theirs:
            board.tied_with = best.scores.name
            outcome = f"a plain baseline does as well as {title}: {name} ({measure} {own})"
        elif low <= 0 <= high:
            board.tied_with = best.scores.name
            side = "ahead of" if sign * (getattr(model.scores, score) - getattr(best.scores, score)) > 0 else "behind"
            outcome = (
                f"{title} is {side} the best plain baseline, {name} ({measure} {own}, against {theirs}). "
                "Chance could explain that gap, so it is a tie"
            )
        elif sign * low < 0:
            board.beaten_by = best.scores.name
            outcome = f"a plain baseline wins: {name} ({measure} {theirs}, against {own})"
        else:
            outcome = f"{title} beats every plain baseline ({measure} {own}, against {theirs})"
        board.summary = f"On the {counted(len(model.logits), f'test {counted_as(graph)}')} of {board.split}, {outcome}."
    board.summary = " ".join([*_choice(title, graph, candidates), board.summary])
    return board


def split_name(graph: Graph) -> str:
    """Return what a sentence calls a graph's split, such as "the scaffold split"."""
    if graph.unit == "link" and graph.pairing:
        return f"the split by {graph.pairing.time!r}" if graph.pairing.time else "a random split"
    column = graph.reading.roles.get("split") if graph.reading else None
    if column == SCAFFOLD and graph.smiles:
        return "the scaffold split"
    if column:
        return f"the split by {column!r}"
    if graph.reading and "group" in graph.reading.roles:
        return f"a random split that keeps the rows of one {graph.reading.roles['group']!r} together"
    if (graph.arrays.split == stratified_split(graph.arrays.y)).all():
        return "a random split"
    return "the data's split"


def _deciding_score(graph: Graph, own: BaselineScores) -> str:
    """Between two classes a ranking decides, since accuracy would mostly tell how common the larger one is."""
    if not graph.task.has_classes:
        return "rmse"
    if own.pr_auc is not None and graph.positive is not None:
        return "pr_auc"
    if len(graph.classes) == 2 and own.roc_auc is not None:
        return "roc_auc"
    return "accuracy"


def _choice(title: str, graph: Graph, candidates: Sequence[Candidate]) -> list[str]:
    """Say what `auto` chose from."""
    score = graph.task.score_name
    tried = [f"{one.title} {score_text(score, one.score)}" for one in candidates if one.score is not None]
    sentences = [f"{one.title} was not tried: {one.problem}" for one in candidates if one.problem]
    if len(tried) > 1:
        sentences.insert(0, f"{title} was chosen by its {SCORE_TITLES[score]} on validation: {', '.join(tried)}.")
    return sentences
