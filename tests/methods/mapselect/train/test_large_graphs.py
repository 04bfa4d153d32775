import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

import glassgraph
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.errors import CapacityError
from tests import ledger
from tests.graphs import additive, communities, parts, quick


@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g"])
def test_sampled_training_learns_from_the_neighbours(method):
    model = quick(heavy_tailed(1500, 12_000, 8, 3), method, batch_size=128, fanout=6, epochs=80)
    alone, everything = (point.accuracy for point in model.curve([0, model.info.budget.max]).points)
    assert everything > max(alone + 0.1, 0.75)


@pytest.mark.parametrize("settings", [{}, {"batch_size": 20, "structure": True}])
def test_sparse_features_stay_sparse_from_training_to_serving(settings, monkeypatch, tmp_path):
    given = parts()
    draws = torch.rand(60, 150, generator=torch.Generator().manual_seed(0))
    words = sparse.csr_array((draws < 0.02 + 0.6 * (given["y"][:, None] == torch.arange(150) % 9)).float().numpy())
    dense = glassgraph.load_graph(Data(x=words, edge_index=given["edge_index"], y=given["y"], num_nodes=60))
    monkeypatch.setattr("glassgraph.graph.features.DENSE_CELLS", 100)
    graph = glassgraph.load_graph(Data(x=dense.x.to_sparse(), edge_index=given["edge_index"], y=given["y"]))
    quick(graph, root=True, **settings).save(tmp_path)
    model = glassgraph.load(tmp_path)
    assert model.graph.x.is_sparse_csr
    assert model.info.scores.accuracy > 0.7
    ledger.same(model.explain("3"), model.on(dense).explain("3"))
    assert model.fidelity("3").rdt_fidelity.value is not None
    assert model.classes().classes[0].features
    assert additive(graph).info.scores.accuracy > 0.7


def test_running_out_of_device_memory_in_training_is_a_clear_error():
    def exhausted(*progress):
        raise torch.OutOfMemoryError

    with pytest.raises(CapacityError, match="ran out of memory"):
        quick(communities(), progress=exhausted)
