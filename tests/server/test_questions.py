"""Python, REST and the commands offer the same things, under the same names, with the same answers."""

import inspect
import json

import pytest
import typer
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import glassgraph
from glassgraph.model import Model
from glassgraph.schema import NodeQuery
from glassgraph_server.app import create_app
from glassgraph_server.cli import app
from glassgraph_server.questions import QUESTIONS
from glassgraph_server.settings import Settings

HOUSES = "ba-shapes-mapselect-g"
PLANTED = "planted-shapes-gnamrff"
TRANSFERS = "transfers-gnamrff"
MOLECULES = "planted-molecules-gnamrff"

# The command, and the route after /models/{model}, of what is no row of the table.
ELSEWHERE = {
    "info": ("info", ""),
    "export": ("export", "/export.{suffix}"),
    "audit_report": ("audit", "/audit.html"),
    "explain_as": ("explain", "/explanation.{suffix}"),
    "rationale_page": ("rationales", "/rationales"),
    "on": ("drift", "/snapshot"),
    "as_of": ("predict", "/predict"),
    "with_threshold": ("threshold", "/threshold"),
    "save": ("train", "/archive"),
}
NO_QUESTIONS = {"from_explainer", "to_checkpoint", "trained", "is_quick", "explainer", "graph"}


@pytest.fixture(scope="module")
def models(houses, planted):
    others = {name: glassgraph.load(name, device="cpu") for name in (TRANSFERS, MOLECULES)}
    return {HOUSES: houses, PLANTED: planted, **others}


@pytest.fixture(scope="module")
def client(models):
    return TestClient(create_app(Settings(device="cpu"), models=models), base_url="http://testserver/api/v1/models")


def keywords_of(method):
    """`**options` are those of `explain`."""
    parameters = inspect.signature(method).parameters
    names = set(parameters) | (keywords_of(Model.explain) if "options" in parameters else set())
    return names - {"self", "options", "each", "progress"}


def test_whatever_a_model_answers_has_a_route_and_a_command(client):
    offered = {name: (question.command, f"/{question.route}") for name, question in QUESTIONS.items()} | ELSEWHERE
    assert {name for name in vars(Model) if not name.startswith("_")} - NO_QUESTIONS == set(offered)
    commands = typer.main.get_command(app).commands
    paths = client.app.openapi()["paths"]
    for command, route in offered.values():
        assert command in commands
        assert f"/api/v1/models/{{model}}{route}" in paths


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=list(QUESTIONS))
def test_each_keyword_is_a_field_and_a_flag(client, question):
    in_python = {"nodes": set(NodeQuery.model_fields), "curve": {"budget"}}.get(question.name)
    in_python = in_python or keywords_of(getattr(Model, question.name))
    if question.name in ("explain_many", "explain_new", "explain_molecules"):
        in_python -= {"node", "graph"}
    if question.name in ("explain_new", "explain_molecules"):
        in_python -= {"as_of"}  # A new row brings its own date.
    if question.name == "suggest":
        in_python -= {"graph", "as_of"}  # Links are within one graph, as it is now.

    document = client.app.openapi()
    if question.body:
        in_rest = set(document["components"]["schemas"][question.body]["properties"])
    else:
        route = document["paths"][f"/api/v1/models/{{model}}/{question.route}"]["get"]
        in_rest = {parameter["name"] for parameter in route["parameters"] if parameter["in"] == "query"}
    command = typer.main.get_command(app).commands[question.command]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert in_python <= in_rest
    assert in_rest - in_python <= {"graph", "graphs", "smiles", "offset", "limit"}
    assert {f"--{name.replace('_', '-')}" for name in in_python} <= flags


def as_flags(arguments):
    for name, given in arguments.items():
        for value in given if isinstance(given, list) else [given]:
            yield f"--{name.replace('_', '-')}"
            if value is not True:
                yield json.dumps(value) if isinstance(value, dict) else str(value)


def as_json(result):
    if isinstance(result, list):
        return {"explanations": [as_json(explanation) for explanation in result]}
    return json.loads(result.model_dump_json())


@pytest.fixture
def command(models, monkeypatch):
    monkeypatch.setattr(glassgraph, "load", lambda name, device: models[name])
    return lambda *words: CliRunner().invoke(app, list(words), catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("model", "name", "arguments"),
    [
        (HOUSES, "explain", {"node": "404", "budget": 0.3, "include_dropped": True, "limit": 7}),
        (HOUSES, "explain_many", {"nodes": ["404", "405"], "smallest": True}),
        (HOUSES, "fidelity", {"node": "404", "budget": 0.3}),
        (HOUSES, "budget_path", {"node": "404"}),
        (HOUSES, "edges", {"node": "404", "limit": 2}),
        (HOUSES, "classes", {"split": "val"}),
        (HOUSES, "attention", {"budget": 0.3, "retained_only": True, "offset": 5, "limit": 9}),
        (HOUSES, "what_if", {"node": "404", "remove_edges": [{"source": "404", "target": "400"}]}),
        (HOUSES, "counterfactual", {"node": "404", "most": 2}),
        (PLANTED, "features", {"q": "RAIN"}),
        (PLANTED, "shape_function", {"feature": "temperature (°C)"}),
        (PLANTED, "sources", {"node": "5", "feature": "sowing day", "limit": 4}),
        (PLANTED, "filter", {}),
        (PLANTED, "evaluate", {"sample": 3}),
        (TRANSFERS, "values", {"node": "AC00042"}),
        (TRANSFERS, "threshold", {"alerts": 20}),
        (TRANSFERS, "explain_new", {"nodes": [{"id": "new"}], "edges": [{"source": "new", "target": "AC00042"}]}),
        (MOLECULES, "explain", {"graph": "M003", "sources": True}),
        (MOLECULES, "explain_molecules", {"smiles": ["CCO", "c1ccccc1"]}),
    ],
)
def test_all_three_give_the_same_answer(models, client, command, model, name, arguments):
    question = QUESTIONS[name]
    expected = as_json(getattr(models[model], name)(**arguments))
    path = f"/{model}/{question.route}"
    response = client.post(path, json=arguments) if question.body else client.get(path, params=arguments)
    assert response.json() == expected
    assert json.loads(command(question.command, model, "--json", *as_flags(arguments))) == expected


@pytest.mark.parametrize("model", [HOUSES, PLANTED])
def test_a_dataframe_comes_as_rows(models, client, command, model):
    predicted = models[model].predict().to_dict("records")
    assert json.loads(command("predict", model, "--json"))["rows"] == predicted
    page = client.get(f"/{model}/predict?offset=3&limit=2").json()
    assert page == {"total": len(predicted), "offset": 3, "rows": predicted[3:5]}

    explained = client.get(f"/{model}/explain-all?offset=3&limit=2").json()
    assert explained == json.loads(command("explain-all", model, "--offset", "3", "--limit", "2"))
    assert [row["summary"] for row in explained["rows"]] == [
        models[model].explain(row["id"], reasons=True).summary for row in page["rows"]
    ]


def test_the_retained_graph_is_the_same_file(houses, client, command, tmp_path):
    houses.export(tmp_path / "python.graphml", 0.2)
    command("export", HOUSES, "--budget", "0.2", "--out", str(tmp_path / "command.graphml"))
    over_rest = client.get(f"/{HOUSES}/export.graphml?budget=0.2").content
    assert (tmp_path / "python.graphml").read_bytes() == (tmp_path / "command.graphml").read_bytes() == over_rest


def test_an_edit_is_typed_as_a_row_of_csv(models, command):
    values = [("AC00001", "balance", 9500.5), ("AC00001", "watchlisted", True)]
    expected = models[TRANSFERS].what_if("AC00042", add_edges=[("AC00042", "AC00001")], set_values=values)
    flags = ["--add-edges", "AC00042,AC00001"]
    flags += ["--set-values", "AC00001,balance,9500.5", "--set-values", 'AC00001,"watchlisted",yes']
    assert json.loads(command("what-if", TRANSFERS, "--node", "AC00042", *flags, "--json")) == as_json(expected)
    assert expected.after.prediction != expected.before.prediction
    assert f"After: {expected.after.summary}" in command("what-if", TRANSFERS, "--node", "AC00042", *flags)
    with pytest.raises(glassgraph.GlassgraphError, match="--remove-edges takes SOURCE,TARGET"):
        command("what-if", TRANSFERS, "--node", "AC00042", "--remove-edges", "AC00042")


def test_an_option_that_would_mend_a_request_comes_as_data(client):
    problem = client.get(f"/{MOLECULES}/explanation?node=1").json()
    assert "Say which with `graph`" in problem["detail"]
    assert problem["messages"][0]["candidates"][0]["option"] == "graph"
