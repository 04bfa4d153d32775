"""An additive explanation in plain words. Every clause is read off the numbers beside it."""

from glassgraph.gnamrff.rationale import Rationale
from glassgraph.schema import ExplainedFeature, Prediction, Sources, counted, figure, percent, signed, subject, verdict

_NAMED = 2
# A contribution below this share of the largest is not worth a sentence.
_MINOR = 0.15


def summarise(rationale: Rationale, sources: Sources, full: Prediction, alone: Prediction) -> str:
    graph, explains, features = rationale.graph, rationale.explains, rationale.features
    sentences = [f"Predicted {verdict(full) if graph.classes else f'{graph.target} {full.label}'}."]
    if not features:
        return f"{sentences[0]} No feature is in the rationale; the intercept alone gives {verdict(alone)}."

    def named(feature: ExplainedFeature) -> str:
        readable = rationale.engine.averaging and graph.unit == "node"
        value = f" averaging {figure(feature.filtered_value)} nearby" if readable else ""
        return f"{feature.name}{value} ({signed(feature.contribution)})"

    about = subject(explains)
    leads = (f"For {about}", f"Against {about}") if graph.classes else ("Raising it", "Lowering it")
    sides = list(zip(leads, (1, -1), strict=True))
    for lead, sign in sides if graph.classes or features[0].contribution > 0 else sides[::-1]:
        if side := [feature for feature in features if feature.contribution * sign > 0]:
            main = [one for one in side[:_NAMED] if abs(one.contribution) >= _MINOR * abs(features[0].contribution)]
            more = f" and {len(side) - len(main)} more" if len(side) > len(main) else ""
            sentences += [f"{lead}: {', '.join(map(named, main))}{more}."] if main else []
    if graph.unit == "node":
        own = sources.influence[0]
        sentences.append(
            "No neighbour was used." if own == 1 else f"Other nodes supply {percent(1 - own)} of the evidence."
        )
    if graph.classes and alone.label != full.label:
        sentences.append(f"From {counted(len(features), 'feature')} alone the verdict is different: {verdict(alone)}.")
    return " ".join(sentences)
