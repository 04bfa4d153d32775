"""Having users' files read by a `reader`, so that no file can stall the service or fill its memory."""

import pickle
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar, cast, final

from glassgraph.errors import InputError
from glassgraph.runtime.atomic import scratch
from glassgraph_server import reader
from glassgraph_server.processes import ReadingLimits, module_command, resident_bytes

T = TypeVar("T")

_POLL_SECONDS = 0.02
# A reader that has grown past this is not kept, since a process seldom gives memory back.
_MOST_IDLE_BYTES = 2**30


@final
class _ReaderProcess:
    """The service's handle on one `reader`."""

    def __init__(self) -> None:
        command = module_command(reader.__name__)
        # A group of its own is not sent the service's Ctrl-C. In a session of its own, Linux would ignore its priority.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
        self._orders = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._last_used = time.monotonic()

    def is_reusable(self) -> bool:
        """Say whether it runs, is small, and will not end of idleness before an order reaches it."""
        is_recent = time.monotonic() - self._last_used < 0.9 * reader.IDLE_SECONDS
        return self._process.poll() is None and is_recent and resident_bytes(self._process.pid) < _MOST_IDLE_BYTES

    def outcome(self, work: Callable[[], object], limits: ReadingLimits, watch: Callable[[], None]) -> Any:
        """Return the work's result or its error. If this raises, the process has been ended."""
        started = time.monotonic()
        with scratch(Path(tempfile.gettempdir())) as temporary, futures.ThreadPoolExecutor(1) as thread:
            answer = thread.submit(self._exchange, work, temporary)
            try:
                while futures.wait([answer], timeout=_POLL_SECONDS).not_done:
                    limits.enforce(self._process.pid, started)
                    watch()
                self._last_used = time.monotonic()
                return answer.result()
            except BaseException:
                self._process.kill()
                self._process.wait()
                raise

    def close(self) -> None:
        """End the process."""
        self._process.kill()
        self._process.communicate()

    def _exchange(self, work: Callable[[], object], temporary: Path) -> Any:
        try:
            # The work is pickled apart, since opening it imports modules, which the reader's main thread is to do.
            pickle.dump((pickle.dumps(work), str(temporary)), self._orders)
            self._orders.flush()
            return pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise InputError("The process that read these files was stopped, perhaps for lack of memory.") from None


# Readers end with this process, so all apps in it share them.
_idle: deque[_ReaderProcess] = deque()


def _take_reader() -> _ReaderProcess:
    with suppress(IndexError):
        while not (process := _idle.pop()).is_reusable():
            process.close()
        return process
    return _ReaderProcess()


class Reader(NamedTuple):
    """Runs work on users' files for one request.

    Attributes:
        limits: What the work may take.
        watch: Is called while it runs, and raises to stop it.
    """

    limits: ReadingLimits
    watch: Callable[[], None]

    def run(self, work: Callable[[], T]) -> T:
        """Return what `work` gives in another process, or raise its error. It and its result must pickle."""
        process = _take_reader()
        try:
            outcome = process.outcome(work, self.limits, self.watch)
        finally:
            if process.is_reusable():
                _idle.append(process)
            else:
                process.close()
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)
