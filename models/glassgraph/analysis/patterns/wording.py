"""Rules as sentences and as sketches."""

from collections.abc import Sequence

import numpy as np

from glassgraph.analysis.patterns.measures import Around
from glassgraph.analysis.patterns.rules import Rule
from glassgraph.analysis.patterns.sample import Sample
from glassgraph.analysis.patterns.scene import Scene
from glassgraph.explainer.reasons import counted_as
from glassgraph.graph import Graph
from glassgraph.schema import Pattern, Patterns, Sketch, SketchRange, counted, percent

_DEFAULT = "None of the patterns of the other verdicts occurs."


def sentence(variants: Sequence[Rule], scene: Scene) -> str:
    """Write the conditions of each rule, joined by "and", and the rules, joined by "or"."""
    if not variants[0].conditions:
        return _DEFAULT
    # After a clause about a neighbour, one about the item's own column would seem to be about that neighbour too.
    ordered = [sorted(rule.conditions, key=lambda one: isinstance(one.measure, Around)) for rule in variants]
    clauses = [", and ".join(measure.words(scene, bound) for measure, bound in conditions) for conditions in ordered]
    is_long = any(len(rule.conditions) > 1 for rule in variants)
    text = ("; or " if is_long else ", or ").join(clauses)
    # A column's name keeps its letter case.
    return f"{text[0].upper()}{text[1:]}." if text.startswith(("it ", "its ", "the ")) else f"{text}."


def line(pattern: Pattern, patterns: Patterns, graph: Graph, is_counted: bool) -> str:
    """Write what an explanation says of its pattern. If the item `is_counted`, it is among the pattern's count."""
    about = "about " if patterns.sample < patterns.items else ""
    others = counted(pattern.count - is_counted, f"other {counted_as(graph)}")
    reliability = f"Where that holds, the model says {pattern.label} in {percent(pattern.precision)} of cases."
    return f"As for {about}{others}: {pattern.text} {reliability}"


def note(sample: Sample) -> str:
    """Say which items the patterns were formed from and measured on."""
    evidence = sample.evidence
    everything = counted(int(sample.totals.sum()), counted_as(evidence.scene.graph))
    explained, measured = int(evidence.is_explained.sum()), len(evidence.verdicts)
    if explained == sample.totals.sum():
        return f"The patterns were formed from the rationales of all {everything}, and measured on them."
    on = "all" if measured == sample.totals.sum() else f"a sample of {measured:,}"
    return (
        f"The patterns were formed from the rationales of a random sample of {explained:,} of the {everything}, with "
        f"as many of each verdict as possible. Their precision was measured on {on}. Counts are estimates for all, "
        "and only the sample is listed."
    )


def sketch(variants: Sequence[Rule], sample: Sample) -> Sketch:
    """Draw the first variant, with the others' captions beside its own."""
    drawn, *others = (_sketch(rule, sample) for rule in variants)
    if others:
        captions = dict.fromkeys(node.caption for one in (drawn, *others) for node in one.nodes[1:] if node.caption)
        for node in drawn.nodes[1:]:
            node.caption = node.caption and " or ".join(captions)
        drawn.ranges = []
    return drawn


def _sketch(rule: Rule, sample: Sample) -> Sketch:
    """The first condition that can be is drawn as nodes or atoms. Those that cannot be are drawn as ranges."""
    evidence = sample.evidence
    drawn = None
    ranges = []
    for measure, bound in rule.conditions:
        if figure := measure.sketch(evidence.scene, bound):
            drawn = drawn or figure
            continue
        share = float(np.average(evidence.values(measure) >= bound, weights=sample.weights))
        start, end = (0.0, share) if measure.is_falling else (1 - share, 1.0)
        ranges.append(SketchRange(text=measure.words(evidence.scene, bound), start=start, end=end))
    return (drawn or Sketch()).model_copy(update={"ranges": ranges})
