import json
import shutil
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import networkx as nx
import pytest

from glassgraph import load_graph
from glassgraph.data.sets import catalogue, downloads
from glassgraph.data.sets.public import Files
from glassgraph.data.sets.public import pinned as pinned_hashes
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


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """Points a set's addresses at a folder that is served on loopback, and returns that folder."""
    served = tmp_path / "served"
    served.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    fetch = downloads.fetch
    monkeypatch.setattr(
        downloads, "fetch", lambda url, path: fetch(f"http://127.0.0.1:{server.server_port}/{path.name}", path)
    )
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path / "cache"))
    yield served
    server.shutdown()
    server.server_close()


def test_a_download_lands_in_the_cache_only_if_it_is_whole(shared, mirror):
    for file in (shared / "data/WebKB/cornell/raw").iterdir():
        shutil.copyfile(file, mirror / file.name)
    causes = {
        "out1_graph_edges.txt": "do not hold the published graph",
        "cornell_split_0.6_0.2_7.npz": "is not the published file",
    }
    for name, cause in causes.items():
        whole = (mirror / name).read_bytes()
        # Cut at the end of a line, a text file would still parse.
        (mirror / name).write_bytes(whole[: whole.find(b"\n", 100) + 1])
        with pytest.raises(DataMissingError, match=cause):
            load_graph("cornell")
        assert catalogue.missing("cornell")
        (mirror / name).write_bytes(whole)

    assert load_graph("cornell").num_nodes == 183
    assert catalogue.missing("cornell") is None


def test_a_packed_set_is_checked_by_the_graph_that_it_holds(shared, mirror, tmp_path):
    packed = tmp_path / "packed/MUTAG"
    packed.mkdir(parents=True)
    for file in (shared / "data/TUDataset/MUTAG/raw").iterdir():
        shutil.copyfile(file, packed / file.name)
    labels = packed / "MUTAG_graph_labels.txt"
    published = labels.read_text()
    labels.write_text(published.replace("-1", "1", 1))
    shutil.make_archive(mirror / "MUTAG", "zip", packed.parent)
    with pytest.raises(DataMissingError, match="do not hold the published graph"):
        load_graph("mutag")
    assert catalogue.missing("mutag")

    labels.write_text(published)
    shutil.make_archive(mirror / "MUTAG", "zip", packed.parent)
    assert len(load_graph("mutag", fold=3).graph_ids) == 188
    assert catalogue.missing("mutag") is None


def test_a_download_goes_through_the_proxy_of_the_environment(monkeypatch, tmp_path):
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.path)
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        Thread(target=proxy.handle_request, daemon=True).start()
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
        with pytest.raises(DataMissingError, match="403"):
            load_graph("cora")
    assert asked == ["github.com:443"]


def test_a_busy_server_is_asked_again_and_what_has_arrived_is_kept(mirror, monkeypatch):
    files = Files("Set/raw", ("a.txt", "b.txt"), "here", ("http://127.0.0.1/a.txt", "http://127.0.0.1/b.txt"))
    for name in files.names:
        (mirror / name).write_text(name)
    # One refusal for the first file, and for the second one more than is tried.
    refusals = {"/a.txt": 1, "/b.txt": 3}
    asked = []
    serve = SimpleHTTPRequestHandler.do_GET

    def busy_at_first(handler):
        asked.append(handler.path)
        return handler.send_error(503) if asked.count(handler.path) <= refusals[handler.path] else serve(handler)

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", busy_at_first)
    monkeypatch.setattr(downloads, "_RETRY_AFTER_SECONDS", (0, 0))
    with pytest.raises(DataMissingError, match="503"):
        files.download("set", read=None)
    folder = files.download("set", read=None)
    assert [(folder / name).read_text() for name in files.names] == list(files.names)
    assert (asked.count("/a.txt"), asked.count("/b.txt")) == (2, 4)


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_a_proxy_that_cannot_be_used_is_named(mirror, monkeypatch, scheme):
    monkeypatch.setitem(sys.modules, "socksio", None)
    for name in ("ALL_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"{scheme}://127.0.0.1:1")
    with pytest.raises(DataMissingError, match="Unset ALL_PROXY"):
        load_graph("cornell")


def test_every_download_is_pinned():
    pinned = pinned_hashes()
    for name, entry in catalogue.PUBLIC.items():
        paths = [f"{entry.files.folder}/{url.rpartition('/')[2]}" for url in entry.files.urls]
        assert name in pinned["graphs"] or set(paths) <= set(pinned["files"]), name


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(NotFoundError, match="ba-shapes"):
        load_graph("kora")
