"""The decision log: what was answered, by which model, on which data."""

import json
import os
import time
from collections.abc import Iterable
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, Self, final

from filelock import FileLock

from glassgraph.errors import CapacityError, InputError
from glassgraph.model import Model
from glassgraph.schema import Explanation
from glassgraph_server.logs import request_id, timestamp
from glassgraph_server.settings import MEGABYTE, Settings


@final
class DecisionLog:
    """A file of JSON Lines that several workers can share. It is written before the answer leaves.

    Args:
        path: The current file. Older ones have `.1`, `.2` and so on after that name, the newest first.
        most_bytes: The size at which the current file is set aside.
        older_files: How many of those are kept.
    """

    def __init__(self, path: Path, most_bytes: int, older_files: int) -> None:
        self.path = path
        self.most_bytes = most_bytes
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
        return cls(path, settings.decision_log_mb * MEGABYTE, settings.decision_log_files)

    def record(self, question: str, model: Model, explanations: Iterable[Explanation], **context: Any) -> None:
        """Append a line for each explanation.

        Args:
            question: The route that was asked, such as `what-if`.
            model: The model that was asked. New nodes and edits are made on top of its data.
            context: Further fields for each line.

        Raises:
            CapacityError: If the lines cannot be written. An answer that is not recorded is not given.
        """
        shared = {
            "time": timestamp(time.time()),
            "request_id": request_id.get(),
            "question": question,
            "model": model.name,
            "fingerprint": model.info.fingerprint,
            "data_fingerprint": model.graph.fingerprint,
            "threshold": model.info.threshold,
        }
        lines = [json.dumps(shared | _decision(explanation) | context) + "\n" for explanation in explanations]
        if not lines:
            return
        try:
            self._append("".join(lines).encode())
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


def _decision(explanation: Explanation) -> dict[str, Any]:
    return {
        "node": explanation.node,
        "budget": explanation.budget,
        "prediction": explanation.prediction.model_dump(mode="json"),
        "summary": explanation.summary,
        "reasons": [reason.text for reason in explanation.reasons],
    }
