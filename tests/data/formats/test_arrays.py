"""A PyG `Data` is read whole, or what is not read is named."""

import pytest
import torch
from torch_geometric.data import Data

from glassgraph import load_graph
from glassgraph.errors import InputError
from tests.data.files.clean import pairs, warned
from tests.data.files.crew import NUMBERED, class_sizes

EDGES = torch.tensor(NUMBERED).T
ROWS = torch.arange(10)


def data(**attributes):
    return Data(**{"x": ROWS[:, None] ** 2.0, "y": ROWS % 2, "edge_index": EDGES} | attributes)


def test_a_transposed_adjacency_matrix_gives_the_edges_in_their_direction():
    transposed = torch.zeros(10, 10).index_put((EDGES[1], EDGES[0]), torch.tensor(1.0)).to_sparse()
    assert pairs(load_graph(data(edge_index=None, adj_t=transposed))) == {(str(u), str(v)) for u, v in NUMBERED}


def test_minus_one_is_a_class_beside_one_alone_and_otherwise_no_label():
    assert class_sizes(load_graph(data(y=2 * (ROWS % 2) - 1))) == {"-1": 5, "1": 5}
    graph = load_graph(data(y=ROWS % 3 - 1))
    assert (class_sizes(graph), warned(graph, "-1", "no label: 4")) == ({"0": 3, "1": 3}, True)


def test_an_attribute_that_is_not_read_is_named():
    assert warned(load_graph(data(x=None, height=ROWS / 3)), "not used", "'height'")


def test_a_split_may_list_its_nodes():
    graph = load_graph(data(train_idx=ROWS[:5], valid_idx=ROWS[5:7], test_idx=ROWS[8:]))
    assert [graph.rows(part).tolist() for part in ("train", "val", "test")] == [[0, 1, 2, 3, 4], [5, 6], [8, 9]]


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"train_mask": torch.ones(10, 3, dtype=torch.bool)}, "no fold 4: train_mask has 3 folds"),
        ({"edge_index": EDGES.double()}, "these are floats"),
        ({"y": ROWS[:4] % 2}, "Give -1 for one without a label"),
        ({"train_idx": ROWS + 1}, "list of nodes, from 0 to 9"),
    ],
)
def test_what_does_not_fit_is_refused_by_its_cause(attributes, cause):
    with pytest.raises(InputError, match=cause):
        load_graph(data(**attributes), fold=4)
