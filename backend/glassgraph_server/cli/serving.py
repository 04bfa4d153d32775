"""The commands that listen on a port."""

import json
import os
import socket
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from glassgraph.errors import InputError

if TYPE_CHECKING:
    from fastapi import FastAPI
    from starlette.types import ASGIApp

    from glassgraph_server.settings import Settings

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="0 takes any free port.", show_default="8000")]
Hosts = Annotated[str | None, typer.Option(metavar="A,B", help="Names that it is reached by, besides localhost.")]
ReadOnly = Annotated[
    bool | None,
    typer.Option("--read-only/--writable", help="Left out: read-only beyond loopback, unless GLASSGRAPH_TOKEN is set."),
]
RootPath = Annotated[str | None, typer.Option(metavar="/PREFIX", help="The path that a proxy serves it under.")]
_ORDER = "GLASSGRAPH_WORKER_ORDER"
_GRACE_SECONDS = 20


def serve(
    checkpoints: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of checkpoints.", show_default="the shipped models")
    ] = None,
    with_shipped: Annotated[bool, typer.Option("--with-shipped", help="Serve the shipped models too.")] = False,
    host: Host = None,
    port: Port = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda.", show_default="auto")] = None,
    no_ui: Annotated[bool, typer.Option("--no-ui", help="Serve the API alone.")] = False,
    results: Annotated[Path | None, typer.Option(metavar="DIR", help="A sweep to show on the Compare page.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes that answer.", show_default="1")] = None,
    allowed_hosts: Hosts = None,
    read_only: ReadOnly = None,
    root_path: RootPath = None,
) -> None:
    """Serve the API and the pages on one port."""
    from glassgraph_server.settings import Settings
    from glassgraph_server.store import ModelStore

    flags = {"checkpoints": checkpoints, "with_shipped": with_shipped or None, "device": device, "results": results}
    reach = {"allowed_hosts": allowed_hosts, "read_only": read_only, "root_path": root_path}
    settings = Settings.with_flags(host=host, port=port, workers=workers, **flags, **reach)
    listener, url = _bind(settings.host, settings.port)
    app = _service(settings, None if no_ui else url) if settings.workers == 1 else None
    store = app.state.store if app else ModelStore.of(settings)
    for model in store.summaries():
        typer.echo(f"  {model.name}: {model.status}")
    about = f"device: {store.device}; API docs at {settings.root_path}/docs" + "; read-only" * settings.is_read_only
    typer.echo(f"glassgraph is running at {url}{settings.root_path} ({about})")
    if app:
        return _run(app, listener)
    with tempfile.TemporaryDirectory() as metrics:
        order = {"settings": settings.model_dump(mode="json", exclude={"token"}), "pages": None if no_ui else url}
        os.environ |= {_ORDER: json.dumps(order), "PROMETHEUS_MULTIPROC_DIR": metrics}
        os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // settings.workers, 1)))
        return _run(f"{__name__}:worker", listener, settings.workers)


def worker() -> "FastAPI":
    """What each of several workers serves."""
    from glassgraph_server.settings import Settings

    order = json.loads(os.environ[_ORDER])
    return _service(Settings(**order["settings"]), order["pages"])


def _service(settings: "Settings", pages_reach: str | None) -> "FastAPI":
    from glassgraph_server.app import create_app
    from glassgraph_server.observing import log_as_json

    log_as_json(settings.log_level)
    return create_app(settings, _pages(settings, pages_reach, settings.root_path) if pages_reach else None)


def ui(
    api: Annotated[str | None, typer.Option(metavar="URL", help="Where the API is.")] = None,
    public_api: Annotated[
        str | None, typer.Option(metavar="URL", help="Where a browser reaches the API, if that differs.")
    ] = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="0 takes any free port.", show_default="8050")] = None,
    allowed_hosts: Hosts = None,
    read_only: ReadOnly = None,
    root_path: RootPath = None,
) -> None:
    """Serve the pages alone, for an API that runs elsewhere."""
    from glassgraph_server.guards import Guards
    from glassgraph_server.settings import Settings

    reach = {"allowed_hosts": allowed_hosts, "read_only": read_only, "root_path": root_path}
    settings = Settings.with_flags(api=api, public_api=public_api, host=host, port=port, **reach)
    if not settings.api or not settings.api.startswith(("http://", "https://")):
        raise InputError("Say where the API is, such as --api http://127.0.0.1:8000.")
    listener, url = _bind(settings.host, settings.port if "port" in settings.model_fields_set else 8050)
    typer.echo(f"glassgraph's pages are at {url}{settings.root_path}")
    _run(Guards(_pages(settings, settings.api, settings.public_api or settings.api), settings=settings), listener)


def _pages(settings: "Settings", api: str, public_api: str) -> "ASGIApp":
    from a2wsgi import WSGIMiddleware

    from glassgraph_ui.app import create_app

    token = settings.token.get_secret_value() if settings.token else None
    pages = create_app(api, public_api, settings.root_path, token, settings.is_read_only)
    # Callbacks run in the middleware's threads. On the event loop, one that called the API would deadlock it.
    return cast("ASGIApp", WSGIMiddleware(pages.server, workers=32))


def _bind(host: str, port: int) -> tuple[socket.socket, str]:
    """Before the models load, so that a taken port is reported at once. Returns a URL that reaches the socket."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(2048)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error}. Choose another --host or --port.") from None
    bound, port = listener.getsockname()[:2]
    bound = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    return listener, f"http://[{bound}]:{port}" if ":" in bound else f"http://{bound}:{port}"


def _run(app: "ASGIApp | str", listener: socket.socket, workers: int = 1) -> None:
    """On SIGTERM it takes no new connection, and finishes the requests that it has."""
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    config = uvicorn.Config(
        app,
        factory=workers > 1,
        workers=workers,
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=120,
    )
    if workers > 1:
        Multiprocess(config, sockets=[listener]).run()
    else:
        uvicorn.Server(config).run([listener])
