"""Fetching one file over HTTP."""

import ssl
import time
from pathlib import Path

import httpx

from glassgraph.errors import DataMissingError
from glassgraph.runtime.atomic import replacing

_TIMEOUT_SECONDS = 60
_RETRY_AFTER_SECONDS = (0.5, 2, 5)


def fetch(url: str, path: Path) -> None:
    """Write what `url` holds to `path`, through the environment's proxy and with the system's certificates.

    A busy server or a broken transfer is tried again. The file appears only when it is whole.
    """
    try:
        client = httpx.Client(follow_redirects=True, timeout=_TIMEOUT_SECONDS, verify=ssl.create_default_context())
    except (ImportError, ValueError) as error:
        advice = "Unset ALL_PROXY or give it an HTTP proxy; for SOCKS 5, pip install socksio"
        raise DataMissingError(f"the proxy cannot be used: {str(error).partition('. ')[0]}. {advice}") from None
    with client:
        for pause in (*_RETRY_AFTER_SECONDS, None):
            try:
                _transfer(client, url, path)
                return
            except httpx.HTTPError as error:
                if pause is None or not _may_pass(error):
                    raise DataMissingError(str(error)) from error
                time.sleep(pause)


def _transfer(client: httpx.Client, url: str, path: Path) -> None:
    with client.stream("GET", url) as response, replacing(path) as unfinished, unfinished.open("wb") as file:
        file.writelines(response.raise_for_status().iter_bytes())


def _may_pass(error: httpx.HTTPError) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(error, httpx.ReadError | httpx.ReadTimeout | httpx.RemoteProtocolError)
