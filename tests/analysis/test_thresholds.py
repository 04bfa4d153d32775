from dataclasses import replace

import pytest
import torch

import glassgraph
from glassgraph.graph.assembly import assemble
from glassgraph.schema import NodeQuery
from glassgraph.schema.score_table import score_table
from tests import graphs


@pytest.fixture(scope="module")
def tied():
    """Two classes, none of them to find. There are no edges and three kinds of row, so twenty rows share each risk."""
    kind = torch.arange(60) % 3
    parts = {"x": kind[:, None].float(), "y": (kind != 2).long(), "classes": ["yes", "no"]}
    graph = assemble("tied", [f"v{k}" for k in range(60)], torch.zeros(2, 0, dtype=torch.long), directed=False, **parts)
    return graphs.additive(replace(graph, positive=None), epochs=10)


def test_a_model_of_two_classes_has_a_threshold_for_the_rarer_one(tied, tmp_path):
    in_use = tied.threshold()
    assert (in_use.positive, in_use.threshold) == ("yes", 0.5)
    assert in_use.alerts == (tied.predict()["prediction"] == "yes").sum() < 60
    tied.with_threshold(0).save(tmp_path / "m")
    saved = glassgraph.load(tmp_path / "m")
    assert set(saved.predict()["prediction"]) == {"yes"}
    assert saved.scoreboard().compared_by == tied.scoreboard().compared_by
    assert "Accuracy" in score_table(saved.scoreboard())[0]


def test_a_number_of_alerts_that_a_tie_prevents_is_explained(tied):
    chosen = tied.threshold(alerts=30)
    assert chosen.alerts == 20
    assert "either 20 or 40" in chosen.warnings[0]
    assert "either" not in " ".join(tied.threshold(alerts=20).warnings)


def test_a_list_opens_at_the_page_that_holds_an_item(tied):
    assert tied.nodes(NodeQuery(around="v37", limit=10)).offset == 30
    assert tied.nodes(NodeQuery(around="v37", label="yes", limit=10)).offset == 0
