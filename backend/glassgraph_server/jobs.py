"""Training jobs. Each is a process of its own, so the service stays responsive, and a job outlives a restart.

All state is in the job's folder: `record.json` from the service, and `state.json` from the worker. The
worker holds a lock on `alive`, by which any replica over the same folder can tell that it runs.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread
from typing import final

import psutil
from filelock import FileLock
from pydantic import BaseModel

from glassgraph.errors import ConflictError
from glassgraph.schema import Job, JobRequest, JobState
from glassgraph_server.workspace import Shelf, read_record, write_record

MOST_ACTIVE = 10
STATE, STAGING, SAVING = "state.json", "model", "Saving"
ALIVE, CANCELLED = "alive", "cancelled"
_FULL_BYTES = 2**20

if sys.platform != "win32":
    import fcntl


class JobRecord(BaseModel):
    """`started` tells the worker from a later process that was given the same `pid`."""

    created: datetime
    request: JobRequest
    pid: int
    started: float


class Order(BaseModel):
    """What the worker is to do."""

    request: JobRequest
    paths: list[Path]
    out: Path
    device: str


@final
class JobQueue:
    def __init__(self, home: Path | None, device: str) -> None:
        self.device, self.shelf = device, Shelf(home, "job", JobRecord)

    def start(self, request: JobRequest, paths: list[Path], served: Collection[str]) -> Job:
        """`served` holds the names of the models that exist."""
        with self.shelf.adding() as folder, FileLock(folder.parent / ".starting"):
            active, out = [job for job in self.listed() if job.active], folder.parents[1] / request.name
            if request.name in served or out.exists() or any(job.request.name == request.name for job in active):
                raise ConflictError(f"The name {request.name!r} is taken. Choose another, or delete that model first.")
            if len(active) >= MOST_ACTIVE:
                raise ConflictError(f"{MOST_ACTIVE} jobs are waiting already, which is the limit. Wait, or cancel one.")
            write_record(folder / "order.json", Order(request=request, paths=paths, out=out, device=self.device))
            command = [sys.executable, "-P", "-m", "glassgraph_server.worker", str(folder)]
            with (folder / "log").open("wb") as log, (folder / ALIVE).open("w+b") as alive:
                if sys.platform != "win32":
                    fcntl.flock(alive, fcntl.LOCK_EX)
                # As its standard input, the file and its lock pass to the worker without a gap, and end with it.
                worker = subprocess.Popen(command, stdin=alive, stdout=log, stderr=log, start_new_session=True)
            started = psutil.Process(worker.pid).create_time()
            Thread(target=worker.wait, daemon=True).start()
            self.shelf.put(
                folder, JobRecord(created=datetime.now(UTC), request=request, pid=worker.pid, started=started)
            )
        return self.job(folder.name)

    def job(self, key: str) -> Job:
        return _job(*self.shelf.get(key))

    def listed(self) -> list[Job]:
        return sorted((_job(*one) for one in self.shelf.all()), key=lambda job: job.created, reverse=True)

    def cancel(self, key: str) -> Job:
        """A job that has ended stays as it is."""
        folder, record = self.shelf.get(key)
        if _job(folder, record).active:
            # A worker on another host sees this file, and ends itself.
            with suppress(OSError):
                (folder / CANCELLED).touch()
            if worker := _worker(record):
                with suppress(psutil.Error):
                    worker.kill()
            deadline = time.monotonic() + 10
            while _is_alive(folder, record) and time.monotonic() < deadline:
                time.sleep(0.02)
        return _job(folder, record)


def _is_alive(folder: Path, record: JobRecord) -> bool:
    if sys.platform != "win32":
        try:
            with (folder / ALIVE).open("rb") as alive:
                fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return False
        except BlockingIOError:
            return True
        except OSError:
            pass
    return _worker(record) is not None


def _worker(record: JobRecord) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(record.pid)
        # The start time moves a little when the system's clock is set.
        if abs(process.create_time() - record.started) < 5 and process.status() != psutil.STATUS_ZOMBIE:
            return process if "glassgraph_server.worker" in process.cmdline() or not process.cmdline() else None
    return None


def _job(folder: Path, record: JobRecord) -> Job:
    # In this order: a worker that ends between the two has already written its last state.
    alive = _is_alive(folder, record)
    state = read_record(folder / STATE, JobState) or JobState()
    if state.active and not alive:
        state = _ended(folder, record, state)
    return Job(id=folder.name, created=record.created, request=record.request, **dict(state))


def _ended(folder: Path, record: JobRecord, last: JobState) -> JobState:
    """The state of a worker that could not say goodbye. Its half-written model goes."""
    if last.stage == SAVING and not (folder / STAGING).exists() and (folder.parents[1] / record.request.name).exists():
        state = last.model_copy(update={"status": "done"})
    elif (folder / CANCELLED).exists():
        state = last.model_copy(update={"status": "cancelled"})
    else:
        problem = "The training process was stopped from outside, perhaps for lack of memory. Nothing was saved."
        with suppress(OSError):
            problem = (
                "The disk is full. Nothing was saved." if shutil.disk_usage(folder).free < _FULL_BYTES else problem
            )
        state = last.model_copy(update={"status": "failed", "problem": problem})
    shutil.rmtree(folder / STAGING, ignore_errors=True)
    with suppress(OSError):
        write_record(folder / STATE, state)
    return state
