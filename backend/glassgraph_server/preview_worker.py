"""The process that reads uploads for their previews.

It takes a `PreviewOrder` on each line of its standard input, and answers with a `Preview` on a line of its standard
output. It stays between orders, since importing the library takes longer than reading most files.
"""

import os
import queue
import sys
import threading
import traceback
from pathlib import Path

from pydantic import BaseModel

from glassgraph.schema import Preview, ReadOptions
from glassgraph_server.processes import yield_to_service

IDLE_SECONDS = 900
"""A worker that has had no order for this long ends, and gives its memory back."""


class PreviewOrder(BaseModel):
    """Which files to read, and how."""

    paths: list[Path]
    options: ReadOptions


def _receive(orders: "queue.Queue[bytes]") -> None:
    """Pass on the orders. The input ends when the service does, however it ends, and then so does this process."""
    # A stream of its own: Python cannot shut down while a thread waits on `sys.stdin`.
    with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
        for line in stream:
            orders.put(line)
    os._exit(0)


def _preview(order: PreviewOrder) -> Preview:
    # Imported here, so that the service's end is noticed while torch is still loading.
    from glassgraph.data.inspection import preview

    try:
        return preview(order.paths, order.options)
    except Exception as error:
        traceback.print_exc()
        return Preview(problem=f"The files could not be read. {type(error).__name__}: {error}")


def main() -> None:
    """Answer orders until the service ends, or none has come for `IDLE_SECONDS`."""
    # Whatever a library prints goes to the log, and not between the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    orders: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_receive, args=[orders], daemon=True).start()
    while True:
        try:
            line = orders.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            return
        answer = _preview(PreviewOrder.model_validate_json(line))
        answers.write(answer.model_dump_json().encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    yield_to_service(niceness=2)
    main()
