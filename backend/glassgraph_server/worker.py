"""The process behind one training job. Its argument is the job's folder."""

import os
import shutil
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import final

from filelock import FileLock

import glassgraph
from glassgraph.errors import ConflictError, GlassgraphError
from glassgraph.schema import JobState
from glassgraph_server.jobs import CANCELLED, SAVING, STAGING, STATE, Order
from glassgraph_server.workspace import write_record

_REPORT_SECONDS = 0.25


@final
class _Worker:
    def __init__(self, folder: Path) -> None:
        self.folder, self.state, self.written = folder, JobState(), 0.0

    def _obey_cancelling(self) -> None:
        while not (self.folder / CANCELLED).exists() and self.folder.exists():
            time.sleep(_REPORT_SECONDS)
        os._exit(1)

    def run(self) -> None:
        threading.Thread(target=self._obey_cancelling, daemon=True).start()
        try:
            # One job trains at a time. The others wait here, before they have loaded torch.
            with FileLock(self.folder.parent / ".turn"):
                self._train(Order.model_validate_json((self.folder / "order.json").read_bytes()))
            self._update(status="done")
        # Whatever went wrong, the job must say so.
        except Exception as error:
            traceback.print_exc()
            shutil.rmtree(self.folder / STAGING, ignore_errors=True)
            known = isinstance(error, GlassgraphError)
            self._update(status="failed", problem=str(error) if known else f"{type(error).__name__}: {error}")

    def _train(self, order: Order) -> None:
        request = order.request
        self._report("Reading the data", 0, 0)
        graph = glassgraph.load_graph(order.paths, **request.options.model_dump())
        model = glassgraph.train(
            graph, request.method, seed=request.seed, device=order.device, progress=self._report, **request.settings
        )
        self._update(stage=SAVING, done=0, total=0, scores=model.info.scores)
        # Saved aside and then renamed, the model appears whole or not at all.
        model.save(self.folder / STAGING)
        if order.out.exists():
            raise ConflictError(f"The name {request.name!r} was taken during training. Train again under another.")
        (self.folder / STAGING).rename(order.out)

    def _report(self, stage: str, done: int, total: int) -> None:
        if stage != self.state.stage or time.monotonic() - self.written > _REPORT_SECONDS:
            self._update(status="running", stage=stage, done=done, total=total)

    def _update(self, **changes: object) -> None:
        self.state, self.written = self.state.model_copy(update=changes), time.monotonic()
        write_record(self.folder / STATE, self.state)


if __name__ == "__main__":
    # The service's answers come first, and keep a core.
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) - 1, 1)))
    if hasattr(os, "nice"):
        os.nice(10)
    _Worker(Path(sys.argv[1])).run()
