"""Putting an app on a port."""

import ctypes
import gc
import platform
import socket
import sys
import threading
import time

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from glassgraph.errors import InputError
from glassgraph_server.settings import MEGABYTE

_BACKLOG = 2048
_GRACE_SECONDS = 20
_WORKER_START_SECONDS = 120
_SWITCH_SECONDS = 0.0002
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_SECONDS_BETWEEN_TRIMS = 5
_LOOPBACK_OF_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# The options of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def bind(host: str, port: int) -> tuple[socket.socket, str]:
    """Start listening. Done before the models load, it reports a taken port at once.

    Args:
        port: 0 takes any free port.

    Returns:
        The socket, and a URL that reaches it.
    """
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(_BACKLOG)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error}. Choose another --host or --port.") from None
    bound_host, bound_port = listener.getsockname()[:2]
    reachable = _LOOPBACK_OF_ANY.get(bound_host, bound_host)
    if ":" in reachable:
        reachable = f"[{reachable}]"
    return listener, f"http://{reachable}:{bound_port}"


def server(app: ASGIApp) -> uvicorn.Server:
    """Return a server to `run([listener])`. On SIGTERM it takes no new connection, and finishes what it has."""
    return uvicorn.Server(_config(app, workers=1))


def run_workers(factory: str, listener: socket.socket, workers: int) -> None:
    """Serve with several processes, until they are stopped.

    Args:
        factory: The import path, as `module:function`, of what makes each process's app.
    """
    Multiprocess(_config(factory, workers), sockets=[listener]).run()


def favour_quick_requests() -> None:
    """Tune the interpreter of a process that does nothing but serve. Call it before any model is loaded."""
    # A quick request gives up the GIL at each tensor operation. Beside a slow one it would wait 5 ms to get it back.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A full collection stops every thread, and most of its time would go to the libraries' own objects.
    gc.collect()
    gc.freeze()
    # An answer is made of many small objects that are freed when it is sent, and a collection would find none.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def reuse_freed_memory() -> None:
    """Keep a process that answers on many threads from growing.

    glibc gives each thread a heap of its own, and each heap stays as large as the largest request that it has seen.
    With one heap, all threads use the same memory again, and a large array goes back to the system when it is freed.
    The gaps that a burst leaves inside that heap go back only on request, which is made every few seconds.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 4 * MEGABYTE)
    libc.mallopt(_M_TRIM_THRESHOLD, 32 * MEGABYTE)

    def keep_trimming() -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_TRIMS)
            libc.malloc_trim(0)

    threading.Thread(target=keep_trimming, daemon=True).start()


def _config(app: ASGIApp | str, workers: int) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=isinstance(app, str),
        workers=workers,
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=_WORKER_START_SECONDS,
    )
