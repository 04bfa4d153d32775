"""What the service's worker processes share: how one is started, recognised, limited and kept out of the way."""

import os
import sys
import time
from contextlib import suppress
from typing import Self

import psutil
from pydantic import BaseModel

from glassgraph.errors import InputError

# A process's start time moves a little when the system's clock is set.
_CLOCK_TOLERANCE_SECONDS = 5


class ProcessIdentity(BaseModel):
    """A process on this machine. Its start time tells it from a later one that was given the same `pid`."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> Self:
        """Return the identity of the process that has this id now."""
        return cls(pid=pid, started=psutil.Process(pid).create_time())

    def find(self) -> psutil.Process | None:
        """Return the process if it still runs, and can be seen from here."""
        try:
            process = psutil.Process(self.pid)
            is_same = abs(process.create_time() - self.started) < _CLOCK_TOLERANCE_SECONDS
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        except psutil.Error:
            pass
        return None


def module_command(module: str, *arguments: str) -> list[str]:
    """Return the command that runs a module in this interpreter, with the current folder kept off its path."""
    return [sys.executable, "-P", "-m", module, *arguments]


def leave_a_core() -> None:
    """Keep this process's libraries from taking every core. Call it before torch is imported."""
    cores = os.cpu_count() or 1
    os.environ.setdefault("OMP_NUM_THREADS", str(max(cores - 1, 1)))


def lower_priority() -> None:
    """Let the service run first whenever it has something to do."""
    if hasattr(os, "nice"):
        os.nice(10)


def resident_bytes(pid: int) -> int:
    """Return the memory that a process holds, or 0 if it has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        # On Windows, a virtual environment's interpreter is a launcher whose child does the work.
        family = [process, *process.children()] if psutil.WINDOWS else [process]
        return sum(member.memory_info().rss for member in family)
    return 0


class ReadingLimits(BaseModel):
    """The memory and the time that a process may take to read a user's files, whatever they are read for."""

    megabytes: int = 6144
    seconds: float = 300

    def enforce(self, pid: int, started: float) -> None:
        """Raise InputError if the process, which began reading at this `time.monotonic()`, is past a limit."""
        # Memory is watched: only Linux enforces a process's own limit, and counts mere reservations too.
        if resident_bytes(pid) > self.megabytes * 2**20:
            limit, variable = f"{self.megabytes:,} MB of memory", "GLASSGRAPH_MAX_PREVIEW_MB"
        elif time.monotonic() - started > self.seconds:
            limit, variable = f"{self.seconds:g} seconds", "GLASSGRAPH_MAX_PREVIEW_SECONDS"
        else:
            return
        raise InputError(
            f"Reading these files takes over {limit}, which is the limit. "
            f"Send a part of them, use the command line, or raise {variable}."
        )
