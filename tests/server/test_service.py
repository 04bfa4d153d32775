"""Guards, limits, the model cache, metrics and exports."""

import asyncio
import io
import json
import re
import threading
import time
from xml.etree import ElementTree

import httpx
import networkx as nx
import pandas as pd
import pytest
import torch
from fastapi.testclient import TestClient
from starlette.requests import ClientDisconnect

from glassgraph.analysis.answers import Answers
from glassgraph.edges import EdgeExplainer
from glassgraph.model import Model
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from glassgraph_server.traffic import SLOW_AT_ONCE, Lane
from tests.graphs import additive, awkward, communities, quick
from tests.server.loops import run_apart

ASK = "/api/v1/models/mine/explanation?node=alice"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    quick(awkward()).save(folder / "mine")
    additive(awkward()).save(folder / "curves")
    quick(communities(features=30), "mapselect-g").save(folder / "plain")
    return folder


@pytest.fixture
def serve(folder):
    return lambda **settings: TestClient(create_app(Settings(**{"checkpoints": folder, "device": "cpu"} | settings)))


def test_a_token_guards_all_but_health(serve):
    client = serve(token="sésame")
    for path in (ASK, "/docs", "/openapi.json", "/metrics", "/", "/api/v1/health/live/../../models"):
        assert client.get(path).status_code == 401, path
    assert client.get(ASK, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get(ASK, headers={"Authorization": "Bearer sésame".encode()}).status_code == 200
    assert client.get("/docs", auth=("anyone", "sésame")).status_code == 200
    assert client.get("/api/v1/health/ready").status_code == 200


@pytest.mark.parametrize(
    ("settings", "writable"),
    [
        ({}, True),
        ({"host": "0.0.0.0", "no_token": True}, False),
        ({"host": "0.0.0.0", "no_token": True, "token": "t"}, True),
        ({"host": "0.0.0.0", "no_token": True, "read_only": False}, True),
        ({"read_only": True}, False),
    ],
)
def test_beyond_loopback_without_a_token_nothing_stored_can_change(serve, settings, writable):
    client = serve(**settings)
    client.headers["Authorization"] = "Bearer t"
    asking = {"explanations", "new-nodes", "molecules", "what-if", "counterfactual", "preview"}
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in set(methods) - {"get"} if path != "/api/v1/uploads/example" or not writable else ():
            refused = client.request(method, re.sub(r"{\w+}", "none", path)).status_code == 403
            assert refused == (not writable and path.rpartition("/")[2] not in asking), (method, path)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example:8000"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "api:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_another_sites_page_is_refused(serve, headers, status):
    assert serve(allowed_hosts="api, other").get(ASK, headers=headers).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "some-machine"])
def test_beyond_loopback_a_token_is_made_and_printed(serve, capsys, host):
    client = serve(host=host)
    (token,) = re.findall(r"token: (\S{32})", capsys.readouterr().out)
    assert client.get("/api/v1/models/mine/archive").status_code == 401
    assert client.get(ASK, headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert serve(host=host, no_token=True).get(ASK).status_code == 200
    assert serve(host=host, no_token=True, token="t").get(ASK).status_code == 401
    assert not capsys.readouterr().out


def test_a_request_from_afar_needs_a_token(serve):
    without, declined, guarded = serve(), serve(no_token=True), serve(token="t")
    for name in ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via", "CF-Connecting-IP"):
        for client in (without, declined):
            assert "GLASSGRAPH_TOKEN" in client.get(ASK, headers={name: "127.0.0.1"}).json()["detail"]
        assert guarded.get(ASK, headers={name: "x", "Authorization": "Bearer t"}).status_code == 200
        assert without.get("/health/live", headers={name: "x"}).status_code == 200
    # A program may put the app on any address, whatever the settings say.
    statuses = [TestClient(one.app, client=("192.0.2.1", 1)).get(ASK).status_code for one in (without, declined)]
    assert statuses == [401, 200]


def test_every_route_refuses_a_query_parameter_that_it_does_not_know(serve):
    client = serve()
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            answer = client.request(method, re.sub(r"{\w+}", "csv", path), params={"budgte": 1})
            assert (answer.status_code, "'budgte'" in answer.json()["detail"]) == (422, True), (method, path)


@pytest.mark.parametrize("depth", [33, 100_000])
def test_a_body_that_is_nested_too_deep_is_told_the_limit(serve, depth):
    body = b"[" * depth + b"]" * depth
    answer = serve().post("/api/v1/models/mine/what-if", content=body, headers={"content-type": "application/json"})
    assert (answer.status_code, "over 32 levels" in answer.json()["detail"]) == (422, True)


@pytest.mark.parametrize(("piece", "status"), [(b" ", 408), (b" " * 8000, 200)], ids=["a trickle", "slow but steady"])
def test_a_body_may_take_long_only_if_it_keeps_coming(serve, piece, status):
    async def pieces():
        for _ in range(12):
            yield piece
            await asyncio.sleep(0.1)
        yield b'{"nodes": ["alice"]}'

    async def post():
        transport = httpx.ASGITransport(serve(max_body_seconds=0.8).app)
        async with httpx.AsyncClient(transport=transport, headers={"content-type": "application/json"}) as client:
            return await client.post("http://localhost/api/v1/models/mine/explanations", content=pieces())

    assert run_apart(post()).status_code == status


def test_a_request_that_is_abandoned_while_it_waits_frees_its_place():
    class Gone:
        async def is_disconnected(self):
            return lane.requests > 1

    async def scenario():
        async with lane.turn(Gone()):
            with pytest.raises(ClientDisconnect):
                await lane.turn(Gone()).__aenter__()
            assert lane.requests == 1
        async with lane.turn(Gone()):
            return lane.requests

    lane = Lane(at_once=1, most_requests=2)
    assert run_apart(asyncio.wait_for(scenario(), 30)) == 1


def test_a_large_body_and_a_large_batch_are_refused(serve):
    client, path = serve(max_body_mb=1), "/api/v1/models/mine/explanations"
    assert client.post(path, content=b" " * 2**21).status_code == 413
    assert (
        client.post(path, content=iter([b" " * 2**20] * 2), headers={"content-type": "application/json"}).status_code
        == 413
    )
    assert "5000" in client.post(path, json={"nodes": ["alice"] * 5001}).json()["detail"]


def test_slow_requests_are_shared_and_bounded_and_hold_up_no_explanation(serve, monkeypatch):
    app, release, calls, fidelity = serve(max_requests=12).app, threading.Event(), [], Model.fidelity

    def held(self, node, *more, **options):
        calls.append(node)
        assert release.wait(60)
        return fidelity(self, node, *more, **options)

    async def scenario():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            nodes = ["alice"] * 3 + [f"v{k}" for k in range(5)]
            slow = [asyncio.create_task(client.get(f"/api/v1/models/mine/fidelity?node={node}")) for node in nodes]
            while len(calls) < SLOW_AT_ONCE or app.state.slow_lane.requests < 6:
                await asyncio.sleep(0.01)
            extra, picture = await client.get("/api/v1/models/mine/fidelity?node=v9"), await client.get(ASK)
            release.set()
            return extra, picture, await asyncio.gather(*slow)

    monkeypatch.setattr(Model, "fidelity", held)
    extra, picture, answers = run_apart(asyncio.wait_for(scenario(), 60))
    assert (extra.status_code, extra.headers["retry-after"], picture.status_code) == (503, "1", 200)
    assert {answer.status_code for answer in answers} == {200}
    assert calls.count("alice") == 1
    assert len({answer.text for answer in answers[:3]}) == 1
    assert len({answer.headers["x-request-id"] for answer in answers}) == 8
    assert b'fidelity",status="200"} 8.0' in app.state.metrics.text()


def test_models_load_when_asked_and_leave_when_the_cache_is_full(serve, monkeypatch):
    monkeypatch.setattr("glassgraph_server.model_cache.footprint", lambda model: 400_000)
    client = serve(cache_mb=1)
    assert client.get("/health/ready").json() | {"device": ""} == {
        "status": "ok",
        "device": "",
        "models": 3,
        "damaged": 0,
        "needing_data": 0,
        "loaded": 0,
    }
    first = client.get(ASK).text
    for name in ("curves", "plain"):
        client.get(f"/api/v1/models/{name}/nodes")
    store = client.app.state.store
    assert (len(store.cache), store.cache.bytes, store.loaded("mine")) == (2, 800_000, None)
    assert client.get(ASK).text == first


def test_the_footprint_counts_a_models_arrays_once(houses):
    from glassgraph_server.footprint import footprint

    own = houses.explainer.ranker.model.projected.nbytes
    assert own < footprint(houses) == footprint([houses, houses]) < 4 * own


def test_running_out_of_device_memory_leaves_the_service_up(serve, monkeypatch):
    def exhausted(*arguments, **options):
        raise torch.OutOfMemoryError

    client = serve()
    monkeypatch.setattr(Model, "attention", exhausted)
    answer = client.get("/api/v1/models/mine/attention")
    assert (answer.status_code, "ran out of memory" in answer.json()["detail"]) == (503, True)
    assert client.get(ASK).status_code == 200


def test_readiness_metrics_and_request_ids(serve, tmp_path):
    client = serve()
    assert client.get(ASK, headers={"X-Request-ID": "abc-1"}).headers["x-request-id"] == "abc-1"
    assert " " not in client.get(ASK, headers={"X-Request-ID": 'a" b'}).headers["x-request-id"]
    assert 'route="/models/{model}/explanation",status="200"} 2.0' in client.get("/metrics").text
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/manifest.json").write_text("{")
    assert serve(checkpoints=tmp_path).get("/api/v1/health/ready").status_code == 503


def test_replicas_see_a_new_a_replaced_and_a_deleted_model(serve, tmp_path):
    replicas, prints = [serve(checkpoints=tmp_path) for _ in range(2)], set()
    for seed in range(2):
        model = quick(awkward(), seed=seed)
        model.save(tmp_path / "mine")
        one, other = (client.get(ASK).json() for client in replicas)
        assert one == other
        assert one["fingerprint"] == model.info.fingerprint
        prints.add(one["fingerprint"])
    assert len(prints) == 2
    replicas[0].delete("/api/v1/models/mine")
    assert replicas[1].get(ASK).status_code == 404


@pytest.mark.parametrize("model", ["mine", "curves"])
def test_exports_hold_the_rationale_and_keep_text_as_text(serve, model):
    client = serve()

    def export(suffix):
        return (
            client.get(f"/api/v1/models/{model}/explanation{suffix}", params={"node": "<b>x</b>"})
            .raise_for_status()
            .text
        )

    shown, table, page = json.loads(export("")), pd.read_csv(io.StringIO(export(".csv"))), export(".html")
    assert set(nx.parse_graphml(export(".graphml")).edges) == {
        (edge["source"], edge["target"]) for edge in shown["edges"]
    }
    assert "<b>x</b>" in "".join(ElementTree.fromstring(export(".svg")).itertext())
    assert not any(text in page for text in ("<b>", "<i>", "<script", "src=", "href="))
    assert shown["fingerprint"] in page
    if model == "curves":
        assert table["contribution"].sum() == pytest.approx(shown["prediction"]["logit"])
    else:
        assert table["importance"].tolist() == pytest.approx([edge["importance"] for edge in shown["edges"]])


@pytest.mark.parametrize("path", [ASK, "/health/live", "/api/v1/models", "/api/v1/models/mine/explanation?node=none"])
def test_head_gives_what_get_does_without_the_body(serve, path):
    client = serve()
    head, get = client.head(path), client.get(path)
    assert (head.status_code, head.content) == (get.status_code, b"")
    assert head.headers["content-length"] == get.headers["content-length"]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("explanations", {"nodes": ["v1"] * 500}),
        ("new-nodes", {"nodes": [{"id": f"new {number}"} for number in range(500)]}),
    ],
)
def test_a_batch_stops_when_its_client_has_gone(serve, monkeypatch, route, body):
    explained = []
    explain = Answers.explain

    def slowly(self, node, *arguments, **options):
        explained.append(node)
        time.sleep(0.02)
        return explain(self, node, *arguments, **options)

    messages = [{"type": "http.request", "body": json.dumps(body).encode()}]
    sent = []

    async def receive():
        while not messages and len(explained) < 3:
            await asyncio.sleep(0.01)
        return messages.pop() if messages else {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    scope = {
        "type": "http",
        "method": "POST",
        "path": f"/api/v1/models/plain/{route}",
        "query_string": b"",
        "headers": [(b"host", b"localhost"), (b"content-type", b"application/json")],
    }
    monkeypatch.setattr(Answers, "explain", slowly)
    run_apart(serve().app(scope, receive, send))
    assert sent[0]["status"] == 499
    assert 3 <= len(explained) < 10


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("new-nodes", {"nodes": [{"id": number} for number in range(1001)]}, "at most 1000"),
        ("new-nodes", {"nodes": [{"id": "n", "values": dict.fromkeys(range(20_001))}]}, "over 20,000 keys"),
        ("explanations", dict.fromkeys(range(50_000)), "over 20,000 keys"),
        ("what-if", {"node": "v1", "add_edges": [{"source": "v1", "target": "v2"}] * 1001}, "at most 1000"),
    ],
)
def test_a_request_past_a_limit_is_refused_before_the_model_is_asked(serve, monkeypatch, route, body, cause):
    monkeypatch.delattr(Answers, "_edited")
    answer = serve().post(f"/api/v1/models/plain/{route}", json=body)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_a_molecule_is_read_and_drawn_off_the_event_loop(serve, monkeypatch):
    from glassgraph.data.molecules import chemistry

    on_the_loop = []
    read = chemistry.molecule

    def watched(*arguments, **options):
        on_the_loop.append(asyncio._get_running_loop() is not None)
        return read(*arguments, **options)

    monkeypatch.setattr(chemistry, "molecule", watched)
    client, path = serve(with_shipped=True), "/api/v1/models/planted-molecules-gnamrff/explanation"
    assert client.get(path, params={"smiles": "CCO"}).status_code == 200
    assert set(on_the_loop) == {False}
    assert "characters long" in client.get(path, params={"smiles": "C" * 6000}).json()["detail"]


def test_a_large_molecule_is_drawn_without_rdkit_which_would_stop_every_thread(monkeypatch):
    from glassgraph.data.molecules import chemistry

    monkeypatch.delattr("rdkit.Chem.rdDepictor.Compute2DCoords")
    peptide = chemistry.molecule("NC(C)C(=O)" * 30, explicit_hydrogens=True)
    places = torch.tensor(chemistry.coordinates(peptide))
    distances = torch.cdist(places, places)
    bonded = torch.tensor([distances[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()] for bond in peptide.GetBonds()])
    assert float(bonded.median()) == pytest.approx(1, abs=0.05)
    assert bonded.max() < distances.median()


@pytest.mark.parametrize(
    ("route", "computes"),
    [("mask", "masks_by_direction"), ("attention", "attention"), ("rationales", "importances")],
)
def test_a_table_is_computed_once_for_all_its_pages(serve, monkeypatch, route, computes):
    budgets = []
    compute = getattr(EdgeExplainer, computes)

    def counted(self, budget):
        budgets.append(budget)
        return compute(self, budget)

    monkeypatch.setattr(EdgeExplainer, computes, counted)
    client, path = serve(), f"/api/v1/models/mine/{route}?budget=2"
    whole = client.get(path).json()
    pages = [client.get(f"{path}&offset={offset}&limit=50").json() for offset in range(0, whole["total"] + 50, 50)]
    assert len(pages) > 2
    assert [node for page in pages for node in page["source"]] == whole["source"]
    assert budgets == [2]


def test_the_smallest_rationale_is_what_is_explained_scored_and_exported(houses):
    client = TestClient(create_app(Settings(device="cpu"), models={"houses": houses}))
    node = houses.info.examples[0].node
    query = {"node": node, "budget": 1, "smallest": True}
    expected = houses.explain(node, 1, smallest=True)
    assert 0 < len(expected.edges) < len(houses.explain(node, 1).edges)

    def get(route):
        return client.get(f"/api/v1/models/houses/{route}", params=query)

    assert get("explanation").json() == expected.model_dump(mode="json")
    assert get("fidelity").json() == houses.fidelity(node, 1, smallest=True).model_dump(mode="json")
    assert len(pd.read_csv(io.StringIO(get("explanation.csv").text))) == len(expected.edges)
    batch = client.post("/api/v1/models/houses/explanations", json={"nodes": [node], "budget": 1, "smallest": True})
    assert batch.json()["explanations"] == [get("explanation").json()]
