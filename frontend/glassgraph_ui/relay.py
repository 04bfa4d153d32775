"""Downloads and uploads go through the pages' own host, since a browser may not be able to reach the API's."""

import flask

from glassgraph_ui.client import Api, ApiError, route

_DOWNLOADS = {
    *("explanation", "fidelity", "budget-path", "curve", "attention"),
    *("features", "shape-function", "shape-function.csv", "sources", "filter", "archive", "classes"),
    *(f"explanation.{suffix}" for suffix in ("csv", "graphml", "html")),
}


def relay(server: flask.Flask, api: Api) -> None:
    @server.errorhandler(ApiError)
    def failed(error: ApiError) -> flask.Response:
        return flask.Response(str(error), 502 if error.unreachable else 400, mimetype="text/plain")

    @server.get("/health/<probe>")
    @server.get("/api/v1/health/<probe>")
    def health(probe: str) -> flask.Response:
        """Probes need no token, so their paths must not fall through to the page."""
        return flask.jsonify(status="ok")

    @server.get("/numbers/trade-offs")
    def download_results() -> flask.Response:
        answer = api.request("GET", "/api/v1/trade-offs", params=flask.request.args.to_dict())
        return flask.Response(answer.content, mimetype="application/json")

    @server.get("/numbers/<resource>")
    def download(resource: str) -> flask.Response:
        if resource not in _DOWNLOADS:
            flask.abort(404)
        arguments = flask.request.args.to_dict(flat=False)
        model = arguments.pop("model", [""])[0]
        arguments.pop("resource", None)
        answer = api.request("GET", route(model, resource, **arguments))
        attachment = {"Content-Disposition": answer.headers.get("content-disposition", "attachment")}
        return flask.Response(answer.content, headers=attachment, content_type=answer.headers["content-type"])

    @server.post("/upload")
    def upload() -> flask.Response:
        request = flask.request
        passed = ("content-type", "content-length", "sec-fetch-site")
        headers = {name: request.headers[name] for name in passed if name in request.headers}
        chunks = iter(lambda: request.stream.read(2**20), b"")
        answer = api.request("POST", "/api/v1/uploads", content=chunks, headers=headers)
        return flask.Response(answer.content, mimetype="application/json")
