"""The process that opens users' files: for a preview, a snapshot or an import.

It takes pickled orders from the service on its standard input, and answers on its standard output. It stays between
orders, since importing the library takes longer than reading most files.
"""

import gc
import os
import pickle
import queue
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from glassgraph import errors
from glassgraph_server.processes import leave_a_core, lower_priority

IDLE_SECONDS = 900
"""A reader that has had no order for this long ends, and gives its memory back."""


def _receive(orders: "queue.Queue[tuple[bytes, str]]") -> None:
    """Pass on the orders. The input ends when the service does, however it ends, and then so does this process."""
    # A stream of its own: Python cannot shut down while a thread waits on `sys.stdin`.
    with open(sys.stdin.fileno(), "rb", closefd=False) as stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            orders.put(pickle.load(stream))
    os._exit(0)


def _outcome(work: Callable[[], object]) -> object:
    """Return the result, or the error in a form that can be pickled."""
    try:
        return work()
    except errors.GlassgraphError as error:
        return error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            return OSError(error.errno, error.strerror)
        traceback.print_exc()
        return errors.InputError(f"The files could not be read. {type(error).__name__}: {error}")


def main() -> None:
    """Carry out orders until the service ends, or none has come for `IDLE_SECONDS`."""
    # Whatever a library prints goes to the log, and not between the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    orders: queue.Queue[tuple[bytes, str]] = queue.Queue()
    threading.Thread(target=_receive, args=[orders], daemon=True).start()
    # Starting up takes a known time, and need not wait for a free processor.
    leave_a_core()
    import_module("glassgraph.factory")
    gc.freeze()
    lower_priority()
    while True:
        try:
            work, tempfile.tempdir = orders.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            return
        pickle.dump(_outcome(pickle.loads(work)), answers)
        answers.flush()
        # Or a model's mapped files would be held until the next order.
        gc.collect()


if __name__ == "__main__":
    main()
