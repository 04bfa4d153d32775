"""The files of one training job, through which the service and the job's worker talk.

| File | Written by | Holds |
| --- | --- | --- |
| `order.json` | the service | what to train |
| `record.json` | the service | the request, and the worker's process |
| `owner.json` | the service | the process that the worker ends with; an orderly stop removes it |
| `cancelled` | the service | nothing: a worker that sees it ends |
| `state.json` | the worker | status, progress and scores |
| `alive` | the worker | a lock, by which any replica over the same folder can tell that the worker runs |
| `model` | the worker | the checkpoint, until it is whole and is moved among the served models |
| `temporary` | the worker | what it unpacks while it reads |
"""

import shutil
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, final

import psutil
from pydantic import BaseModel, Field

from glassgraph.schema import JobRequest, JobState
from glassgraph.storage.folders import clear_unfinished, holds_model
from glassgraph_server.processes import ProcessIdentity, ReadingLimits
from glassgraph_server.workspace import RECORD_FILE, read_record, write_record

if sys.platform != "win32":
    import fcntl

WORKER_MODULE = "glassgraph_server.worker"
_START_AGAIN = "Nothing was saved. Its upload is kept, so it can be started again."
SERVICE_KILLED = f"The service was killed before this job had finished. {_START_AGAIN}"
TERMINATED = f"This job was ended by SIGTERM, as when its machine or container is stopped. {_START_AGAIN}"
_STOPPED_WITH_SERVICE = f"The service was stopped, and this job with it, as happens in a container. {_START_AGAIN}"

_FULL_DISK_BYTES = 2**20


class JobRecord(ProcessIdentity):
    """A job's request, and the process that works on it."""

    created: datetime
    request: JobRequest


class JobOrder(BaseModel):
    """What a worker is to do."""

    request: JobRequest
    paths: list[Path]
    out: Path
    device: str
    after: list[str] = Field(default_factory=list)
    """The ids of the jobs that came earlier, and must end first."""
    limits: ReadingLimits
    most_hours: float


@final
class JobFolder:
    """The folder of one job, `<folder of models>/.jobs/<id>`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.order_file = path / "order.json"
        self.owner_file = path / "owner.json"
        self.cancel_file = path / "cancelled"
        self.state_file = path / "state.json"
        self.alive_file = path / "alive"
        self.log_file = path / "log"
        self.staged_model = path / "model"
        self.temporary = path / "temporary"

    def open_locked_alive_file(self) -> IO[bytes]:
        """Open the file whose lock says that the worker runs. The lock lasts while any process has it open."""
        alive = self.alive_file.open("w+b")
        if sys.platform != "win32":
            fcntl.flock(alive, fcntl.LOCK_EX)
        return alive

    def worker_is_alive(self) -> bool:
        """Say whether the job's worker runs, on this machine or on another that shares the folder."""
        if sys.platform != "win32":
            try:
                with self.alive_file.open("rb") as alive:
                    fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            except OSError:
                return self.local_worker() is not None
            return False
        return self.local_worker() is not None

    def local_worker(self) -> psutil.Process | None:
        """Return the worker's process, if it runs on this machine."""
        record = read_record(self.path / RECORD_FILE, JobRecord)
        process = None if record is None else record.find()
        if process is None:
            return None
        with suppress(psutil.Error):
            command = process.cmdline()
            # A process that is just starting or ending has no command line.
            if not command or WORKER_MODULE in command:
                return process
        return None

    def owner(self) -> ProcessIdentity | None:
        """Return the service process that the worker ends with, or None if the job is to go on without one."""
        return read_record(self.owner_file, ProcessIdentity)

    def state(self, model_name: str) -> JobState:
        """Return the job's state. That of a worker which ended without a word is worked out, and recorded."""
        # In this order: a worker that ends between the two reads has already written its last state.
        is_alive = self.worker_is_alive()
        state = read_record(self.state_file, JobState) or JobState()
        if is_alive or not state.active:
            return state
        state = self._state_after_sudden_end(state, model_name)
        self.discard_unfinished()
        with suppress(OSError):
            write_record(self.state_file, state)
        return state

    def discard_unfinished(self) -> None:
        """Delete the worker's copies of the data, and a model that was not saved to its end."""
        shutil.rmtree(self.staged_model, ignore_errors=True)
        shutil.rmtree(self.temporary, ignore_errors=True)
        clear_unfinished(self.path.parents[1])

    def _state_after_sudden_end(self, last: JobState, model_name: str) -> JobState:
        was_moved = not holds_model(self.staged_model) and holds_model(self.path.parents[1] / model_name)
        if last.scores is not None and was_moved:
            return last.model_copy(update={"status": "done"})
        if self.cancel_file.exists():
            return last.model_copy(update={"status": "cancelled"})
        return last.model_copy(update={"status": "failed", "problem": self._cause_of_sudden_end()})

    def _cause_of_sudden_end(self) -> str:
        with suppress(OSError):
            if shutil.disk_usage(self.path).free < _FULL_DISK_BYTES:
                return "The disk is full. Nothing was saved."
        if self.owner() is None:
            return _STOPPED_WITH_SERVICE
        return f"The training process was stopped from outside, perhaps for lack of memory. {_START_AGAIN}"
