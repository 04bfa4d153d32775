"""How a model stands beside the plain baselines, in a table and in words."""

from collections.abc import Sequence

import torch

from glassgraph.analysis.scoreboard.plain import scores_of
from glassgraph.data.molecules.scaffolds import SCAFFOLD
from glassgraph.explainer.reasons import noun
from glassgraph.graph import Graph
from glassgraph.graph.splits import stratified_split
from glassgraph.schema import BaselineScores, Performance, counted
from glassgraph.schema.score_table import SCORE_TITLES, score_text
from glassgraph.schema.scoreboard import Candidate, Scoreboard


def scoreboard(
    title: str,
    scores: Performance,
    graph: Graph,
    baselines: list[BaselineScores],
    candidates: Sequence[Candidate] = (),
) -> Scoreboard:
    """Set a model beside the plain baselines, and say who wins.

    Args:
        title: What to call the model.
        scores: Its scores on the test part of `graph`.
        graph: The graph.
        baselines: What `baselines` gives for that graph.
        candidates: If `auto` chose the model, the methods that it tried.
    """
    own = scores_of(title, scores)
    compared_by = _deciding_score(graph, own)
    split = split_name(graph)
    sign = -1 if compared_by == "rmse" else 1

    beaten_by = None
    sentences = _choice(title, graph, candidates)
    if baselines:
        best = max(baselines, key=lambda baseline: sign * getattr(baseline, compared_by))
        own_text = score_text(compared_by, getattr(own, compared_by))
        best_text = score_text(compared_by, getattr(best, compared_by))
        tested = f"On the {counted(scores.tested, f'test {noun(graph)}')} of {split}"
        measure = SCORE_TITLES[compared_by]
        name = best.name[0].lower() + best.name[1:]
        if own_text == best_text:
            sentences.append(f"{tested}, a plain baseline does as well as {title}: {name} ({measure} {own_text}).")
        elif sign * getattr(best, compared_by) > sign * getattr(own, compared_by):
            beaten_by = best.name
            sentences.append(f"{tested}, a plain baseline wins: {name} ({measure} {best_text}, against {own_text}).")
        else:
            sentences.append(
                f"{tested}, {title} beats every plain baseline ({measure} {own_text}, against {best_text})."
            )
    else:
        sentences.append("There are no labelled test rows, so the model cannot be compared with plain ones.")
    return Scoreboard(
        model=own,
        baselines=baselines,
        compared_by=compared_by,
        beaten_by=beaten_by,
        split=split,
        summary=" ".join(sentences),
    )


def split_name(graph: Graph) -> str:
    """Return what a sentence calls a graph's split, such as "the scaffold split"."""
    column = graph.reading.roles.get("split") if graph.reading else None
    if column == SCAFFOLD and graph.smiles:
        return "the scaffold split"
    if column:
        return f"the split by {column!r}"
    if graph.reading and "group" in graph.reading.roles:
        return f"a random split that keeps the rows of one {graph.reading.roles['group']!r} together"
    if torch.equal(graph.split, stratified_split(graph.y)):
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
