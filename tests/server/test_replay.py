"""A logged answer can be worked out again, or the command says what is missing."""

import json
import shutil

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from glassgraph.errors import NotFoundError
from glassgraph_server import cli
from glassgraph_server.app import create_app
from glassgraph_server.kept_models import KeptModels, key_of
from glassgraph_server.settings import Settings
from glassgraph_server.snapshots import SnapshotFile, SnapshotRecord, snapshot_bytes
from tests import ledger

NODES, EDGES = ledger.tables()
LATER = NODES.assign(balance=NODES["balance"] * 3)
EDIT = {"node": "AC00050", "column": "balance", "value": 1e12}
QUESTIONS = {
    "one": ("GET", "explanation?node=AC00050&budget=2", None),
    "file": ("GET", "explanation.html?node=AC00051", None),
    "many": ("POST", "explanations", {"nodes": ["AC00001", "AC00002"]}),
    "table": ("GET", "explain-all?offset=7&limit=2&keep=region", None),
    "edited": ("POST", "what-if", {"node": "AC00050", "set_values": [EDIT]}),
    "new": ("POST", "new-nodes", {"nodes": [{"id": "n"}], "edges": [{"source": "n", "target": "AC00003"}]}),
}


@pytest.fixture(scope="module")
def trained():
    return ledger.trained("gnamrff")


@pytest.fixture(scope="module")
def logged(trained, tmp_path_factory):
    """Every question at each stage of a model's life. The model itself is gone in the end."""
    home = tmp_path_factory.mktemp("logged")
    trained.save(home / "models/mine")
    settings = Settings(checkpoints=home / "models", device="cpu", decision_log=home / "log/decisions.jsonl")

    def ask_all(stage):
        client = TestClient(create_app(settings), base_url="http://localhost/api/v1/models/mine/")
        for name, (method, path, body) in QUESTIONS.items():
            client.request(method, path, json=body, headers={"X-Request-ID": f"{stage}-{name}"}).raise_for_status()
        return client

    ask_all("first")
    moved = trained.on(LATER, EDGES)
    with SnapshotFile(home / "models", "mine").replacing() as file:
        file.write_bytes(snapshot_bytes(moved.graph, SnapshotRecord.of(moved, ["later.csv"])))
    ask_all("snapshot").put("threshold", json={"value": 1e-9}).raise_for_status()
    ask_all("threshold")
    (home / "models").rename(home / "backup")
    return home


def replay(log, request, *more):
    arguments = ["replay", str(log), "--request", request, "--device", "cpu", *map(str, more)]
    return CliRunner().invoke(cli.app, arguments, catch_exceptions=False)


def lines_of(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_every_kind_of_answer_is_the_same_after_a_snapshot_a_threshold_and_restarts(logged):
    log = logged / "log/decisions.jsonl"
    first_lines = {line["request_id"]: line for line in lines_of(log) if line["inputs"]}
    assert len(first_lines) == 3 * len(QUESTIONS)
    assert (
        len({json.dumps(first_lines[f"{stage}-one"]["prediction"]) for stage in ("first", "snapshot", "threshold")})
        == 3
    )
    assert any("balance" in warning for warning in first_lines["first-edited"]["warnings"])
    for request in first_lines:
        assert replay(log, request).exit_code == 0, request


def test_an_answer_that_differs_fails_also_in_an_older_file(logged, tmp_path):
    log = shutil.copytree(logged / "log", tmp_path / "log") / "decisions.jsonl"
    lines = lines_of(log)
    lines[0]["prediction"]["logit"] += 0.01
    log.with_name("decisions.jsonl.2").write_text("".join(json.dumps(line) + "\n" for line in lines))
    log.write_text("")
    result = replay(log, "first-one")
    assert result.exit_code == 1
    assert "AC00050: prediction was" in result.output
    with pytest.raises(NotFoundError, match="no answer to the request 'first'"):
        replay(log, "first")


def test_what_is_missing_is_named_and_can_come_from_other_checkpoints(logged, tmp_path):
    log = shutil.copytree(logged / "log", tmp_path / "log") / "decisions.jsonl"
    (snapshot,) = log.parent.glob("decisions-models/*/.snapshots/*.safetensors")
    snapshot.unlink()
    with pytest.raises(NotFoundError, match="The snapshot that mine answered on"):
        replay(log, "snapshot-one")
    shutil.rmtree(log.parent / "decisions-models")
    with pytest.raises(NotFoundError, match="The weights of mine"):
        replay(log, "first-one")
    assert replay(log, "snapshot-one", "--checkpoints", logged / "backup").exit_code == 0


def test_beyond_the_limit_what_answered_longest_ago_goes(trained, houses, tmp_path):
    kept = KeptModels(tmp_path / "decisions.jsonl")
    kept.keep(trained.on(LATER, EDGES), most_bytes=10**9)
    kept.keep(houses, most_bytes=10**9)
    assert len(list(kept.folder.glob("*/manifest.json"))) == 2
    newest = trained.on(NODES.assign(balance=1), EDGES)
    kept.keep(newest, most_bytes=1)
    assert [path.parent.name for path in kept.folder.glob("*/manifest.json")] == [key_of(trained)]
    assert [path.stem for path in kept.folder.glob("*/.snapshots/*.safetensors")] == [newest.graph.fingerprint]
