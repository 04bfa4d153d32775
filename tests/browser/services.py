"""The product's own processes, on loopback."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from glassgraph_server import hosting
from glassgraph_server.app import create_app
from glassgraph_server.cli.serving import pages
from glassgraph_server.settings import Settings


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def in_this_process(port, **given):
    """Yields the URL of a service with its pages. That spares the seconds which a new process takes to import torch."""
    settings = Settings(**given)
    listener, url = hosting.bind("127.0.0.1", port)
    server = hosting.server(create_app(settings, pages(settings, url, settings.root_path)))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def running(command, log, **variables):
    """Yields the URL that the command prints, once it answers."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | {"PATH": path} | variables, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (printed := re.search(r"http://[\d.]+:\d+", log.read_text())):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        httpx.get(printed[0], trust_env=False, timeout=60)
        yield printed[0]
    finally:
        process.terminate()
        process.wait(30)
    assert "Traceback" not in log.read_text(), log.read_text()
