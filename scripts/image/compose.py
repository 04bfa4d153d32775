"""Start the services of docker-compose.yml in the image, run trial.py beside them, and stop them.

`make image` runs this in a network of its own that has only loopback. So the services keep their addresses and ports,
and can download nothing.
"""

import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import psutil
import yaml  # type: ignore[import-untyped]
from dockerfile import CHECKOUT, Image, Words, build

Service = dict[str, Any]

FOLLOWED = {"command", "environment", "volumes", "read_only", "healthcheck", "depends_on", "stop_grace_period", "init"}
LEFT_TO_DOCKER = {"build", "image", "pull_policy", "restart", "ports"}


def container(image: Image, service: Service, scratch: Path) -> Words:
    """Return bubblewrap's options for a service's variables and volumes, and make the volumes that are new."""
    if unknown := service.keys() - FOLLOWED - LEFT_TO_DOCKER:
        sys.exit(f"These keys of docker-compose.yml are not known to {Path(__file__).name}: {sorted(unknown)}")
    options: list[str | Path] = ["--ro-bind", scratch / "hosts", "/etc/hosts"]
    for name, value in service["environment"].items():
        options += ["--setenv", name, re.sub(r"\$\{\w+:-(.*)\}", r"\1", value)]
    for name, target, *flags in (volume.split(":") for volume in service.get("volumes", [])):
        volume = scratch / "volumes" / name
        if not volume.exists():
            # Docker fills a new volume from the image, with the folder's owner.
            volume.mkdir(parents=True)
            fill: Words = ["--bind", volume, "/mnt", "cp", "-a", f"{target}/.", "/mnt"]
            subprocess.run(["bwrap", *image.overlay(), "--tmp-overlay", "/", *fill], check=True)
        options += ["--ro-bind" if "ro" in flags else "--bind", volume, target]
    return [*options, "--remount-ro", "/"] if service.get("read_only") else options


def seconds(duration: str) -> float:
    """Read a duration such as "25s"."""
    return float(duration.removesuffix("s"))


@contextmanager
def running(name: str, service: Service, image: Image, scratch: Path) -> Iterator[None]:
    """Start a service, wait until it is healthy, and stop it as Docker would. Show its log if anything fails."""
    options, log = container(image, service, scratch), scratch / f"{name}.log"
    with log.open("w") as output:
        sandbox = subprocess.Popen(image.sandboxed(service["command"], options), stdout=output, stderr=output)
    try:
        check = image.sandboxed(service["healthcheck"]["test"][1:], options)
        deadline = time.monotonic() + seconds(service["healthcheck"]["start_period"])
        while subprocess.run(check, capture_output=True, timeout=seconds(service["healthcheck"]["timeout"])).returncode:
            if sandbox.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{name} did not become healthy.")
            time.sleep(3)
        init = psutil.Process(sandbox.pid).children()[0]
        program = init.children()[0]
        print(f"{name} is healthy, as user {program.uids().real}.", flush=True)
        yield
        program.terminate()
        sandbox.wait(seconds(service.get("stop_grace_period", "10s")))
        if "Traceback" in log.read_text():
            sys.exit(f"{name} logged an error.")
        print(f"{name} stopped on SIGTERM.")
    except BaseException:
        print(f"The end of the log of {name}:\n{log.read_text()[-4000:]}", file=sys.stderr)
        raise
    finally:
        sandbox.kill()


def main() -> None:
    """Run the trial as `docker compose exec api` would."""
    image = build(quiet=True)
    services: dict[str, Service] = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / "hosts").write_text(f"127.0.0.1 localhost {' '.join(services)}\n")
        for name in TopologicalSorter(
            {name: one.get("depends_on", ()) for name, one in services.items()}
        ).static_order():
            stack.enter_context(running(name, services[name], image, scratch))
        # The trial borrows this environment's writer of Excel files, which the image has no use for.
        options: Words = [
            "--ro-bind",
            sysconfig.get_path("purelib"),
            "/mnt",
            *container(image, services["api"], scratch),
        ]
        with Path(__file__).with_name("trial.py").open() as trial:
            if subprocess.run(image.sandboxed(["python", "-u", "-", "/mnt"], options), stdin=trial).returncode:
                sys.exit("The trial failed.")


if __name__ == "__main__":
    main()
