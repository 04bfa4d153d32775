"""The decision log: what was asked and answered, by which model, on which data."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, Self, final

from filelock import FileLock
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from glassgraph.errors import CapacityError, InputError
from glassgraph.model import Model
from glassgraph.schema import Explanation, WhatIf
from glassgraph_server.arguments import EDITS
from glassgraph_server.kept_models import KeptModels, key_of
from glassgraph_server.logs import request_id, timestamp
from glassgraph_server.settings import MEGABYTE, Settings


@final
class DecisionLog:
    """A file of JSON Lines that several workers can share. It is written before the answer leaves.

    Args:
        path: The current file. Older ones have `.1`, `.2` and so on after that name, the newest first.
        most_bytes: The size at which the current file is set aside.
        older_files: How many of those are kept.
        most_model_bytes: The room for the weights and snapshots that the lines name.
    """

    def __init__(self, path: Path, most_bytes: int, older_files: int, most_model_bytes: int) -> None:
        self.path = path
        self.most_bytes = most_bytes
        self.most_model_bytes = most_model_bytes
        self._models = KeptModels(path)
        self._version = version("glassgraph")
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        # Only its rotation is used: a file that stayed open would not notice another worker rotating it.
        self._rotation = RotatingFileHandler(path, backupCount=older_files, delay=True)

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        """Return the log that the settings ask for, if any, after checking that it can be written."""
        if settings.decision_log is None:
            return None
        path = settings.decision_log.expanduser().absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            open(path, "ab", opener=_for_owner_alone).close()
        except OSError as error:
            raise InputError(f"Cannot write the decision log {path}: {error.strerror}.") from None
        most_bytes = settings.decision_log_mb * MEGABYTE
        return cls(path, most_bytes, settings.decision_log_files, settings.decision_models_mb * MEGABYTE)

    def record(
        self, question: str, model: Model, inputs: dict[str, Any], answer: BaseModel, batch: Sequence[Explanation] = ()
    ) -> None:
        """Append a line for each explanation in an answer, and keep the model that gave it.

        Args:
            question: The route that was asked, such as `what-if`.
            model: The model that was asked. New nodes and edits are made on top of its data.
            inputs: The keywords of the question. Only the first line holds them, since a batch's can be long.
            answer: What was answered.
            batch: The explanations that were made for it, if it is not one itself.

        Raises:
            CapacityError: If the lines cannot be written. An answer that is not recorded is not given.
        """
        decisions = decisions_in(answer, batch)
        if not decisions:
            return
        inputs = to_jsonable_python(inputs)
        shared = {
            "time": timestamp(time.time()),
            "request_id": request_id.get(),
            "question": question,
            "version": self._version,
            "model": model.name,
            "fingerprint": model.info.fingerprint,
            "data_fingerprint": model.graph.fingerprint,
            "threshold": model.info.threshold,
            "kept_as": key_of(model),
        }
        lines = [shared | decision | {"inputs": None} for decision in decisions]
        lines[0]["inputs"] = inputs
        if isinstance(answer, WhatIf):
            edits = [*(kind.name for kind in EDITS), "new_smiles"]
            lines[0]["edits"] = {name: inputs[name] for name in edits if inputs[name] is not None}
        try:
            self._models.keep(model, self.most_model_bytes)
            self._append("".join(json.dumps(line) + "\n" for line in lines).encode())
        except OSError as error:
            raise CapacityError(f"The answer is withheld, since it cannot be logged: {error.strerror}.") from None

    def _append(self, lines: bytes) -> None:
        with self._lock:
            size = self.path.stat().st_size if self.path.exists() else 0
            if size and size + len(lines) > self.most_bytes:
                self._rotation.doRollover()
            with open(self.path, "ab", buffering=0, opener=_for_owner_alone) as file:
                end = file.tell()
                # A disk that fills up takes a part, and half a line would spoil the next one too.
                if file.write(lines) < len(lines):
                    file.truncate(end)
                    raise OSError(0, "The disk is full")


def _for_owner_alone(path: str, flags: int) -> int:
    """The log quotes the data, so a new file is not for the machine's other users."""
    return os.open(path, flags, 0o600)


def decisions_in(answer: BaseModel, batch: Sequence[Explanation]) -> list[dict[str, Any]]:
    """Return what the log says of each explanation in an answer. The arguments are those of `DecisionLog.record`."""
    if isinstance(answer, Explanation):
        return [_decision(answer)]
    decisions = [_decision(one) for one in ([answer.after] if isinstance(answer, WhatIf) else batch)]
    if decisions:
        # Those about the request as a whole, such as a value that is out of range, stand with its inputs.
        decisions[0]["warnings"] += getattr(answer, "warnings", [])
    return decisions


def _decision(explanation: Explanation) -> dict[str, Any]:
    edges = sorted((edge.source, edge.target) for edge in explanation.edges if edge.in_rationale)
    features = sorted(feature.name for feature in explanation.features)
    return {
        "node": explanation.node,
        "budget": explanation.budget,
        "prediction": explanation.prediction.model_dump(mode="json"),
        "summary": explanation.summary,
        "reasons": [reason.text for reason in explanation.reasons],
        "principal_reasons": [reason.text for reason in explanation.principal_reasons],
        "rationale": hashlib.sha256(json.dumps([edges, features]).encode()).hexdigest()[:16],
        "warnings": list(explanation.warnings),
    }
