"""`load_graph`: whatever the user has, as a Graph."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from glassgraph.data.databases.loading import database_tables, is_database, load_database, load_database_like
from glassgraph.data.databases.sources import is_address
from glassgraph.data.formats.blobs import gather
from glassgraph.data.formats.files import read_blobs
from glassgraph.data.formats.graphs import from_networkx
from glassgraph.data.formats.table import Table, from_frame
from glassgraph.data.molecules.molecules import read_molecules, smiles_column
from glassgraph.data.pairs.kinds import NETWORKS
from glassgraph.data.questions import AmbiguousInputError, read_past_questions
from glassgraph.data.sets import catalogue
from glassgraph.data.tables.building import build, build_like
from glassgraph.data.tables.joining import join
from glassgraph.errors import InputError, NotFoundError, choices, described
from glassgraph.graph.assembly import positive_class
from glassgraph.graph.convert import from_pyg
from glassgraph.graph.graph import Graph
from glassgraph.schema import Reading, ReadOptions
from glassgraph.schema.messages import Question


def load_graph(data: Any, /, *more: Any, fold: int = 0, **options: Any) -> Graph:
    """Read a catalogue name, files or folders, two DataFrames, a networkx graph or a PyG `Data`.

    Args:
        data: The source.
        more: Further files, or the second DataFrame.
        fold: Which split to use, where the source has several.
        options: Fields of `schema.ReadOptions`, such as `label` and `directed`, which override the guesses.

    Raises:
        InputError: If the input cannot be read, or could be read in several ways. The message names the option
            that decides.
    """
    graph, questions = load_with_questions(_listed(data, more), fold, options)
    if questions:
        raise AmbiguousInputError(*questions)
    return graph


def load_with_questions(sources: list[Any], fold: int, options: dict[str, Any]) -> tuple[Graph, list[Question]]:
    """Read as `load_graph` does, but return the questions that leave a graph to show, beside that graph."""

    def load(chosen: ReadOptions) -> Graph:
        if is_database(sources, chosen):
            return load_database(sources, chosen)
        name, found = _read(sources, fold, chosen)
        return built(name, found, chosen)

    return read_past_questions(load, _checked(options))


def load_like(like: Graph, data: Any, /, *more: Any) -> Graph:
    """Read a newer snapshot of a graph, or more molecules, with the encoders and classes of `like`."""
    reading = like.reading or Reading()
    if (reading.database and not isinstance(data, Graph)) or (
        any(map(is_address, _listed(data, more))) and not reading.pairs
    ):
        return load_database_like(like, _listed(data, more))
    options = ReadOptions(**reading.model_dump(include={"encoding", "layout", "same_ids"}))
    if reading.pairs:
        options = options.with_answer("items", f"{reading.pairs.kind}s")
    name, tables = _read(_listed(data, more), like.fold, options)
    if reading.pairs and not (isinstance(tables, Graph) and tables.pairing):
        return NETWORKS[reading.pairs.kind].read_like(like, name, tables)
    if isinstance(tables, Graph):
        return tables

    # A column keeps its role if the new tables have it. Otherwise it is guessed again.
    roles = {role: column for role, column in reading.roles.items() if any(table.find(column) for table in tables)}
    if column := smiles_column(tables, ReadOptions(smiles=roles.get("smiles"))):
        return read_molecules(name, tables[0], column, ReadOptions(id=roles.get("id")), like)
    like.items.check_new_nodes(like.name)
    kept: dict[str, str] = {role: column for role, column in roles.items() if role in ("id", "source", "target")}
    return build_like(like, name, join(tables, options.model_copy(update=kept)))


def built(name: str, found: Graph | list[Table], options: ReadOptions) -> Graph:
    """Return the Graph of what `read_files` found."""
    if options.pair_kind and not (isinstance(found, Graph) and found.pairing):
        return NETWORKS[options.pair_kind].read(name, found, options)
    if isinstance(found, Graph):
        if options.positive is None:
            return found
        return found.replace(positive=positive_class(found.arrays.y, found.classes, options.positive))
    if column := smiles_column(found, options):
        return read_molecules(name, found[0], column, options)
    return build(name, join(found, options), options)


def read_files(paths: Sequence[str | os.PathLike[str]], options: ReadOptions, fold: int = 0) -> Graph | list[Table]:
    """Read as far as the files' format alone leads."""
    found = read_blobs(gather(paths), options, fold)
    if isinstance(found, Graph):
        is_followed = options.directed == found.directed
        _refuse_options(options, "A TU folder or an .npz file", ["directed"] if is_followed else [])
    return found


def _listed(data: Any, more: Sequence[Any]) -> list[Any]:
    return [*data, *more] if isinstance(data, list | tuple) else [data, *more]


def _read(sources: list[Any], fold: int, options: ReadOptions) -> tuple[str, Graph | list[Table]]:
    """Return a name for the input, and its Graph or tables."""
    if (
        len(sources) == 1
        and isinstance(sources[0], dict)
        and all(isinstance(one, pd.DataFrame) for one in sources[0].values())
    ):
        return "graph", [from_frame(frame, str(name)) for name, frame in sources[0].items()]
    if sources and all(isinstance(source, pd.DataFrame) for source in sources):
        return "graph", [from_frame(frame, f"DataFrame {number}") for number, frame in enumerate(sources, 1)]
    if len(sources) == 1 and hasattr(sources[0], "__networkx_backend__"):
        tables = from_networkx(sources[0])
        return tables[0].name, tables
    if options.pair_kind and (tables := database_tables(sources, options)):
        return tables[0].name, tables
    if len(sources) == 1 and (whole := _whole(sources[0], fold, options)):
        return whole.name, whole
    if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError(
            f"Cannot read a graph from {', '.join(type(source).__name__ for source in sources) or 'nothing'}. Give a "
            "catalogue name, paths, DataFrames of nodes and edges, a networkx graph or a PyG Data."
        )
    return name_of(sources), read_files(sources, options, fold)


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


def _whole(source: Any, fold: int, options: ReadOptions) -> Graph | None:
    """A source that is a graph by itself. A catalogue name wins over a folder of that name: write ./cora for that."""
    if isinstance(source, Graph):
        _refuse_options(options, "A Graph")
        return source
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
    _refuse_options(options, "A PyG Data", ["directed"])
    return from_pyg(source, fold=fold, directed=options.directed)


def _refuse_options(options: ReadOptions, what: str, allowed: Sequence[str] = ()) -> None:
    unneeded = {"items", "positive", "encoding", "layout", "same_ids", *allowed}
    if given := options.model_dump(exclude_defaults=True, exclude=unneeded):
        raise InputError(f"{what} has no columns to choose from. Leave out: {', '.join(given)}.")
