import networkx as nx
import pytest
import torch
from torch_geometric.data import Data, HeteroData

from glassgraph import load_graph
from glassgraph.errors import InputError
from tests.graphs import AWKWARD_IDS, communities, parts


def test_pyg_data_keeps_its_features_labels_and_masks():
    given, order = parts(), torch.arange(60)
    masks = {"train_mask": order < 30, "val_mask": (order >= 30) & (order < 40), "test_mask": order >= 50}
    graph = load_graph(Data(given["x"], given["edge_index"], y=given["y"], **masks))
    assert graph.x.equal(given["x"])
    assert graph.directed
    assert set(map(tuple, graph.edge_index.T.tolist())) == set(map(tuple, given["edge_index"].T.tolist()))
    assert graph.rows("test").tolist() == list(range(50, 60))


def test_networkx_ids_are_kept_as_typed():
    shape = nx.path_graph(AWKWARD_IDS)
    for k, node in enumerate(shape):
        shape.nodes[node].update(side="left" if k < 5 else "right", age=k * k)
    graph = load_graph(shape, label="side")
    assert (list(graph.ids), graph.classes, graph.features) == (AWKWARD_IDS, ("left", "right"), ("age",))
    assert graph.num_edges == 2 * shape.number_of_edges()


def test_ids_that_read_alike_are_refused():
    with pytest.raises(InputError, match="has the same id"):
        load_graph(nx.Graph([(7, "7")]))


def test_a_target_with_many_values_is_regression():
    given = parts()
    assert load_graph(Data(given["x"], given["edge_index"], y=given["x"][:, 0])).task == "node-regression"


def test_missing_cells_are_filled_from_training_rows_and_named():
    x = parts()["x"]
    x[0, 2] = torch.nan
    graph = communities(x=x)
    assert graph.x[0, 2] == pytest.approx(x[graph.rows("train"), 2].nanmean())
    assert any("'feature 2'" in note for note in graph.warnings)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (HeteroData(), "several node or edge types"),
        (Data(torch.ones(3, 1), torch.tensor([[0], [5]])), "outside 0 to 2"),
        (Data(torch.ones(3, 1), y=torch.ones(3, 2)), "Several labels"),
        (nx.Graph(), "no nodes"),
        (42, "Cannot read"),
    ],
)
def test_what_cannot_be_read_is_named(source, cause):
    with pytest.raises(InputError, match=cause):
        load_graph(source)
