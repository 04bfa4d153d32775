"""Describes the names, commands and routes that outside programs are written against."""

import dataclasses
import inspect
from importlib import import_module

import typer
from pydantic import BaseModel

from glassgraph_server.cli import app as command_line
from glassgraph_server.settings import Settings

MODULES = [
    "glassgraph",
    "glassgraph.methods.baselines",
    "glassgraph.data",
    "glassgraph.explainer",
    "glassgraph.methods.gnamrff",
    "glassgraph.methods.mapselect",
    "glassgraph.methods.mapselect.selector",
    "glassgraph.ops",
    "glassgraph.schema",
]
# These are in no `__all__`, but they are how a program catches an error or embeds the service.
OTHER_NAMES = [
    "glassgraph.errors:CapacityError",
    "glassgraph.errors:CheckpointError",
    "glassgraph.errors:ConflictError",
    "glassgraph.errors:DataMissingError",
    "glassgraph.errors:InputError",
    "glassgraph.errors:NotFoundError",
    "glassgraph_server.app:create_app",
    "glassgraph_server.cli:main",
    "glassgraph_server.settings:Settings",
]
PLAIN = (bool, int, float, str, type(None))


def find(path):
    module, name = path.split(":")
    return getattr(import_module(module), name)


def public_names():
    exported = [f"{module}:{name}" for module in MODULES for name in import_module(module).__all__]
    return exported + OTHER_NAMES


def parameters(function):
    """A function's parameters in order. A default is recorded if it is a plain value."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        entry = {
            "name": parameter.name,
            "kind": parameter.kind.name,
            "required": parameter.default is parameter.empty and not parameter.kind.name.startswith("VAR"),
        }
        if isinstance(parameter.default, PLAIN):
            entry["default"] = parameter.default
        described.append(entry)
    return described


def members(cls):
    """A class's public members that glassgraph defines: the parameters of a method, and None for anything else."""
    found = {}
    for base in reversed(cls.__mro__):
        if not base.__module__.startswith("glassgraph"):
            continue
        for name in vars(base):
            if name.startswith("_") or name == "model_config":
                continue
            member = getattr(cls, name, None)
            found[name] = parameters(member) if inspect.isroutine(member) and callable(member) else None
    if issubclass(cls, BaseModel):
        found |= dict.fromkeys(cls.model_fields)
    if dataclasses.is_dataclass(cls):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(cls))
    return found


def describe(value):
    if inspect.isfunction(value):
        return {"parameters": parameters(value)}
    if not inspect.isclass(value) or issubclass(value, Exception):
        return {}
    if issubclass(value, BaseModel):
        required = [name for name, field in value.model_fields.items() if field.is_required()]
        return {"members": members(value), "required_fields": required}
    return {"members": members(value), "parameters": parameters(value)}


def commands():
    """For each command: its arguments in order, and for each flag whether it is required and takes a value."""
    described = {}
    for name, command in typer.main.get_command(command_line).commands.items():
        arguments = []
        flags = {}
        for parameter in command.params:
            if parameter.param_type_name == "argument":
                arguments.append({"required": parameter.required, "many": parameter.nargs != 1})
                continue
            for flag in [*parameter.opts, *parameter.secondary_opts]:
                flags[flag] = {"required": parameter.required, "takes_value": not parameter.is_flag}
        described[name] = {"arguments": arguments, "flags": flags}
    return described


def routes(openapi):
    """For each route: whether each parameter is required, and the statuses of success."""
    described = {}
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            described[f"{method.upper()} {path}"] = {
                "parameters": {entry["name"]: entry["required"] for entry in operation.get("parameters", [])},
                "statuses": [status for status in operation["responses"] if status.startswith("2")],
            }
    return described


def interface(openapi):
    return {
        "names": {path: describe(find(path)) for path in public_names()},
        "commands": commands(),
        "routes": routes(openapi),
        "settings": list(Settings.model_fields),
    }
