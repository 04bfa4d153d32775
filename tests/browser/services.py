"""The product's own processes, on loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx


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
