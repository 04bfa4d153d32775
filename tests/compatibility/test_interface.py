"""Every documented name, and every flag and route of each recorded release, is still there. More may be added."""

import dataclasses
import inspect
import json
from pathlib import Path

import pytest
import torch

import glassgraph
from glassgraph.methods import METHODS
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.compatibility import interface

HERE = Path(__file__).parent
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(params=sorted(HERE.glob("*/interface.json")), ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


def broken_calls(then, now):
    """The ways in which a call that fitted the parameters `then` does not fit `now`."""
    by_name = {parameter["name"]: parameter for parameter in now}
    for position, old in enumerate(then):
        new = by_name.get(old["name"])
        if old["kind"].startswith("VAR"):
            if not any(parameter["kind"] == old["kind"] for parameter in now):
                yield f"takes no *{old['name']}"
        elif new is None:
            yield f"lost {old['name']}"
        elif old["kind"] in POSITIONAL and (now.index(new) != position or new["kind"] not in POSITIONAL):
            yield f"moved {old['name']}"
        elif new["required"] and not old["required"]:
            yield f"requires {old['name']}"
        elif "default" in old and new.get("default", "no plain value") != old["default"]:
            yield f"changed the default of {old['name']}"
    known = {parameter["name"] for parameter in then}
    for new in now:
        if new["required"] and new["name"] not in known:
            yield f"requires the new {new['name']}"


def broken_members(then, cls):
    fields = set(getattr(cls, "model_fields", ()))
    if dataclasses.is_dataclass(cls):
        fields |= {field.name for field in dataclasses.fields(cls)}
    # An attribute that each instance sets counts if the class declares it.
    fields |= {name for base in cls.__mro__ for name in inspect.get_annotations(base)}
    for name, parameters in then.items():
        if name not in fields and not hasattr(cls, name):
            yield f"lost .{name}"
        elif parameters is not None:
            for fault in broken_calls(parameters, interface.parameters(getattr(cls, name))):
                yield f".{name} {fault}"


def broken_name(path, then):
    try:
        value = interface.find(path)
    except (ImportError, AttributeError):
        yield "cannot be imported"
        return
    if "parameters" in then:
        yield from broken_calls(then["parameters"], interface.parameters(value))
    if "members" in then:
        yield from broken_members(then["members"], value)
    if "required_fields" in then:
        for name, field in value.model_fields.items():
            if field.is_required() and name not in then["required_fields"]:
                yield f"requires {name}"


def test_every_documented_name_keeps_its_import_path_signature_and_members():
    documented = json.loads((HERE / "documented.json").read_text())
    faults = [f"{path} {fault}" for path, then in documented.items() for fault in broken_name(path, then)]
    assert not faults, "\n".join(faults)


def test_a_changed_signature_is_noticed():
    then = interface.parameters(lambda node, budget=None, *, limit=5: None)
    changed = [
        lambda budget=None, node=None, *, limit=5: None,
        lambda node, budget, *, limit=5: None,
        lambda node, budget=None, *, limit=6: None,
        lambda node, budget=None: None,
        lambda node, budget=None, *, limit=5, label: None,
    ]
    for function in changed:
        assert list(broken_calls(then, interface.parameters(function)))
    extended = interface.parameters(lambda node, budget=None, label=None, *, limit=5, versus=None: None)
    assert not list(broken_calls(then, extended))


def test_a_model_keeps_the_attributes_that_it_is_given():
    model = glassgraph.load(HERE / "0.1.0/checkpoints/local-staged", device="cpu")
    assert model.name == "local-staged"
    assert isinstance(model.graph, glassgraph.Graph)
    assert isinstance(model.module, torch.nn.Module)
    assert isinstance(model.module.config, METHODS[model.info.method].config)


def test_every_command_keeps_its_arguments_and_flags(released):
    commands = interface.commands()
    for name, then in released["commands"].items():
        now = commands[name]
        count = len(then["arguments"])
        assert not any(further["required"] for further in now["arguments"][count:]), name
        for old, new in zip(then["arguments"], now["arguments"][:count], strict=True):
            assert new["required"] <= old["required"], name
            assert new["many"] >= old["many"], name
        for flag, old in then["flags"].items():
            assert now["flags"][flag]["takes_value"] == old["takes_value"], (name, flag)
        for flag, new in now["flags"].items():
            assert not new["required"] or then["flags"][flag]["required"], (name, flag)


def test_every_route_keeps_its_parameters_and_statuses(released, tmp_path):
    routes = interface.routes(create_app(Settings(checkpoints=tmp_path, device="cpu")).openapi())
    for route, then in released["routes"].items():
        now = routes[route]
        assert then["parameters"].keys() <= now["parameters"].keys(), route
        assert set(then["statuses"]) <= set(now["statuses"]), route
        for name, required in now["parameters"].items():
            assert not required or then["parameters"][name], (route, name)


def test_every_setting_is_still_read(released):
    assert set(released["settings"]) <= set(Settings.model_fields)
