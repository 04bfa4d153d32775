"""A rationale in plain words. Every clause is read off the numbers beside it."""

from collections import Counter
from collections.abc import Sequence

from glassgraph.data.core.neighbourhood import Positions
from glassgraph.mapselect.rationale import Rationale
from glassgraph.schema import Prediction, Reason, counted, verdict

_NAMED = 2


def summarise(
    rationale: Rationale,
    predicted: Positions,
    budgeted: Prediction,
    full: Prediction,
    empty: Prediction,
    reasons: Sequence[Reason] = (),
) -> str:
    """`predicted` [N] holds every node's full-graph class."""
    graph, node, engine = rationale.graph, rationale.node, rationale.reader.engine
    own = "degree" if graph.featureless else "features"
    masks, neighbours = rationale.masks, rationale.neighbours
    inner = int(rationale.reader.sizes[node]) - 1 - (engine.links.loops is not None)
    kind = "incoming neighbour" if graph.directed and not engine.module.two_way else "neighbour"
    if len(neighbours):
        classes = Counter(graph.classes[code] for code in predicted[neighbours].tolist())
        behind = rationale.size.nodes - len(neighbours)
        further = f", and {counted(behind, 'node')} one step further" if behind else ""
        basis = f"{_how_many(len(neighbours), inner, kind)} ({_classes(classes)}){further}"
    else:
        why = f"{counted(inner, kind)}, and this budget keeps none" if inner else f"no {kind}s"
        basis = f"its own {own} alone. No neighbour was used: it has {why}"
    sentences = [f"Predicted {verdict(budgeted)} from {basis}.", *(f"{reason.text}." for reason in reasons[:_NAMED])]
    if len(shared := masks[masks < 1]):
        slots = f"{shared.sum():.2g}" if shared.sum() < 10 else f"{shared.sum():.0f}"
        sentences.append(
            f"{len(shared):,} of them tie and share a weight of {slots}."
            if len(shared) > 1 and shared.max() - shared.min() < 1e-3
            else f"{len(shared):,} of them are kept only in part, with a weight of {slots} in all."
            if len(shared) > 1
            else f"One edge is kept only in part, with a weight of {slots}."
        )
    if full.label != budgeted.label:
        sentences.append(f"With every edge the verdict is different: {verdict(full)}.")
    if len(neighbours):
        lead = f"Its own {own} alone already" if empty.label == budgeted.label else f"Its own {own} alone would"
        verb = "gives" if graph.featureless and empty.label == budgeted.label else "give"
        sentences.append(f"{lead} {verb} {verdict(empty)}.")
    return " ".join(sentences)


def _how_many(kept: int, total: int, kind: str) -> str:
    if kept < total:
        return f"{kept:,} of its {total:,} {kind}s"
    return {1: f"its only {kind}", 2: f"both of its {kind}s"}.get(total, f"all {total:,} of its {kind}s")


def _classes(counts: Counter[str]) -> str:
    if len(counts) == 1:
        ((name, count),) = counts.items()
        return {1: "", 2: "both "}.get(count, "all ") + f"predicted {name}"
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    rest = sum(count for _, count in ranked[3:])
    return "predicted " + ", ".join([f"{n:,} {name}" for name, n in ranked[:3]] + [f"{rest:,} other"] * (rest > 0))
