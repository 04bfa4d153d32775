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
    from glassgraph_server.store import ModelStore

Checkpoints = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder of checkpoints.", show_default="the shipped models"),
]
Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="0 takes any free port.", show_default="8000")]
Hosts = Annotated[str | None, typer.Option(metavar="A,B", help="Names that it is reached by, besides localhost.")]
ReadOnly = Annotated[
    bool | None,
    typer.Option("--read-only/--writable", help="Left out: read-only beyond loopback without a token."),
]
RootPath = Annotated[str | None, typer.Option(metavar="/PREFIX", help="The path that a proxy serves it under.")]
DecisionLog = Annotated[Path | None, typer.Option(metavar="FILE", help="Record each explanation that is given.")]
PublicApi = Annotated[str | None, typer.Option(metavar="URL", help="Where a browser reaches the API, if that differs.")]

_PAGES_PORT = 8050
_PAGES_THREADS = 32
# The variable by which the settings reach the worker processes.
_WORKER_ORDER = "GLASSGRAPH_WORKER_ORDER"


def serve(
    checkpoints: Checkpoints = None,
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
    decision_log: DecisionLog = None,
) -> None:
    """Serve the API and the pages on one port."""
    from glassgraph_server import hosting
    from glassgraph_server.settings import Settings
    from glassgraph_server.store import ModelStore

    settings = Settings.with_flags(
        checkpoints=checkpoints,
        with_shipped=with_shipped or None,
        host=host,
        port=port,
        device=device,
        results=results,
        workers=workers,
        allowed_hosts=allowed_hosts,
        read_only=read_only,
        root_path=root_path,
        decision_log=decision_log,
    ).secured()
    listener, url = hosting.bind(settings.host, settings.port)
    api_for_pages = None if no_ui else url
    if settings.workers > 1:
        _announce(ModelStore.of(settings), settings, url)
        _serve_with_workers(settings, listener, api_for_pages)
        return
    app = _service(settings, api_for_pages)
    _announce(app.state.store, settings, url)
    hosting.server(app).run([listener])


def ui(
    api: Annotated[str | None, typer.Option(metavar="URL", help="Where the API is.")] = None,
    public_api: PublicApi = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="0 takes any free port.", show_default=str(_PAGES_PORT))] = None,
    allowed_hosts: Hosts = None,
    read_only: ReadOnly = None,
    root_path: RootPath = None,
) -> None:
    """Serve the pages alone, for an API that runs elsewhere."""
    from glassgraph_server import hosting
    from glassgraph_server.guards import Guards
    from glassgraph_server.settings import Settings

    settings = Settings.with_flags(
        api=api,
        public_api=public_api,
        host=host,
        port=port,
        allowed_hosts=allowed_hosts,
        read_only=read_only,
        root_path=root_path,
    ).secured()
    if not settings.api or not settings.api.startswith(("http://", "https://")):
        raise InputError("Say where the API is, such as --api http://127.0.0.1:8000.")
    port = settings.port if "port" in settings.model_fields_set else _PAGES_PORT
    listener, url = hosting.bind(settings.host, port)
    typer.echo(f"glassgraph's pages are at {url}{settings.root_path}")
    app = pages(settings, settings.api, settings.public_api or settings.api)
    hosting.server(Guards(app, settings=settings)).run([listener])


def pages(settings: "Settings", api: str, public_api: str) -> "ASGIApp":
    """Return the pages as an app.

    Args:
        settings: They give the prefix, the token and the right to write.
        api: Where the pages' own process reaches the API.
        public_api: Where a browser reaches it.
    """
    from a2wsgi import WSGIMiddleware

    from glassgraph_ui.app import create_app

    token = settings.token.get_secret_value() if settings.token else None
    dash_app = create_app(api, public_api, settings.root_path, token, settings.is_read_only)
    # Callbacks run in the middleware's threads. On the event loop, one that called the API would deadlock it.
    return cast("ASGIApp", WSGIMiddleware(dash_app.server, workers=_PAGES_THREADS))


def worker() -> "FastAPI":
    """Return the app of one of several worker processes."""
    from glassgraph_server.settings import Settings

    order = json.loads(os.environ[_WORKER_ORDER])
    return _service(Settings(**order["settings"]), order["api_for_pages"])


def _service(settings: "Settings", api_for_pages: str | None) -> "FastAPI":
    """Return the API, with the pages if they are told where to reach it."""
    from glassgraph_server import hosting
    from glassgraph_server.app import create_app
    from glassgraph_server.logs import log_as_json

    hosting.reuse_freed_memory()
    log_as_json(settings.log_level)
    own_pages = pages(settings, api_for_pages, settings.root_path) if api_for_pages else None
    app = create_app(settings, own_pages)
    hosting.favour_quick_requests()
    return app


def _serve_with_workers(settings: "Settings", listener: socket.socket, api_for_pages: str | None) -> None:
    from glassgraph_server import hosting

    # Each worker reads the token from its own variable.
    if settings.token:
        os.environ["GLASSGRAPH_TOKEN"] = settings.token.get_secret_value()
    order = {"settings": settings.model_dump(mode="json", exclude={"token"}), "api_for_pages": api_for_pages}
    os.environ[_WORKER_ORDER] = json.dumps(order)
    cores_each = max((os.cpu_count() or 1) // settings.workers, 1)
    os.environ.setdefault("OMP_NUM_THREADS", str(cores_each))
    with tempfile.TemporaryDirectory() as metrics_folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
        hosting.run_workers(f"{__name__}:worker", listener, settings.workers)


def _announce(store: "ModelStore", settings: "Settings", url: str) -> None:
    for model in store.summaries():
        typer.echo(f"  {model.name}: {model.status}")
    remarks = [f"device: {store.device}", f"API docs at {settings.root_path}/docs"]
    if settings.is_read_only:
        remarks.append("read-only")
    typer.echo(f"glassgraph is running at {url}{settings.root_path} ({'; '.join(remarks)})")
