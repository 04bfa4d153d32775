"""An additive explanation in plain words. Every clause is read off the numbers beside it."""

from collections.abc import Sequence

from glassgraph.gnamrff.rationale import Rationale
from glassgraph.schema import (
    ExplainedFeature,
    Prediction,
    Reason,
    Sources,
    counted,
    figure,
    percent,
    signed,
    subject,
    verdict,
)

_NAMED = 2
# A contribution below this share of the largest is not worth a sentence.
_MINOR = 0.15


def summarise(
    rationale: Rationale, sources: Sources | None, full: Prediction, alone: Prediction, reasons: Sequence[Reason] = ()
) -> str:
    """From the `reasons` if there are any, and otherwise from the features."""
    graph, explains, features = rationale.graph, rationale.explains, rationale.features
    sentences = [f"Predicted {verdict(full) if graph.classes else f'{graph.target} {full.label}'}."]
    if not features:
        why = "is in the rationale" if rationale.contribution.any() else "contributes anything"
        return f"{sentences[0]} No feature {why}; the intercept alone gives {verdict(alone)}."

    def named(feature: ExplainedFeature) -> str:
        readable = rationale.engine.averaging and graph.unit == "node"
        value = f" averaging {figure(feature.filtered_value)} nearby" if readable else ""
        return f"{feature.name}{value * (not rationale.engine.module.directed)} ({signed(feature.contribution)})"

    items = [(one.weight, one.text) for one in reasons] or [(one.contribution, named(one)) for one in features]
    about, largest = subject(explains), items[0][0]
    leads = (f"For {about}", f"Against {about}") if graph.classes else ("Raising it", "Lowering it")
    sides = list(zip(leads, (1, -1), strict=True))
    for lead, sign in sides if graph.classes or largest > 0 else sides[::-1]:
        side = [(weight, text) for weight, text in items if weight * sign > 0]
        if main := [text for weight, text in side[:_NAMED] if abs(weight) >= _MINOR * abs(largest)]:
            more = f" and {len(side) - len(main)} more" if len(side) > len(main) else ""
            sentences.append(f"{lead}: {', '.join(main)}{more}.")
    if sources and sources.complete and graph.unit == "node":
        own = sources.influence[0]
        sentences.append(
            "No neighbour was used." if own == 1 else f"Other nodes supply {percent(1 - own)} of the evidence."
        )
    if graph.classes and alone.label != full.label:
        sentences.append(f"From {counted(len(features), 'feature')} alone the verdict is different: {verdict(alone)}.")
    return " ".join(sentences)
