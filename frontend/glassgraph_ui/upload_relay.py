"""Files on their way from the browser to the API, which the browser may not be able to reach itself.

Each route streams the request's body on, and answers with the `link` to open next, or with the API's `refusal`.
"""

import flask

from glassgraph.schema import Upload
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError, route

_CHUNK_BYTES = 2**20
_FORWARDED_HEADERS = ("content-type", "content-length", "sec-fetch-site")


def add_upload_routes(server: flask.Flask, api: Api) -> None:
    """Add the routes that `assets/your_data.js` sends files to."""
    routes = flask.Blueprint("upload", __name__, url_prefix="/upload")

    @routes.errorhandler(ApiError)
    def report_refusal(error: ApiError) -> flask.Response:
        return flask.jsonify(refusal=str(error))

    @routes.post("/new")
    def start_upload() -> flask.Response:
        upload = Upload.model_validate_json(_forward(api, "POST", "/api/v1/uploads"))
        return _next_link(upload.id)

    @routes.post("/files")
    def add_files() -> flask.Response:
        upload_id = flask.request.args["upload"]
        if not upload_id.isalnum():
            flask.abort(404)
        _forward(api, "POST", f"/api/v1/uploads/{upload_id}/files")
        return _next_link(upload_id)

    @routes.post("/archive")
    def import_model() -> flask.Response:
        _forward(api, "PUT", route(flask.request.args["model"], "archive"))
        return _next_link(flask.request.args.get("upload"))

    @routes.post("/snapshot")
    def take_snapshot() -> flask.Response:
        model = flask.request.args["model"]
        _forward(api, "POST", route(model, "snapshot"))
        return flask.jsonify(link=Address(page="data", manage=model).link)

    server.register_blueprint(routes)


def _forward(api: Api, method: str, path: str) -> bytes:
    request = flask.request
    headers = {name: request.headers[name] for name in _FORWARDED_HEADERS if name in request.headers}
    chunks = iter(lambda: request.stream.read(_CHUNK_BYTES), b"")
    return api.request(method, path, content=chunks, headers=headers).content


def _next_link(upload_id: str | None) -> flask.Response:
    return flask.jsonify(link=Address(page="data", upload=upload_id or None).link)
