"""The queue of training jobs.

Each job is a process of its own, so the service stays responsive. All state lies in the job's folder (see
`job_folder`), so any replica over the same folder of models can follow or cancel any job.
"""

import os
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread
from typing import final

import psutil
from filelock import FileLock

from glassgraph.errors import ConflictError, InputError
from glassgraph.schema import Job, JobRequest
from glassgraph.storage.folders import require_free_name
from glassgraph_server.job_folder import WORKER_MODULE, JobFolder, JobOrder, JobRecord
from glassgraph_server.processes import ProcessIdentity, ReadingLimits, module_command
from glassgraph_server.workspace import RecordFolders, write_record

MOST_ACTIVE = 10
LARGEST_SETTING = 10_000_000
_CANCEL_WAIT_SECONDS = 10


@final
class JobQueue:
    """Jobs that train one at a time, in the order in which they came.

    A worker ends with the service that started it, unless that service stops in good order and calls `release`.

    Args:
        home: The service's folder of models, or None if it has nowhere to store anything.
        device: Where the workers train.
        limits: What reading a job's files may take.
        most_hours: How long a job may run.
    """

    def __init__(
        self, home: Path | None, device: str, limits: ReadingLimits | None = None, most_hours: float = 24
    ) -> None:
        self.device = device
        self.limits = limits or ReadingLimits()
        self.most_hours = most_hours
        self._folders = RecordFolders(home, "job", JobRecord)

    def start(self, request: JobRequest, paths: list[Path], served: Collection[str]) -> Job:
        """Put a job at the end of the queue.

        Args:
            request: What to train, and under which name.
            paths: The files of the request's upload.
            served: The names of the models that exist.

        Raises:
            ConflictError: If the name is taken, or the queue is full.
        """
        for name, value in request.settings.items():
            if _is_too_large(value):
                raise InputError(f"The setting {name!r} is over {LARGEST_SETTING:,}, which is the limit for a job.")
        with self._folders.creating() as path, FileLock(path.parent / ".starting"):
            active = self.active()
            destination = path.parents[1] / request.name
            require_free_name(destination, {*served, *(job.request.name for job in active)})
            if len(active) >= MOST_ACTIVE:
                raise ConflictError(f"{MOST_ACTIVE} jobs are waiting already, which is the limit. Wait, or cancel one.")

            folder = JobFolder(path)
            earlier = [job.id for job in active]
            order = JobOrder(
                request=request,
                paths=paths,
                out=destination,
                device=self.device,
                after=earlier,
                limits=self.limits,
                most_hours=self.most_hours,
            )
            write_record(folder.order_file, order)
            write_record(folder.owner_file, ProcessIdentity.of(os.getpid()))
            worker = _start_worker(folder)
            record = JobRecord(created=datetime.now(UTC), request=request, pid=worker.pid, started=worker.started)
            self._folders.save(path, record)
        return self.job(path.name)

    def job(self, job_id: str) -> Job:
        """Return a job as it stands now, or raise NotFoundError."""
        job = _read_job(*self._folders.get(job_id))
        if job.active:
            job.ahead = sum(other.created < job.created for other in self.active())
        return job

    def listed(self) -> list[Job]:
        """Return every job, the newest first."""
        jobs = [_read_job(path, record) for path, record in self._folders.entries()]
        jobs.sort(key=lambda job: job.created)
        active = [job for job in jobs if job.active]
        for place, job in enumerate(active):
            job.ahead = place
        return jobs[::-1]

    def active(self) -> list[Job]:
        """Return the jobs that run or wait, in the queue's order."""
        return [job for job in reversed(self.listed()) if job.active]

    def cancel(self, job_id: str) -> Job:
        """Stop a job, and wait until its worker has ended. A job that has ended already stays as it is."""
        path, record = self._folders.get(job_id)
        if _read_job(path, record).active:
            _stop_worker(JobFolder(path))
        return _read_job(path, record)

    def remove(self, job_id: str) -> None:
        """Cancel a job if it is active, and forget it."""
        self.cancel(job_id)
        self._folders.remove(job_id)

    def clear_strays(self) -> None:
        """Delete what the jobs that have ended were working on."""
        for path, _ in self._folders.tidied():
            folder = JobFolder(path)
            if not folder.worker_is_alive():
                folder.discard_unfinished()

    def release(self) -> None:
        """Let this process's workers go on after it has ended."""
        this_process = os.getpid()
        for path, _ in self._folders.entries():
            folder = JobFolder(path)
            owner = folder.owner()
            if owner is not None and owner.pid == this_process and owner.find() is not None:
                with suppress(OSError):
                    folder.owner_file.unlink()

    def adopt(self) -> None:
        """Become the owner of the workers on this machine that an earlier service has released."""
        for path, _ in self._folders.entries():
            folder = JobFolder(path)
            if folder.owner() is None and folder.local_worker() is not None:
                with suppress(OSError):
                    write_record(folder.owner_file, ProcessIdentity.of(os.getpid()))


def _is_too_large(setting: object) -> bool:
    """A number may come as text, as on a command line."""
    try:
        return float(str(setting)) > LARGEST_SETTING
    except ValueError:
        return False


def _read_job(path: Path, record: JobRecord) -> Job:
    state = JobFolder(path).state(record.request.name)
    return Job(id=path.name, created=record.created, request=record.request, **dict(state))


def _start_worker(folder: JobFolder) -> ProcessIdentity:
    command = module_command(WORKER_MODULE, str(folder.path))
    with folder.log_file.open("wb") as log, folder.open_locked_alive_file() as alive:
        # As its standard input, the file and its lock pass to the worker without a gap, and end with it.
        process = subprocess.Popen(command, stdin=alive, stdout=log, stderr=log, start_new_session=True)
    identity = ProcessIdentity.of(process.pid)
    # Without a wait, the ended process would stay in the system's table.
    Thread(target=process.wait, daemon=True).start()
    return identity


def _stop_worker(folder: JobFolder) -> None:
    # A worker on another machine sees this file, and ends itself.
    with suppress(OSError):
        folder.cancel_file.touch()
    worker = folder.local_worker()
    if worker is not None:
        with suppress(psutil.Error):
            worker.kill()
    deadline = time.monotonic() + _CANCEL_WAIT_SECONDS
    while folder.worker_is_alive() and time.monotonic() < deadline:
        time.sleep(0.02)
