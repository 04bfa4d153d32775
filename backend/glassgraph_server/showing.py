"""Serving models from a script or a notebook, in the background."""

import socket
import time
from html import escape
from threading import Thread
from typing import Self, final

import uvicorn

from glassgraph.errors import GlassgraphError, InputError
from glassgraph.model import Model
from glassgraph_server import hosting
from glassgraph_server.app import create_app
from glassgraph_server.cli.serving import pages
from glassgraph_server.settings import Settings

_LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.01
_FRAME_HEIGHT = 760


@final
class Shown(str):
    """The address of models that are being served, such as `"http://127.0.0.1:50123"`.

    It is that text, and also stops the service. In a notebook it displays the pages. As a context manager, it stops
    the service at the end of the block.
    """

    _server: uvicorn.Server
    _thread: Thread

    def __new__(cls, url: str, server: uvicorn.Server, thread: Thread) -> Self:
        shown = super().__new__(cls, url)
        shown._server = server
        shown._thread = thread
        return shown

    @property
    def url(self) -> str:
        """The address as a plain string."""
        return str(self)

    def stop(self) -> None:
        """Finish the requests in progress, and free the port. Stopping twice does no harm."""
        self._server.should_exit = True
        self._thread.join()

    def wait(self) -> None:
        """Keep a script alive until Ctrl+C, or until another thread calls `stop`."""
        try:
            # A join without a timeout cannot be interrupted on Windows.
            while self._thread.is_alive():
                self._thread.join(timeout=1)
        except KeyboardInterrupt:
            self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _repr_html_(self) -> str:
        url = escape(self)
        if not self._thread.is_alive():
            return f"<p>glassgraph at {url} has stopped.</p>"
        return (
            f'<p><a href="{url}" target="_blank" rel="noopener">Open glassgraph in a tab of its own</a></p>'
            f'<iframe src="{url}" title="glassgraph" width="100%" height="{_FRAME_HEIGHT}" style="border: 0"></iframe>'
        )


def show(model: Model, *more: Model, port: int = 0) -> Shown:
    """Serve the pages and the REST API for some models, on this machine alone, and return at once.

    The service runs in a thread, and ends with the program. It stores nothing.

    Args:
        model: Any Model: wrapped, trained or loaded.
        more: Others to serve beside it, which Compare can set side by side. Each needs a name of its own.
        port: By default, any free one.

    Returns:
        The address, which can also `stop()` the service or `wait()` for it.

    Example:
        >>> shown = glassgraph_server.show(glassgraph.wrap(my_gnn, data))
        >>> print(shown)
        http://127.0.0.1:50123
        >>> shown.stop()
    """
    models = _by_name([model, *more])
    settings = Settings.with_flags(port=port).model_copy(update=_fixed_settings())
    listener, url = hosting.bind(_LOOPBACK, port)
    try:
        server = hosting.server(create_app(settings, pages(settings, url, settings.root_path), models))
    except BaseException:
        listener.close()
        raise
    thread = Thread(target=_serve, args=(server, listener), name="glassgraph", daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise GlassgraphError("The service did not start. Its log says why.")
        time.sleep(_POLL_SECONDS)
    return Shown(url, server, thread)


def _fixed_settings() -> dict[str, object]:
    """The environment may describe a deployment. Its folders, address and prefix do not apply here."""
    return {
        "host": _LOOPBACK,
        "checkpoints": None,
        "root_path": "",
        "device": "cpu",
        "read_only": True,
        "allow_frames": True,
    }


def _by_name(models: list[Model]) -> dict[str, Model]:
    named: dict[str, Model] = {}
    for model in models:
        if not isinstance(model, Model):
            raise InputError(f"Give a glassgraph Model, not a {type(model).__name__}. glassgraph.wrap makes one.")
        if model.name in named:
            raise InputError(f"Two models are named {model.name!r}. Give one of them another name when you wrap it.")
        named[model.name] = model
    return named


def _serve(server: uvicorn.Server, listener: socket.socket) -> None:
    with listener:
        server.run([listener])
