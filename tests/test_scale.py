"""What large graphs need, tried on small ones with the limits turned down."""

import gzip

import networkx as nx
import numpy as np
import psutil
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

import glassgraph
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.errors import CapacityError, DataMissingError
from glassgraph.graph.neighbourhood import Adjacency, Sampler
from glassgraph.methods.mapselect.nn.budgeting import projection_threshold
from glassgraph.ops import sparsemap_budget
from tests import ledger
from tests.graphs import additive, budgets, communities, parts, quick, star


def test_the_numpy_reader_equals_the_torch_pass_on_the_whole_neighbourhood(model):
    explainer = model.explainer
    for budget in budgets(model):
        for node in range(0, 60, 7):
            near, shown = explainer.message_graph.around(node, explainer.hops), model.explain(f"v{node}", budget)
            mask = explainer.ranker.mask(near, budget)[None]
            importance = {
                model.graph.ids[k]: share
                for k, share in zip(near.nodes.tolist(), explainer.predictor.flow(near, mask)[0].tolist(), strict=True)
                if share
            }
            assert {one.id: one.importance for one in shown.nodes} == pytest.approx(importance, abs=1e-5)
            assert shown.prediction.logit == pytest.approx(float(explainer.method.logits(node, budget).max()), abs=1e-5)
            assert explainer.focus(node, budget)[1] == pytest.approx(
                model.fidelity(f"v{node}", budget).entropy.value, abs=1e-4
            )


def test_all_rationales_at_once_are_each_nodes_own(model):
    budget = budgets(model)[2]
    table = model.rationales(budget)
    for node, own in table.groupby("node", observed=True):
        expected = {one.id: one.importance for one in model.explain(node, budget).nodes}
        assert dict(zip(own["source"], own["importance"], strict=True)) == pytest.approx(expected, abs=1e-5)


def test_a_pass_in_stretches_and_a_large_rationale_in_parts_change_nothing(model, monkeypatch):
    budget = budgets(model)[3]
    attention, shown = model.explainer.attention(budget), model.explain("v0", budget, include_dropped=True)
    monkeypatch.setattr("glassgraph.methods.mapselect.nn.conv._CELLS_AT_ONCE_ON_CPU", 100)
    monkeypatch.setattr("glassgraph.methods.mapselect.explain.ranker.MOST_NUMPY_ARCS", 0)
    monkeypatch.setattr("glassgraph.methods.mapselect.explain.ranker._SMALL_RATIONALE", 0)
    torch.testing.assert_close(model.explainer.attention(budget), attention)
    ledger.same(model.explain("v0", budget, include_dropped=True), shown)


@pytest.mark.parametrize("spread", [0.5, 30, 1e4])
def test_a_threshold_from_the_boundary_alone_gives_the_projection(spread):
    scores = (
        (spread * torch.rand(200, generator=torch.manual_seed(0), dtype=torch.float64)).round(decimals=1).sort().values
    )
    for budget in (0.003, 0.1, 0.25, 0.5, 0.777, 0.999):
        mask = (scores - projection_threshold(scores, budget)).clamp(0, 1)
        torch.testing.assert_close(mask, sparsemap_budget(scores, None, 200 * budget))


def test_sampling_takes_each_edge_about_as_often_and_none_twice():
    adjacency, sampler = Adjacency(star(47)), Sampler(10, np.random.default_rng(0))
    draws = [adjacency.edges_into(np.array([0, 5]), sampler) for _ in range(1500)]
    assert {len(set(one)) for one in draws} == {11}
    assert np.bincount(np.concatenate(draws))[:47] / 1500 == pytest.approx(10 / 47, abs=0.07)


@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g"])
def test_sampled_training_learns_from_the_neighbours(method):
    model = quick(heavy_tailed(1500, 12_000, 8, 3), method, batch_size=128, fanout=6, epochs=80)
    alone, everything = (point.accuracy for point in model.curve([0, model.info.budget.max]).points)
    assert everything > max(alone + 0.1, 0.75)


def test_a_hubs_answers_are_bounded_and_say_what_is_left_out(monkeypatch):
    monkeypatch.setattr("glassgraph.edges.scores._MOST_NOISY_ARCS", 100)
    monkeypatch.setattr("glassgraph.edges.listing.EDGE_LIMIT", 10)
    model = quick(star())
    shown = model.explain("v0", 500, limit=20)
    assert (len(shown.nodes), shown.omitted.nodes, len(shown.edges), shown.omitted.edges) == (20, 481, 10, 990)
    assert "Not measured" in model.fidelity("v0").rdt_fidelity.note


def test_walks_that_are_cut_short_say_so_and_still_add_up(monkeypatch):
    model = additive(communities(), R=3)
    monkeypatch.setattr("glassgraph.terms.walks._MOST_STEPS", 15)
    traced = model.sources("v0", limit=60)
    assert not traced.complete
    assert sum(one.contribution for one in traced.nodes) + traced.remainder == pytest.approx(traced.contribution)
    assert nx.is_connected(nx.Graph((edge.source, edge.target) for edge in traced.edges))
    assert model.explain("v0", sources=False).features == model.explain("v0").features


def test_a_large_graphs_curve_is_from_a_sample(local, monkeypatch):
    monkeypatch.setattr("glassgraph.edges.whole_graph.LARGE_EDGES", 10)
    monkeypatch.setattr("glassgraph.edges.whole_graph._SAMPLED_TEST_NODES", 8)
    large = local.on(local.graph)
    rows, curve = large.explainer.curve_rows, large.curve([1])
    assert curve.sample == 8
    assert curve.points[0].accuracy == (local.explainer.logits(1)[rows].argmax(1) == local.graph.y[rows]).sum() / 8


@pytest.mark.parametrize("train", [quick, additive])
def test_large_arrays_are_mapped_from_one_file_and_answer_the_same(train, monkeypatch, tmp_path):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    for module in ("glassgraph.runtime.mapped", "glassgraph.storage.checkpoint"):
        monkeypatch.setattr(f"{module}.LARGE_BYTES", 500)
    model = train(communities())
    model.save(tmp_path / model.name)
    first = glassgraph.load(tmp_path / model.name)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("derived/*")}
    second = glassgraph.load(tmp_path / model.name)
    assert len(stamps) > 2
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("derived/*")} == stamps
    mapped = {one.path for one in psutil.Process().memory_maps()}
    assert {*map(str, stamps), *map(str, (tmp_path / model.name).glob("graph-*"))} <= mapped
    assert first.explain("v1") == second.explain("v1") == model.explain("v1")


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


@pytest.mark.parametrize(("name", "split"), [("ogbn-arxiv", "time"), ("ogbn-products", "sales_ranking")])
def test_a_folder_in_ogbs_layout_is_read(name, split, monkeypatch, tmp_path):
    given, folder = parts(), tmp_path / name.replace("-", "_")
    tables = {"raw/edge": given["edge_index"].T, "raw/node-feat": given["x"], "raw/node-label": given["y"]}
    tables |= {f"split/{split}/{part}": torch.arange(60)[k::4] for k, part in enumerate(["train", "valid", "test"])}
    monkeypatch.setenv("GLASSGRAPH_DATA", str(tmp_path))
    with pytest.raises(DataMissingError, match=r"edge\.csv\.gz"):
        glassgraph.data.sets.catalogue.load(name, download=False)
    for file, table in tables.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(folder / f"{file}.csv.gz", "wt") as stream:
            np.savetxt(stream, table.numpy(), "%.9g", ",")
    graph = glassgraph.load_graph(name)
    assert torch.equal(graph.x, given["x"])
    assert torch.equal(graph.edge_index, communities().edge_index)
    assert graph.rows("val").tolist() == list(range(1, 60, 4))


def test_running_out_of_device_memory_in_training_is_a_clear_error():
    def exhausted(*progress):
        raise torch.OutOfMemoryError

    with pytest.raises(CapacityError, match="ran out of memory"):
        quick(communities(), progress=exhausted)
