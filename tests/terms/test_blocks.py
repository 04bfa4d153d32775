"""An item's explanation is the same whichever others are in its block."""

import pytest

from tests.analysis.verdicts import assert_table_agrees
from tests.graphs import additive, communities


def test_the_table_says_what_single_explanations_do(model):
    assert_table_agrees(model, 3, limit=10)


@pytest.mark.parametrize("directed", [False, True])
def test_so_it_does_with_labels_cut_walks_several_blocks_and_items_that_patterns_did_not_read(directed, monkeypatch):
    model = additive(communities(directed=directed), R=3, neighbour_labels=True)
    monkeypatch.setattr("glassgraph.terms.walks._MOST_STEPS", 60)
    monkeypatch.setattr("glassgraph.terms.frozen._WALKS_AT_ONCE", 1000)
    monkeypatch.setattr("glassgraph.terms.curves._CELLS_AT_ONCE", 300)
    monkeypatch.setattr("glassgraph.analysis.patterns.sample.MOST_ITEMS", 40)
    assert model.patterns().sample == 40
    assert_table_agrees(model, 2, limit=20)
