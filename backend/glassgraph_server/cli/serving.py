"""The commands that listen on a port."""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from glassgraph.errors import InputError

if TYPE_CHECKING:
    from starlette.types import ASGIApp

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="0 takes any free port.", show_default="8000")]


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
) -> None:
    """Serve the API and the pages on one port."""
    from glassgraph_server.app import create_app
    from glassgraph_server.settings import Settings

    settings = Settings.with_flags(
        checkpoints=checkpoints, with_shipped=with_shipped or None, host=host, port=port, device=device, results=results
    )
    listener, url = _bind(settings.host, settings.port)
    app = create_app(settings, None if no_ui else _pages(url, public_api=""))
    for model in app.state.store.summaries():
        typer.echo(f"  {model.name}: {model.status}")
    _run(app, listener, f"glassgraph is running at {url} (device: {app.state.store.device}; API docs at /docs)")


def ui(
    api: Annotated[str | None, typer.Option(metavar="URL", help="Where the API is.")] = None,
    public_api: Annotated[
        str | None, typer.Option(metavar="URL", help="Where a browser reaches the API, if that differs.")
    ] = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="0 takes any free port.", show_default="8050")] = None,
) -> None:
    """Serve the pages alone, for an API that runs elsewhere."""
    from glassgraph_server.settings import Settings

    settings = Settings.with_flags(api=api, public_api=public_api, host=host, port=port)
    if not settings.api or not settings.api.startswith(("http://", "https://")):
        raise InputError("Say where the API is, such as --api http://127.0.0.1:8000.")
    listener, url = _bind(settings.host, settings.port if "port" in settings.model_fields_set else 8050)
    _run(_pages(settings.api, settings.public_api or settings.api), listener, f"glassgraph's pages are at {url}")


def _pages(api: str, public_api: str) -> "ASGIApp":
    from a2wsgi import WSGIMiddleware

    from glassgraph_ui.app import create_app

    # Callbacks run in the middleware's threads. On the event loop, one that called the API would deadlock it.
    return cast("ASGIApp", WSGIMiddleware(create_app(api, public_api).server, workers=32))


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


def _run(app: "ASGIApp", listener: socket.socket, greeting: str) -> None:
    import uvicorn

    typer.echo(greeting)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)).run([listener])
