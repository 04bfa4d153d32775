"""Describes the names, commands and routes that outside programs are written against."""

import inspect

import typer

from glassgraph_server.cli import app as command_line
from glassgraph_server.settings import Settings

PLAIN = (bool, int, float, str, type(None))


def find(path):
    module, name = path.split(":")
    return getattr(__import__(module, fromlist=[name]), name)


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
        "commands": commands(),
        "routes": routes(openapi),
        "settings": list(Settings.model_fields),
    }
