"""Random controls that are too much like a rationale say so."""

import pytest

from glassgraph.metrics.controls import note_overlap
from glassgraph.schema import Fidelity, Score


def test_a_house_overlaps_its_controls_so_each_single_edge_is_left_out(houses):
    scores = houses.fidelity("404", 0.25)
    shown = houses.explain("404", 0.25)
    assert scores.control_overlap > 0.5
    assert "overlaps this one" in scores.necessity.note
    links = {frozenset((edge.source, edge.target)) for edge in shown.edges}
    assert {frozenset((one.source, one.target)) for one in scores.deletions} == links

    costliest = scores.deletions[0]
    left = links - {frozenset((costliest.source, costliest.target))}
    graph = houses.graph
    ends = [frozenset(graph.ids[end] for end in edge) for edge in graph.edge_index.T.tolist()]
    mask = graph.x.new_tensor([pair in left for pair in ends])
    label = shown.prediction.label
    without = houses.explainer.predictor.whole_logits(mask)[404].softmax(0)[graph.class_position(label)]
    assert costliest.fall == pytest.approx(shown.prediction.probabilities[label] - float(without), abs=1e-4)


def test_a_few_edges_among_many_have_controls_that_tell(houses):
    scores = houses.fidelity("0", 0.4)
    assert scores.control_overlap < 0.5
    assert not scores.deletions
    assert scores.necessity.note is None


def test_a_score_that_loses_to_its_control_is_no_tie():
    lost, tied = Score(value=0, random=0.8), Score(value=0.5, random=0.51)
    scores = dict.fromkeys(("agreement", "sufficiency", "rdt_fidelity", "entropy"), lost) | {"necessity": tied}
    fidelity = Fidelity(model="m", node="1", budget=2, warnings=[], control_overlap=0.8, **scores)
    note_overlap(fidelity)
    assert (fidelity.agreement.note, fidelity.warnings) == (None, [])
    assert "by 80%" in fidelity.necessity.note
