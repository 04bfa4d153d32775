"""What the service's worker processes share: how one is started, recognised, and kept out of the service's way."""

import os
import sys
from typing import Self

import psutil
from pydantic import BaseModel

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


def yield_to_service(niceness: int) -> None:
    """Lower this process's priority, and leave a core to the service. Call it before torch is imported."""
    cores = os.cpu_count() or 1
    os.environ.setdefault("OMP_NUM_THREADS", str(max(cores - 1, 1)))
    if hasattr(os, "nice"):
        os.nice(niceness)
