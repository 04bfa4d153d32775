"""Previews of uploads. They are read in worker processes, so that no file can stall the service or fill its memory."""

import asyncio
import subprocess
import time
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import IO, cast, final

import psutil
from cachetools import TTLCache

from glassgraph.schema import Preview
from glassgraph_server import preview_worker
from glassgraph_server.preview_worker import PreviewOrder
from glassgraph_server.processes import module_command

_MOST_WORKERS = 2
_POLL_SECONDS = 0.02
_CACHED_CHARACTERS = 16 * 2**20
_CACHED_SECONDS = 3600
# A worker that has grown past this is not kept, since a process seldom gives memory back.
_MOST_IDLE_BYTES = 2**30


@dataclass(frozen=True)
class PreviewLimits:
    """The memory and the time that the reading of one upload may take."""

    megabytes: int
    seconds: float


class _StoppedError(Exception):
    """A worker gave no answer. The message says why, for the user."""


@final
class _WorkerProcess:
    """The service's handle on one `preview_worker`."""

    def __init__(self) -> None:
        command = module_command(preview_worker.__name__)
        # In a session of its own, it is not sent the Ctrl-C that is meant for the service.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._orders = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._last_used = time.monotonic()

    def is_reusable(self) -> bool:
        """Say whether it runs, is small, and will not end of idleness before an order reaches it."""
        is_recent = time.monotonic() - self._last_used < 0.9 * preview_worker.IDLE_SECONDS
        return self._process.poll() is None and is_recent and self._resident_bytes() < _MOST_IDLE_BYTES

    def ask(self, order: PreviewOrder, limits: PreviewLimits) -> bytes:
        """Return the preview as JSON. If that raises, the process has been ended."""
        with futures.ThreadPoolExecutor(max_workers=1) as thread:
            answer = thread.submit(self._exchange, order)
            try:
                self._enforce(limits, answer)
            except BaseException:
                self._process.kill()
                raise
        line = answer.result()
        if not line.endswith(b"\n"):
            raise _StoppedError("The process that read these files was stopped, perhaps for lack of memory.")
        self._last_used = time.monotonic()
        return line

    def close(self) -> None:
        """End the process."""
        self._process.kill()
        self._process.communicate()

    def _exchange(self, order: PreviewOrder) -> bytes:
        try:
            self._orders.write(order.model_dump_json().encode() + b"\n")
            self._orders.flush()
            return self._answers.readline()
        except OSError:
            return b""

    def _enforce(self, limits: PreviewLimits, answer: "futures.Future[bytes]") -> None:
        # Memory is watched from here: only Linux enforces a process's own limit, and counts mere reservations too.
        deadline = time.monotonic() + limits.seconds
        while futures.wait([answer], timeout=_POLL_SECONDS).not_done:
            if self._resident_bytes() > limits.megabytes * 2**20:
                raise _StoppedError(
                    f"Reading these files takes over {limits.megabytes:,} MB of memory, which is the limit. "
                    "Upload a part of them, use the command line, or raise GLASSGRAPH_MAX_PREVIEW_MB."
                )
            if time.monotonic() > deadline:
                raise _StoppedError(
                    f"Reading these files takes over {limits.seconds:g} seconds, which is the limit. "
                    "Upload a part of them, use the command line, or raise GLASSGRAPH_MAX_PREVIEW_SECONDS."
                )

    def _resident_bytes(self) -> int:
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            # On Windows, a virtual environment's interpreter is a launcher whose child does the work.
            family = [process, *process.children()] if psutil.WINDOWS else [process]
            return sum(member.memory_info().rss for member in family)
        return 0


@final
class Previewer:
    """A few worker processes, started on demand, and the previews that they made lately.

    There are two, so that a slow file does not hold up the preview of another.
    """

    def __init__(self) -> None:
        # Threads of its own, so that previews which wait take none of those that answer other requests.
        self._threads = futures.ThreadPoolExecutor(_MOST_WORKERS, "preview")
        self._lock = Lock()
        self._idle: list[_WorkerProcess] = []
        self._recent: TTLCache[tuple[str | int, ...], bytes] = TTLCache(
            _CACHED_CHARACTERS, _CACHED_SECONDS, getsizeof=len
        )

    async def preview(self, order: PreviewOrder, limits: PreviewLimits) -> Preview:
        """Say how the files are read. If they pass a limit, the preview's `problem` says which."""
        answer = await asyncio.to_thread(self._recent_answer, order)
        if answer is None:
            try:
                answer = await asyncio.wrap_future(self._threads.submit(self._new_answer, order, limits))
            except _StoppedError as error:
                return Preview(problem=str(error))
        return await asyncio.to_thread(Preview.model_validate_json, answer)

    def _recent_answer(self, order: PreviewOrder) -> bytes | None:
        key = _cache_key(order)
        with self._lock:
            return self._recent.get(key)

    def _new_answer(self, order: PreviewOrder, limits: PreviewLimits) -> bytes:
        # The same order may have been answered while this one waited.
        if answer := self._recent_answer(order):
            return answer
        key = _cache_key(order)
        answer = self._ask_a_worker(order, limits)
        # An answer that is larger than the whole cache is refused by it.
        with self._lock, suppress(ValueError):
            self._recent[key] = answer
        return answer

    def _ask_a_worker(self, order: PreviewOrder, limits: PreviewLimits) -> bytes:
        worker = self._take_worker()
        try:
            answer = worker.ask(order, limits)
        except BaseException:
            worker.close()
            raise
        if worker.is_reusable():
            with self._lock:
                self._idle.append(worker)
        else:
            worker.close()
        return answer

    def _take_worker(self) -> _WorkerProcess:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.is_reusable():
                    return worker
                worker.close()
        return _WorkerProcess()


@cache
def process_previewer() -> Previewer:
    """Return this process's Previewer. Its workers end with the process, so all apps in one process share them."""
    return Previewer()


def _cache_key(order: PreviewOrder) -> tuple[str | int, ...]:
    """A file that was removed and added again has its old path, and is told from the old one by its time."""
    try:
        times = [path.stat().st_mtime_ns for path in order.paths]
    except OSError:
        times = []
    return (order.model_dump_json(), *times)
