"""Working the answers in a decision log out again."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, final

import torch

from glassgraph.errors import InputError, NotFoundError
from glassgraph.methods.wrapped.importing import listed_classes
from glassgraph.model import Model
from glassgraph.schema import Explanation
from glassgraph_server.decisions import decisions_in
from glassgraph_server.kept_models import KeptModels
from glassgraph_server.questions import QUESTIONS

Line = dict[str, Any]

# Another machine, or another number of threads, adds in another order.
_TOLERANCE = 1e-4
_BY_ROUTE = {question.route: question for question in QUESTIONS.values()}


class Replayed(NamedTuple):
    """The `lines` of one logged request, and a sentence for each of the `differences` in today's answer."""

    lines: list[Line]
    differences: list[str]


@final
class Replayer:
    """Replays the requests of one log.

    Args:
        log: Its current file. The files that were set aside from it are read too.
        checkpoints: A folder in which to look for weights and snapshots that are not kept beside the log.
        device: Where the models run.
    """

    def __init__(self, log: Path, checkpoints: Path | None, device: torch.device) -> None:
        self.log = log
        self.checkpoints = checkpoints
        self.device = device
        self._models: dict[tuple[Any, ...], Model] = {}

    def replay(self, request_id: str) -> list[Replayed]:
        """Replay each request that has this id, which a client may have used again. NotFoundError says what lacks."""
        requests: list[list[Line]] = []
        for line in self._lines(request_id):
            if "version" not in line:
                raise NotFoundError("The request's inputs are missing: an older glassgraph logged it without them.")
            if line["inputs"] is not None:
                requests.append([])
            if not requests:
                raise NotFoundError("The request's inputs are missing: its first line is not in the log.")
            requests[-1].append(line)
        if not requests:
            raise NotFoundError(f"{self.log} and its older files have no answer to the request {request_id[:200]!r}.")
        return [Replayed(lines, self._differences(lines)) for lines in requests]

    def _lines(self, request_id: str) -> Iterator[Line]:
        beside = self.log.parent.iterdir() if self.log.parent.is_dir() else ()
        older = [path for path in beside if path.stem == self.log.name and path.suffix[1:].isdecimal()]
        written_id = json.dumps(request_id).encode()
        for path in [*sorted(older, key=lambda path: -int(path.suffix[1:])), self.log]:
            try:
                with path.open("rb") as file:
                    texts = [text for text in file if written_id in text]
            except OSError as error:
                raise InputError(f"Cannot read the decision log {path}: {error.strerror}.") from None
            for text in texts:
                # A line that was cut short is no answer, and the lack of one shows as a difference.
                with suppress(ValueError):
                    if isinstance(line := json.loads(text), dict) and line.get("request_id") == request_id:
                        yield line

    def _differences(self, lines: list[Line]) -> list[str]:
        first = lines[0]
        # The route of an explanation as a file has the file's ending.
        question = _BY_ROUTE[first["question"].partition(".")[0]]
        collected: list[Explanation] = []
        callback = {"each": collected.append} if "each" in question.callbacks else {}
        answer = question.ask(self._model(first), first["inputs"] | callback)
        differences: list[str] = []
        for logged, again in zip_longest(lines, decisions_in(answer, collected)):
            if logged is None or again is None:
                return [*differences, "The log has another number of answers to this request than it gets."]
            differences += [
                f"{logged['node']}: {field} was {json.dumps(logged.get(field))}, and is {json.dumps(value)}."
                for field, value in again.items()
                if not _is_alike(logged.get(field), value)
            ]
        if differences and first["version"] != version("glassgraph"):
            differences.append(f"glassgraph {first['version']} gave the answer, and this is {version('glassgraph')}.")
        return differences

    def _model(self, line: Line) -> Model:
        key = tuple(line[field] for field in ("model", "kept_as", "data_fingerprint", "threshold"))
        if key not in self._models:
            self._models[key] = KeptModels(self.log).model(line, self.checkpoints, listed_classes(), self.device)
        return self._models[key]


def _is_alike(logged: Any, again: Any) -> bool:
    if isinstance(logged, dict) and isinstance(again, dict):
        return logged.keys() == again.keys() and all(_is_alike(logged[key], again[key]) for key in logged)
    if isinstance(logged, float) and isinstance(again, float):
        return math.isclose(logged, again, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(logged == again)
