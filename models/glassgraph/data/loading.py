"""`load_graph`: whatever the user has, as a Graph."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
from pydantic import ValidationError

from glassgraph.data.core.assembly import positive_class
from glassgraph.data.core.convert import from_pyg
from glassgraph.data.core.graph import Graph
from glassgraph.data.databases.loading import is_database, load_database, load_database_like
from glassgraph.data.formats.blobs import gather
from glassgraph.data.formats.formats import parse
from glassgraph.data.formats.records import Records, Tables, from_networkx
from glassgraph.data.formats.table import Table
from glassgraph.data.formats.tu import is_tu, read_tu
from glassgraph.data.formats.typed import from_frame
from glassgraph.data.molecules.molecules import read_molecules, smiles_column
from glassgraph.data.sets import catalogue
from glassgraph.data.tables.building import build, build_like
from glassgraph.data.tables.joining import join
from glassgraph.errors import InputError, NotFoundError, choices, described
from glassgraph.schema import ReadOptions


def load_graph(data: Any, /, *more: Any, fold: int = 0, **options: Any) -> Graph:
    """Read a catalogue name, files or folders, two DataFrames, a networkx graph or a PyG `Data`.

    Args:
        fold: which split to use, where the source has several.
        options: fields of `schema.ReadOptions`, such as `label` and `directed`, which override the guesses.
    """
    sources, chosen = _listed(data, more), _checked(options)
    if is_database(sources, chosen):
        return load_database(sources, chosen)
    name, parsed = _parsed(sources, fold, chosen)
    return built(name, parsed, chosen)


def load_like(like: Graph, data: Any, /, *more: Any) -> Graph:
    """Read a newer snapshot of a graph, or more molecules, with the encoders and classes of `like`."""
    if like.reading and like.reading.database and not isinstance(data, Graph):
        return load_database_like(like, _listed(data, more))
    name, parsed = _parsed(_listed(data, more), like.fold, plain := ReadOptions())
    if isinstance(parsed, Graph):
        return parsed
    roles = like.reading.roles if like.reading else {}
    if isinstance(parsed, list):
        named = roles.get("smiles") if parsed[0].find(roles.get("smiles", "")) else None
        if column := smiles_column(parsed, ReadOptions(smiles=named)):
            key = roles.get("id") if parsed[0].find(roles.get("id", "")) else None
            return read_molecules(name, parsed[0], column, ReadOptions(id=key), like)
        kept = {role: roles.get(role, "") for role in ("id", "source", "target")}
        plain = ReadOptions.model_validate({r: c for r, c in kept.items() if any(table.find(c) for table in parsed)})
    if like.unit == "graph":
        raise InputError("The model explains whole graphs. Give a table with a column `smiles`, or a set in TU layout.")
    return build_like(like, name, joined(parsed, plain))


def built(name: str, parsed: Graph | Records | list[Table], options: ReadOptions) -> Graph:
    if isinstance(parsed, Graph):
        if options.positive is None:
            return parsed
        return replace(parsed, positive=positive_class(parsed.y, parsed.classes, options.positive))
    if isinstance(parsed, list) and (column := smiles_column(parsed, options)):
        return read_molecules(name, parsed[0], column, options)
    return build(name, joined(parsed, options), options)


def _listed(data: Any, more: Sequence[Any]) -> list[Any]:
    return [*data, *more] if isinstance(data, list | tuple) else [data, *more]


def _parsed(sources: list[Any], fold: int, options: ReadOptions) -> tuple[str, Graph | Records | list[Table]]:
    if sources and all(isinstance(source, pd.DataFrame) for source in sources):
        return "graph", [from_frame(frame, f"DataFrame {k}") for k, frame in enumerate(sources, 1)]
    if len(sources) == 1 and (whole := _whole(sources[0], fold, options)):
        return whole.name, whole
    if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError(
            f"Cannot read a graph from {', '.join(type(source).__name__ for source in sources) or 'nothing'}. Give a "
            "catalogue name, paths, DataFrames of nodes and edges, a networkx graph or a PyG Data."
        )
    return name_of(sources), read_files(sources, options)


def read_files(paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> Graph | Records | list[Table]:
    """As far as the files' format alone leads."""
    blobs = gather(paths)
    if not is_tu(blobs):
        return parse(blobs, options)
    _refuse_options(options, "A folder in TU layout")
    return read_tu(blobs)


def joined(parsed: Records | list[Table], options: ReadOptions) -> Tables:
    if isinstance(parsed, list):
        return join(parsed, options)
    for role in ("id", "source", "target"):
        if getattr(options, role) not in (None, role):
            raise InputError(f"{parsed.name} is a graph with its own ids and ends, so `{role}` cannot be chosen.")
    return parsed.tables()


def name_of(paths: Sequence[str | os.PathLike[str]]) -> str:
    """What the files' names share, without words such as `nodes`; or else their folder's name."""
    path = Path(paths[0]).absolute()
    stem = path.resolve().name.split(".")[0]
    own = re.sub(r"(?i)[ _.-]*(nodes?|edges?|edgelist|links?|vertices)[ _.-]*", "", stem) if len(paths) > 1 else stem
    return own or path.resolve().parent.name or "graph"


def _checked(options: dict[str, Any]) -> ReadOptions:
    for name in options:
        if name not in ReadOptions.model_fields:
            raise InputError(f"There is no option {name!r} for reading. {choices(name, ReadOptions.model_fields)}")
    try:
        return ReadOptions.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise InputError(f"An option for reading is wrong: {described(error.errors())}") from None


def _whole(source: Any, fold: int, options: ReadOptions) -> Graph | Records | None:
    """A source that is a graph by itself. A catalogue name wins over a folder of that name: write ./cora for that."""
    if isinstance(source, Graph):
        _refuse_options(options, "A Graph")
        return source
    if isinstance(source, nx.Graph):
        return from_networkx(source)
    if isinstance(source, str) and re.fullmatch(r"[\w-]+", source):
        if source.lower() in catalogue.NAMES:
            _refuse_options(options, "A catalogue set")
            return catalogue.load(source.lower(), fold)
        if not os.path.exists(source):  # noqa: PTH110 - Path.exists raises on a name that is too long
            raise NotFoundError(
                f"There is no file and no data set named {source!r}. {choices(source, catalogue.NAMES)}"
            )
    if not type(source).__module__.startswith("torch_geometric") and not hasattr(source, "edge_index"):
        return None
    from torch_geometric.data import Data, HeteroData

    if isinstance(source, HeteroData):
        raise InputError("Graphs with several node or edge types are not supported: call .to_homogeneous() first.")
    if not isinstance(source, Data):
        raise InputError(f"Give one PyG Data, such as dataset[0], and not a {type(source).__name__}.")
    _refuse_options(options.model_copy(update={"directed": None}), "A PyG Data")
    return from_pyg(source, fold=fold, directed=options.directed)


def _refuse_options(options: ReadOptions, what: str) -> None:
    if given := options.model_dump(exclude_defaults=True, exclude={"positive"}):
        raise InputError(f"{what} has no columns to choose from. Leave out: {', '.join(given)}.")
