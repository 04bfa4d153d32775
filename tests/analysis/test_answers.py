"""What is said beside a prediction is true."""

import json
import re
from dataclasses import replace
from functools import cache
from statistics import fmean

import pytest
import torch
from fastapi.testclient import TestClient

import glassgraph
from glassgraph.errors import InputError
from glassgraph.graph.features import dense_rows
from glassgraph.schema import NodeQuery
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.graphs import additive, communities

KINDS = {"threshold": "transfers-mapselect-l", "additive": "transfers-gnamrff"}


@cache
def of_kind(kind):
    return glassgraph.load(KINDS[kind], device="cpu"), "AC00494"


def test_the_service_and_its_decision_log_give_that_prediction_too(tmp_path):
    model, node = of_kind("threshold")
    model.save(tmp_path / "models/mine")
    settings = Settings(checkpoints=tmp_path / "models", device="cpu", decision_log=tmp_path / "log")
    client = TestClient(create_app(settings), base_url="http://localhost/api/v1/models/mine/")
    said = model.explain(node).prediction.model_dump()
    assert client.get("explanation", params={"node": node, "smallest": True}).json()["prediction"] == said
    assert json.loads((tmp_path / "log").read_text())["prediction"] == said
    (row,) = client.get("nodes", params={"q": node}).json()["nodes"]
    assert row["risk"] == pytest.approx(said["probabilities"]["mule"], abs=1e-5)


def test_the_classes_are_counted_at_one_budget(houses):
    summary = houses.classes(0.15)
    table = houses.predict(0.15).iloc[houses.graph.rows("test").tolist()]
    expected = [int((table["prediction"] == name).sum()) for name in houses.graph.classes]
    assert [one.predicted for one in summary.classes] == torch.tensor(summary.confusion).sum(0).tolist() == expected
    assert summary.confusion != houses.classes(1).confusion


def test_the_smallest_rationale_of_a_house_is_most_of_the_house(houses):
    shares = []
    for node in range(300, 700, 21):
        shown = houses.explain(node, smallest=True)
        label = shown.prediction.label
        assert shown.rationale_prediction.probabilities[label] >= 0.95 * shown.prediction.probabilities[label]
        shares.append(len({frozenset((edge.source, edge.target)) for edge in shown.edges if edge.ground_truth}) / 6)
    assert fmean(shares) >= 0.7


@pytest.mark.parametrize("kind", ["threshold", "additive"])
def test_a_search_from_given_edits_claims_what_a_what_if_gives(kind):
    model, _ = of_kind(kind)
    found = 0
    for row in model.nodes(NodeQuery(order="risk", offset=30, limit=4)).nodes:
        edge = next(edge for edge in model.edges(row.id).edges if edge.source == row.id)
        given = {
            "add_edges": [(edge.source, edge.target, {"amount": 500})] * 2,
            "set_values": [(row.id, "balance", 70)],
        }
        result = model.counterfactual(row.id, **given)
        assert result.before.probabilities == pytest.approx(
            model.what_if(row.id, **given).after.prediction.probabilities, abs=1e-5
        )
        if result.found:
            found += 1
            after = model.what_if(row.id, **result.combined.model_dump()).after.prediction
            assert result.before.label != after.label == result.after.label
            assert after.probabilities == pytest.approx(result.after.probabilities, abs=1e-5)
    assert found


@pytest.mark.parametrize("kind", ["threshold", "additive"])
def test_an_explanation_says_which_values_are_out_of_range(kind):
    model, node = of_kind(kind)
    payee = model.explain(node).reasons[0].nodes[0]
    new = {"id": "new", "values": model.values(node).values | {"balance": 1e9}}
    x = model.graph.x.clone()
    x[model.graph.position(node), model.graph.features.index("balance")] = 1e9
    cases = [
        (model.what_if(node, set_values=[(node, "balance", 1e9)]).after, "its balance"),
        (model.what_if(node, set_values=[(payee.id, "balance", -5e8)]).after, f"{payee.name}’s balance"),
        (model.what_if(node, add_edges=[(node, payee.id, {"amount": 1e9})]).after, "its outgoing amount (sum)"),
        (model.explain_new([new]).explanations[0], "its balance"),
        (model.on(replace(model.graph, x=x)).explain(node, limit=1), "its balance"),
    ]
    for shown, subject in cases:
        assert f"outside the range that the model was trained on: {subject}" in shown.summary
        assert any(f"{subject} is " in warning for warning in shown.warnings)
    for values in ([(node, "balance", 100)], [(node, "balance", None)]):
        assert "outside the range" not in model.what_if(node, set_values=values).after.summary


def test_a_word_is_said_to_be_where_it_is():
    words = (torch.rand(60, 100, generator=torch.Generator().manual_seed(0)) < 0.08).float()
    words[:, :3] *= torch.eye(3)[torch.arange(60) % 3]
    graph = communities(x=words, features=100)
    model = additive(graph, filter="symmetric", R=1)
    source, target = graph.edge_index
    seen = set()
    for node in range(59):
        x = dense_rows(graph.x, torch.cat([torch.tensor([node]), source[target == node]]))
        summary = model.explain(graph.ids[node]).summary
        for name, place in re.findall(r"[:;] ([^:;]+?) (in and around|around|in) it[;.]", summary):
            has = x[:, graph.features.index(name)] != 0
            assert (bool(has[0]), bool(has[1:].any())) == (place.startswith("in"), "around" in place)
            seen.add(place)
    assert seen == {"in and around", "around", "in"}


def test_the_search_crosses_a_flat_stretch_of_a_curve_and_makes_no_needless_edit():
    model, _ = of_kind("additive")
    values = model.counterfactual("AC03763").edits.set_values
    assert len(values) > 1
    for spared in values:
        assert not model.what_if("AC03763", set_values=[value for value in values if value is not spared]).changed


def test_the_module_refuses_to_run_without_the_edge_columns_that_it_reads():
    model, _ = of_kind("threshold")
    with pytest.raises(InputError, match="edge_x"):
        model.module(model.graph.x, model.graph.edge_index)
