"""A sweep's configuration, and the runs that it stands for."""

import hashlib
import json
import tomllib
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from glassgraph.errors import InputError, NotFoundError, choices, described
from glassgraph.experiments.peers import PEERS, PeerConfig
from glassgraph.methods import TRAINABLE

MOST_RUNS = 100_000
Values = Annotated[list[Any], Field(min_length=1)]
Numbers = Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Shares(_Strict):
    """The shares of the labelled items that validate and that test."""

    val: float = Field(gt=0, lt=0.9)
    test: float = Field(gt=0, lt=1)


class Entry(_Strict):
    """A method, and the settings that it is run with."""

    method: str
    label: str | None = None
    """What to call it in tables. Left out, the method's name."""
    settings: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, Values] = Field(default_factory=dict)
    """A run for each value: the sparsity settings that need training."""
    budgets: list[float] = Field(default_factory=list)
    """Each run is measured at these. Left out, at its own budget."""
    tune: dict[str, Values] | None = None
    """In place of the block's."""


class Block(_Strict):
    """Every method on every data set, fold and seed."""

    data: Annotated[list[str], Field(min_length=1)]
    methods: Annotated[list[Entry], Field(min_length=1)]
    seeds: Numbers = Field(default_factory=lambda: [0])
    folds: Numbers = Field(default_factory=lambda: [0])
    split: Shares | None = None
    """A stratified split in place of the data's own. Each fold is then another draw."""
    tune: dict[str, Values] = Field(default_factory=dict)
    """Each combination is trained, and the one with the best validation score is measured."""
    sample: int = Field(300, ge=0)
    """Test nodes behind RDT-fidelity and entropy."""

    def tuning_of(self, entry: Entry) -> dict[str, list[Any]]:
        """Return the values that are tried for one of the methods."""
        return self.tune if entry.tune is None else entry.tune


class Run(_Strict):
    """One method with one set of settings on one data set, fold and seed."""

    data: str
    fold: int
    seed: int
    split: Shares | None
    method: str
    label: str
    settings: dict[str, Any]
    varied: dict[str, Any]
    tune: dict[str, list[Any]]
    budgets: list[float]
    sample: int

    @property
    def key(self) -> str:
        """The same for the same work, so that a changed grid runs only what is new."""
        return hashlib.sha256(json.dumps(self.model_dump(), sort_keys=True).encode()).hexdigest()[:16]


def combinations(values: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Return every way to take one of the `values` for each setting."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def shipped_grids() -> dict[str, Path]:
    """Return the grids that come with the package, by name."""
    return {path.stem: path for path in sorted(Path(str(files("glassgraph.experiments") / "grids")).glob("*.toml"))}


def read_grid(source: str | Path) -> list[Run]:
    """Return the runs of a grid.

    Args:
        source: A shipped grid's name, or a TOML file that is one block or has a `[[blocks]]` table for each.
    """
    path = Path(source) if Path(source).is_file() else shipped_grids().get(str(source))
    if path is None:
        raise NotFoundError(f"{str(source)!r} is no file and no shipped grid. {choices(str(source), shipped_grids())}")
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        listed = fields.pop("blocks", [{}])
        return runs_of([Block.model_validate(fields | block) for block in listed])
    except (tomllib.TOMLDecodeError, UnicodeError, OSError, TypeError) as error:
        raise InputError(f"{path.name} cannot be read as a grid in TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path.name} is wrong: {described(error.errors())}") from None


def runs_of(blocks: list[Block]) -> list[Run]:
    """Return the distinct runs that `blocks` stand for, in their order."""
    runs: dict[str, Run] = {}
    for block in blocks:
        for entry in block.methods:
            _check(entry, block.tuning_of(entry))
        for data, fold, seed, entry in product(block.data, block.folds, block.seeds, block.methods):
            for varied in combinations(entry.vary):
                run = Run(
                    data=data,
                    fold=fold,
                    seed=seed,
                    split=block.split,
                    label=entry.label or entry.method,
                    varied=varied,
                    tune=block.tuning_of(entry),
                    sample=block.sample,
                    **entry.model_dump(include={"method", "settings", "budgets"}),
                )
                runs[run.key] = run
                if len(runs) > MOST_RUNS:
                    raise InputError(f"The grid has over {MOST_RUNS:,} runs, which is the limit.")
    return list(runs.values())


def _check(entry: Entry, tune: dict[str, Any]) -> None:
    """Names are checked before anything runs. A wrong value fails its own run."""
    named = entry.settings | entry.vary | tune
    if entry.method in TRAINABLE:
        TRAINABLE[entry.method].check_names(named)
    elif entry.method not in PEERS:
        raise NotFoundError(f"There is no method {entry.method!r}. {choices(entry.method, [*TRAINABLE, *PEERS])}")
    elif unknown := sorted(set(named) - set(PeerConfig.model_fields)):
        raise InputError(
            f"{entry.method} has no setting {unknown[0]!r}. {choices(unknown[0], PeerConfig.model_fields)}"
        )
