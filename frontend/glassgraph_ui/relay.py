"""The browser's way to the API, whose own host it may not be able to reach: for downloads, files and commands."""

from urllib.parse import quote

import flask

from glassgraph_ui.client import Api, ApiError, met_outage

_CHUNK_BYTES = 2**20
_FORWARDED_HEADERS = ("content-type", "content-length", "sec-fetch-site")
_RETURNED_HEADERS = ("content-type", "content-disposition", "content-security-policy")


def register(server: flask.Flask, api: Api) -> None:
    """Add `/relay/<path>`, which stands for `/api/v1/<path>`, and the routes that say whether the pages are up."""

    @server.route("/relay/<path:path>", methods=["GET", "POST", "PUT", "DELETE"])
    def relay(path: str) -> flask.Response:
        request = flask.request
        if ".." in path.split("/"):
            flask.abort(404)
        headers = {name: request.headers[name] for name in _FORWARDED_HEADERS if name in request.headers}
        chunks = iter(lambda: request.stream.read(_CHUNK_BYTES), b"") if request.content_length else None
        target = f"{quote(path)}?{request.query_string.decode('latin-1')}"
        try:
            response = api.request(request.method, target, content=chunks, headers=headers)
        except ApiError as error:
            # A download must fail. To a script, an error status would only fill the browser's console.
            is_script = request.headers.get("accept") == "application/json"
            return flask.make_response({"error": str(error)}, 200 if is_script else 502 if error.unreachable else 400)
        returned = {name: response.headers[name] for name in _RETURNED_HEADERS if name in response.headers}
        return flask.Response(response.content, response.status_code, returned | {"Cache-Control": "no-store"})

    @server.after_request
    def mark_outage(response: flask.Response) -> flask.Response:
        """By this `assets/connection.js` knows to say that the service is down."""
        if met_outage():
            response.headers["Glassgraph-Outage"] = "1"
        return response

    @server.get("/health/<probe>")
    @server.get("/api/v1/health/<probe>")
    def check_pages(probe: str) -> flask.Response:
        # Probes need no token, so their paths must not fall through to the page.
        return flask.jsonify(status="ok")
