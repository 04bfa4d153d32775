import json
import shutil
from pathlib import Path

import networkx as nx
import pytest

from glassgraph import load_graph
from glassgraph.data.sets import catalogue
from glassgraph.errors import DataMissingError, InputError, NotFoundError


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "features", "classes"),
    [
        ("cora", 2708, 10556, 1433, 7),
        ("citeseer", 3327, 9104, 3703, 6),
        ("pubmed", 19717, 88648, 500, 3),
        ("actor", 7600, 30019 - 93, 932, 5),
        ("amazon-photo", 7650, 238162, 745, 8),
        ("cornell", 183, 298 - 3, 1703, 5),
    ],
)
def test_public_sets_have_their_published_sizes(public_data, shared, name, nodes, edges, features, classes):
    before = set(shared.rglob("*"))
    graph = load_graph(name)
    assert (graph.num_nodes, graph.num_edges, len(graph.features)) == (nodes, edges, features)
    assert len(graph.classes) == classes
    assert all(len(graph.rows(split)) for split in ("train", "val", "test"))
    assert set(shared.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "graphs", "nodes", "edges", "features"),
    [
        ("mutag", 188, 3371, 7442, 7),
        ("mutagenicity", 4337, 131488, 266894, 14),
        ("proteins", 1113, 43471, 162088, 3),
        ("nci1", 4110, 122747, 265506, 37),
        ("ptc", 344, 4915, 10108, 18),
    ],
)
def test_graph_sets_have_their_published_sizes(public_data, name, graphs, nodes, edges, features):
    graph = load_graph(name)
    assert (len(graph.graph_ids), graph.num_nodes, graph.num_edges, len(graph.features)) == (
        graphs,
        nodes,
        edges,
        features,
    )


def test_mutagenicitys_marked_bonds_join_nitrogen_to_oxygen_or_hydrogen(public_data):
    graph = load_graph("mutagenicity")
    marked = graph.edge_index[:, graph.edge_truth]
    assert marked.shape[1] == 7352
    assert {"".join(sorted(graph.names[end] for end in bond)) for bond in marked.T.tolist()} == {"NO", "HN"}
    assert graph.y[graph.membership[marked[0]].unique()].bincount().tolist() == [1015, 341]
    assert graph.classes[0] == "mutagen"


def test_ten_folds_test_every_graph_once(public_data):
    tested = [item for fold in range(10) for item in load_graph("mutag", fold=fold).rows("test").tolist()]
    assert sorted(tested) == list(range(188))


def test_class_names_are_in_label_order(shared):
    published = json.loads((shared / "data/class_names.json").read_text()).values()
    for name in ("cora", "citeseer", "amazon-photo", "cornell"):
        assert list(catalogue.PUBLIC[name].classes) in published


def test_folds_are_different_splits(public_data):
    assert not load_graph("cornell", fold=1).split.equal(load_graph("cornell").split)
    with pytest.raises(InputError, match="0 to 9"):
        load_graph("cornell", fold=10)


def test_every_house_is_a_house():
    graph = load_graph("ba-shapes")
    parts = nx.Graph(graph.edge_index[:, graph.edge_truth].T.tolist())
    houses = [parts.subgraph(nodes) for nodes in nx.connected_components(parts)]
    assert len(houses) == 80
    assert all(nx.is_isomorphic(house, nx.house_graph()) for house in houses)
    assert graph.y.bincount().tolist() == [300, 160, 160, 80]


def test_karate_needs_no_files():
    graph = load_graph("karate")
    assert (graph.num_nodes, graph.num_edges, graph.classes) == (34, 156, ("Mr. Hi", "Officer"))


def test_without_network_or_files_the_error_says_which_files_go_where(offline, monkeypatch, tmp_path):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    with pytest.raises(DataMissingError, match=r"ind\.cora\.allx") as error:
        load_graph("cora")
    assert str(tmp_path / "Planetoid/Cora/raw") in str(error.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_lands_in_the_cache_only_if_it_is_whole(shared, monkeypatch, tmp_path):
    def download(self):
        shutil.copytree(
            shared / "data/Planetoid/Cora/raw", self.raw_dir, dirs_exist_ok=True, copy_function=shutil.copyfile
        )
        Path(self.raw_dir).chmod(0o755)
        if cut:
            Path(self.raw_dir, "ind.cora.allx").write_bytes(b"<html>")

    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    monkeypatch.setattr("torch_geometric.datasets.Planetoid.download", download)
    cut = True
    with pytest.raises(DataMissingError, match="could not be downloaded"):
        load_graph("cora")
    assert catalogue.missing("cora")
    cut = False
    assert load_graph("cora").num_nodes == 2708
    assert catalogue.missing("cora") is None


def test_a_graph_set_is_downloaded_through_pyg(shared, monkeypatch, tmp_path):
    shutil.copytree(shared / "data/TUDataset/MUTAG/raw", tmp_path / "packed/MUTAG", copy_function=shutil.copyfile)
    (tmp_path / "packed/MUTAG").chmod(0o755)
    shutil.make_archive(tmp_path / "MUTAG", "zip", tmp_path / "packed")
    monkeypatch.setattr("torch_geometric.datasets.TUDataset.url", str(tmp_path))
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path / "cache"))
    assert len(load_graph("mutag").graph_ids) == 188
    assert catalogue.missing("mutag") is None


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(NotFoundError, match="ba-shapes"):
        load_graph("kora")
