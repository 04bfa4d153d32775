"""An additive explanation in plain words. Every clause is read off the numbers beside it."""

from typing import NamedTuple

from glassgraph.explainer.reasons import opening, what_and_how_sure, what_class
from glassgraph.schema import Prediction, counted, percent, signed
from glassgraph.schema.molecules import MoleculeReport
from glassgraph.schema.wording import NO_BETTER
from glassgraph.terms.fragments import UNLIKE_BELOW
from glassgraph.terms.rationale import Rationale
from glassgraph.terms.settings import READS_LABELS

_NAMED_FOR = 3
_NAMED_AGAINST = 2
# A contribution below this share of the largest is not worth a clause.
_MINOR = 0.15
# Evidence from other nodes below this share is rounding.
_NO_SHARE = 1e-9


class Verdicts(NamedTuple):
    """What is predicted from all terms, from the rationale's, and from none."""

    full: Prediction
    alone: Prediction
    empty: Prediction


class Supplied(NamedTuple):
    """What is known of the part that other nodes have in a node's answer.

    Attributes:
        nodes: How many supplied the rationale.
        from_others: Their share of it.
        own_values_decide: Whether the verdict is the same without all that they supplied.
    """

    nodes: int = 0
    from_others: float | None = None
    own_values_decide: bool | None = None


def summary(
    rationale: Rationale, verdicts: Verdicts, supplied: Supplied, is_unlike: bool, beats_random: bool | None
) -> list[str]:
    """Return the sentences that say who, what, how sure and why, and then what qualifies that.

    Args:
        rationale: The item's.
        verdicts: What is predicted.
        supplied: What other nodes gave.
        is_unlike: Whether it is a molecule that is unlike the training set.
        beats_random: Whether the rationale does, if that was checked.
    """
    sentences = [opening(rationale.graph, rationale.item, verdicts.full, rationale.among.rule)]
    sentences += _why(rationale, verdicts, supplied.from_others)
    if is_unlike:
        sentences.append("The molecule is unlike the training set, so this is a guess.")
    if supplied.own_values_decide and supplied.nodes and rationale.among.request.reasons:
        sentences.append(_own_values_decide(rationale))
    if beats_random is False:
        sentences.append(NO_BETTER)
    return sentences


def _why(rationale: Rationale, verdicts: Verdicts, from_others: float | None) -> list[str]:
    graph = rationale.graph
    if not rationale.terms:
        why = "is in the rationale" if rationale.contributing else "contributes anything"
        return [f"No feature {why}, and without any the model says {what_and_how_sure(graph, verdicts.empty)}."]

    sentences = _baseline(rationale, verdicts) + _for_and_against(rationale)
    # A database's features come from other rows, though its graph has no edges.
    if from_others is not None and not graph.stored.source_tables:
        if from_others < _NO_SHARE:
            sentences.append("No neighbour was used.")
        else:
            sentences.append(f"Other nodes supply {percent(from_others)} of this evidence.")
    if graph.task.has_classes and verdicts.alone.label != verdicts.full.label:
        sentences.append(
            f"Smaller contributions decide it: from the largest {counted(len(rationale.terms), 'feature')} alone "
            f"the verdict is different, {what_and_how_sure(graph, verdicts.alone)}."
        )
    return sentences


def _own_values_decide(rationale: Rationale) -> str:
    """Say that a node's own values give the verdict, and that some of those come from its edges if they do."""
    if rationale.graph.edge_columns:
        return "Its own columns and the totals over its edges alone already give this verdict."
    if rationale.model.terms.with_degree:
        return "Its own columns and its number of neighbours alone already give this verdict."
    return "Its own columns alone already give this verdict."


def warnings(rationale: Rationale, molecule: MoleculeReport | None) -> list[str]:
    """Return what a reader must know about this answer."""
    model = rationale.model
    graph = rationale.graph
    item = rationale.item
    notes = []
    blank = model.curves.filtered.blank if model.curves else None
    columns = [repr(one.column) for one in model.terms.categories if blank is not None and blank[item, one.row]]
    if columns:
        notes.append(f"Blank or unknown, and so contributing nothing: {', '.join(columns)}.")
    if "labels" in model.parts:
        notes.append(READS_LABELS)
    if molecule and molecule.unlike_training:
        notes.append(
            "This molecule is unlike the training set, so the prediction is a guess: it shares under "
            f"{percent(UNLIKE_BELOW)} of its substructures with any training molecule."
        )
    if molecule and molecule.unknown_atoms:
        elements = sorted({graph.names[graph.node_position(atom)] for atom in molecule.unknown_atoms})
        notes.append(
            f"The model has learned nothing of {counted(len(molecule.unknown_atoms), 'atom')} ({', '.join(elements)}): "
            "training had too few with such hydrogens, neighbours and charge."
        )
    return notes


def _baseline(rationale: Rationale, verdicts: Verdicts) -> list[str]:
    """Say what the contributions start from, where a reader needs that to understand the verdict."""
    graph = rationale.graph
    is_average = rationale.model.intercept_is_average
    if not graph.task.has_classes:
        start = "the training average" if is_average else "a base value"
        return [f"It starts from {start}, {verdicts.empty.label}."]
    if is_average and verdicts.empty.label == verdicts.full.label:
        return [
            f"An average case gets that verdict too ({percent(verdicts.empty.probabilities[verdicts.full.label])})."
        ]
    return []


def _for_and_against(rationale: Rationale) -> list[str]:
    graph = rationale.graph
    explains = rationale.explains
    if not graph.task.has_classes:
        sides = [
            _side(rationale, "What raises it most", 1, _NAMED_FOR),
            _side(rationale, "What lowers it most", -1, _NAMED_FOR),
        ]
        if rationale.weights[0] < 0:
            sides.reverse()
        return [side for side in sides if side]

    about = what_class(graph, explains.label)
    if explains.versus is not None:
        about += f" rather than {explains.versus}"
    speaks_for = _side(rationale, f"What speaks most for {about}", 1, _NAMED_FOR)
    speaks_against = _side(rationale, f"What speaks against {'it' if speaks_for else about}", -1, _NAMED_AGAINST)
    return [side for side in (speaks_for, speaks_against) if side]


def _side(rationale: Rationale, lead: str, sign: int, most: int) -> str | None:
    """Return a sentence that names the largest contributions of one sign, unless all of those are minor."""
    least = _MINOR * abs(rationale.weights[0])
    clauses: list[str] = []
    for position, weight in zip(rationale.positions, rationale.weights, strict=True):
        if len(clauses) == most or abs(weight) < least:
            break
        if weight * sign < 0:
            continue
        clause = rationale.clause(position)
        # A number's contribution is in the target's units. A logit would mean nothing to most readers.
        if not rationale.graph.task.has_classes:
            clause += f" ({signed(weight)})"
        if clause not in clauses:
            clauses.append(clause)
    if not clauses:
        return None
    return f"{lead}: {'; '.join(clauses)}."
