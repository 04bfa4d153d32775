"""Showing, saving and loading. Nothing but the operator can make a class be imported."""

import json
import socket
import sys

import httpx
import pytest
import torch
from fastapi.testclient import TestClient
from torch_geometric.nn.models import GraphSAGE

import glassgraph
import glassgraph_server
from glassgraph.errors import CheckpointError, InputError
from glassgraph.storage import checkpoint
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.methods.wrapped.models import GCN, GIN, Typed, films, graph_set, sparse_graph

PATH = "tests.methods.wrapped.models:GCN"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    data = sparse_graph()
    data.edge_weight = torch.rand(data.num_edges)
    model = glassgraph.wrap(GCN(width=8), data, arguments={"width": 8}, name="mine")
    folder = tmp_path_factory.mktemp("models") / "mine"
    model.save(folder)
    return model, folder


def test_show_serves_on_loopback_until_it_is_stopped(saved):
    model, _ = saved
    with glassgraph_server.show(model) as address, httpx.Client(base_url=address, trust_env=False) as client:
        assert address.startswith("http://127.0.0.1:")
        assert f'<iframe src="{address}"' in address._repr_html_()
        assert client.get("/").status_code == 200
        assert [one["name"] for one in client.get("/api/v1/models").json()["models"]] == ["mine"]
        assert client.get("/api/v1/models/mine").json()["post_hoc"]
        answer = client.get("/api/v1/models/mine/explanation", params={"node": 5, "budget": 2})
        assert answer.json() == model.explain(5, 2).model_dump(mode="json")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", httpx.URL(address).port))
    with pytest.raises(InputError, match="Two models are named 'mine'"):
        glassgraph_server.show(model, model)


def of_links():
    data = sparse_graph(edge_label_index=torch.tensor([[3, 20], [17, 5]]), edge_label=torch.tensor([1, 0]))
    encoder = GCN().eval()
    return lambda x, edge_index, edge_label_index: encoder(x, edge_index)[edge_label_index].prod(0).sum(1), data


@pytest.mark.parametrize(
    ("make", "item"),
    [
        (films, {"node": "film:3"}),
        (lambda: (GIN(), graph_set(4)), {"graph": "3"}),
        (of_links, {"node": "3->17"}),
    ],
    ids=["types", "graphs", "links"],
)
def test_every_kind_of_item_is_served_and_exported(make, item):
    model = glassgraph.wrap(*make(), name="mine")
    client = TestClient(create_app(Settings(), models=[model]), base_url="http://localhost/api/v1/models/mine/")
    shown = model.explain(**item)
    assert client.get("explanation", params=item).json() == shown.model_dump(mode="json")
    assert client.get("fidelity", params=item).json() == model.fidelity(**item).model_dump(mode="json")
    edge = shown.edges[0]
    for suffix in ("csv", "graphml", "svg", "html"):
        assert edge.source in client.get(f"explanation.{suffix}", params=item).raise_for_status().text
    removed = {"remove_edges": [{"source": edge.source, "target": edge.target}]}
    change = client.post("what-if", json=item | removed).raise_for_status().json()
    assert change["after"]["prediction"] != change["before"]["prediction"]
    search = client.get("counterfactual", params=item).raise_for_status().json()
    assert search["before"]["label"] == shown.prediction.label
    for route in ("nodes", "classes", "overview", "evaluation?sample=2", "scoreboard"):
        assert client.get(route).status_code == 200, route


def test_a_saved_model_loads_only_where_its_class_is_allowed(saved, monkeypatch):
    model, folder = saved
    assert {path.suffix for path in folder.glob("[!.]*")} == {".json", ".safetensors"}
    for allowed in (None, [], ["tests.methods.wrapped.models"], PATH + "Other"):
        with pytest.raises(CheckpointError, match="imports and runs that code"):
            glassgraph.load(folder, allowed_classes=allowed)
    assert glassgraph.load(folder, allowed_classes=[PATH]).explain(5) == model.explain(5)
    monkeypatch.setenv("GLASSGRAPH_ALLOWED_CLASSES", f"other:Class, {PATH}")
    assert glassgraph.load(folder).info == model.info


def test_a_checkpoint_cannot_make_a_service_import_anything(saved, tmp_path, monkeypatch):
    model, folder = saved
    (tmp_path / "not_allowed.py").write_text("class GCN: ...")
    monkeypatch.syspath_prepend(tmp_path)
    served = tmp_path / "served"
    model.save(served / "mine")
    model.save(served / "other")
    manifest = json.loads((served / "other/manifest.json").read_text())
    manifest["config"]["class_path"] = "not_allowed:GCN"
    (served / "other/manifest.json").write_text(json.dumps(manifest))

    client = TestClient(create_app(Settings(checkpoints=served, allowed_classes=PATH)), base_url="http://localhost")
    listed = {one["name"]: one for one in client.get("/api/v1/models").json()["models"]}
    assert "GLASSGRAPH_ALLOWED_CLASSES" in listed["other"]["problem"]
    assert client.get("/api/v1/models/mine/explanation?node=5").json()["summary"] == model.explain(5).summary
    assert client.get("/api/v1/models/other/explanation?node=5").is_error
    # Even an allowed class does not come in by an archive, since its arguments would be a stranger's.
    for source in (folder, served / "other"):
        refused = client.put("/api/v1/models/new/archive", content=checkpoint.archive(source))
        assert refused.is_client_error
        assert "wrapped model" in refused.json()["detail"]
    assert not (served / "new").exists()
    assert "not_allowed" not in sys.modules


def test_what_could_not_be_loaded_again_is_not_saved(tmp_path):
    data, module = sparse_graph(), GCN(width=8)
    with pytest.raises(InputError, match="arguments="):
        glassgraph.wrap(module, data).save(tmp_path)
    with pytest.raises(InputError, match="class can be imported"):
        glassgraph.wrap(lambda x, edge_index: module(x, edge_index), data).save(tmp_path)
    with pytest.raises(InputError, match="answers differently"):
        glassgraph.wrap(GraphSAGE(6, 8, 2, 3, aggr="max"), data).save(tmp_path)
    assert not list(tmp_path.iterdir())
    glassgraph.wrap(GraphSAGE(6, 8, 2, 3), data).save(tmp_path)


def test_a_heterogeneous_model_with_lazy_layers_is_loaded_again(tmp_path):
    _, data = films()
    module = Typed(data.metadata())
    module(data.x_dict, data.edge_index_dict)
    model = glassgraph.wrap(module, data, arguments={"metadata": data.metadata()}, name=tmp_path.name)
    model.save(tmp_path)
    again = glassgraph.load(tmp_path, allowed_classes=["tests.methods.wrapped.models:Typed"])
    assert again.explain("film:3") == model.explain("film:3")
