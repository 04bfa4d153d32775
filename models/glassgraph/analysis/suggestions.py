"""A node's likeliest new links."""

from typing import cast

from glassgraph.analysis.answers import Answers, Each, Options
from glassgraph.analysis.arguments import Id
from glassgraph.data.pairs.links.network import LinkNetwork
from glassgraph.errors import InputError
from glassgraph.schema import MOST_SUGGESTIONS, Explanation, remedy


def suggest(
    answers: Answers, node: Id, top: int, budget: float | None, options: Options, each: Each
) -> list[Explanation]:
    """Score the candidates for a node's next link, and explain the best. `Model.suggest` has the arguments."""
    if answers.graph.unit != "link":
        text = f"{answers.explainer.name} explains {answers.graph.unit}s, and suggests no links."
        raise InputError(text, remedy("Train a model of links", "items", "links"))
    if not 1 <= top <= MOST_SUGGESTIONS:
        raise InputError(f"The number of suggestions must be from 1 to {MOST_SUGGESTIONS:,}, not {top}.")
    network = cast(LinkNetwork, answers.network)
    candidates = network.candidates(str(node), top)
    if not candidates:
        return []
    link, no_link = answers.of_pairs(candidates).explainer.full_logits.T
    best = [candidates[one] for one in (no_link - link).argsort(stable=True)[:top].tolist()]
    return list(answers.of_pairs(best, network.about(best)).explain_together(budget, options, each))
