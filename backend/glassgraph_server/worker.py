"""The process behind one training job. Its argument is the job's folder."""

import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path
from typing import NoReturn, final

from filelock import FileLock

import glassgraph
from glassgraph.errors import GlassgraphError, InputError
from glassgraph.schema import JobState
from glassgraph.storage.folders import publish
from glassgraph_server.job_folder import SERVICE_KILLED, TERMINATED, JobFolder, JobOrder
from glassgraph_server.processes import leave_a_core, lower_priority
from glassgraph_server.workspace import write_record

_POLL_SECONDS = 0.25
_WATCH_SECONDS = 0.05
_READING = "Reading the data"


@final
class TrainingWorker:
    """Waits for its turn, trains, and keeps the job's `state.json` up to date."""

    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._order = JobOrder.model_validate_json(folder.order_file.read_bytes())
        self._started: float | None = None
        self._state = JobState()
        self._last_written = 0.0
        self._writing = threading.RLock()

    def run(self) -> None:
        """Carry out the job's order. Whatever goes wrong ends up in the job's state."""
        signal.signal(signal.SIGTERM, lambda *_: self._end(TERMINATED))
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            self._wait_for_earlier_jobs(self._order)
            with FileLock(self._folder.path.parent / ".turn"):
                self._train(self._order)
            self._folder.discard_unfinished()
            self._update(status="done")
        except Exception as error:
            traceback.print_exc()
            self._folder.discard_unfinished()
            self._update(status="failed", problem=_describe(error))

    def _wait_for_earlier_jobs(self, order: JobOrder) -> None:
        """A job waits here, before it has loaded torch, so a long queue takes little memory."""
        for job_id in order.after:
            earlier = JobFolder(self._folder.path.with_name(job_id))
            while earlier.worker_is_alive():
                time.sleep(_POLL_SECONDS)

    def _train(self, order: JobOrder) -> None:
        request = order.request
        self._folder.temporary.mkdir()
        tempfile.tempdir = str(self._folder.temporary)
        self._started = time.monotonic()
        self._report_progress(_READING, 0, 0)
        graph = glassgraph.load_graph(order.paths, **request.options.model_dump(exclude_defaults=True))
        self._report_progress("Preparing", 0, 0)
        model = glassgraph.train(
            graph,
            request.method,
            seed=request.seed,
            device=order.device,
            progress=self._report_progress,
            **request.settings,
        )
        self._update(
            stage="Saving",
            done=0,
            total=0,
            scores=model.info.scores,
            title=model.info.title,
            fingerprint=model.info.fingerprint,
        )
        # Saved aside and then renamed, the model appears whole or not at all.
        model.save(self._folder.staged_model)
        publish(self._folder.staged_model, order.out)
        # The model is served by now, so nothing that happens to the comparison can lose it.
        self._update(stage="Comparing with plain models")
        try:
            self._update(scoreboard=model.scoreboard())
        except Exception:
            traceback.print_exc()

    def _report_progress(self, stage: str, done: int, total: int) -> None:
        is_due = time.monotonic() - self._last_written > _POLL_SECONDS
        if is_due or stage != self._state.stage:
            self._update(status="running", stage=stage, done=done, total=total)

    def _update(self, **changes: object) -> None:
        with self._writing:
            self._state = self._state.model_copy(update=changes)
            self._last_written = time.monotonic()
            write_record(self._folder.state_file, self._state)

    def _watch(self) -> None:
        """End the process once the job is cancelled or deleted, passes a limit, or its service has been killed."""
        problem = None
        try:
            while self._folder.path.exists() and not self._folder.cancel_file.exists():
                self._enforce_limits()
                time.sleep(_WATCH_SECONDS)
        except GlassgraphError as error:
            problem = str(error)
        finally:
            self._end(problem)

    def _enforce_limits(self) -> None:
        if self._service_was_killed():
            raise GlassgraphError(SERVICE_KILLED)
        if self._started is None:
            return
        if self._state.stage == _READING:
            self._order.limits.enforce(os.getpid(), self._started)
        if time.monotonic() - self._started > 3600 * self._order.most_hours:
            raise InputError(
                f"The job ran for over {self._order.most_hours:g} hours, which is the limit. Nothing was saved. "
                "Train with smaller settings, use the command line, or raise GLASSGRAPH_MAX_JOB_HOURS."
            )

    def _service_was_killed(self) -> bool:
        owner = self._folder.owner()
        if owner is None or owner.find() is not None:
            return False
        # The service may have released the job, and stopped in good order, since the file was read.
        return self._folder.owner() == owner

    def _end(self, problem: str | None) -> NoReturn:
        # The lock is never released, so that the training thread cannot write over this last state.
        self._writing.acquire()
        try:
            # Once it is trained, only the folders can tell whether the model arrived. The service looks at them.
            if problem and self._state.active and self._state.scores is None:
                self._folder.discard_unfinished()
                self._update(status="failed", problem=problem)
        finally:
            os._exit(1)


def _describe(error: Exception) -> str:
    if isinstance(error, GlassgraphError):
        return str(error)
    return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    leave_a_core()
    lower_priority()
    TrainingWorker(JobFolder(Path(sys.argv[1]))).run()
