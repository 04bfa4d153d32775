"""Downloads go through the pages' own host, since a browser may not be able to reach the API's."""

import flask

from glassgraph_ui.client import Api, ApiError, route

_DOWNLOADS = {
    "archive",
    "attention",
    "budget-path",
    "classes",
    "curve",
    "explanation",
    "explanation.csv",
    "explanation.graphml",
    "explanation.html",
    "features",
    "fidelity",
    "filter",
    "mask",
    "rows",
    "rows.csv",
    "scoreboard",
    "shape-function",
    "shape-function.csv",
    "sources",
}


def register(server: flask.Flask, api: Api) -> None:
    """Add the routes under `/numbers`, and answer an `ApiError` in any route with its message."""

    @server.errorhandler(ApiError)
    def report_failure(error: ApiError) -> flask.Response:
        status = 502 if error.unreachable else 400
        return flask.Response(str(error), status, mimetype="text/plain")

    @server.get("/numbers/trade-offs")
    def download_trade_offs() -> flask.Response:
        response = api.request("GET", "/api/v1/trade-offs", params=flask.request.args.to_dict())
        return flask.Response(response.content, mimetype="application/json")

    @server.get("/numbers/<resource>")
    def download(resource: str) -> flask.Response:
        if resource not in _DOWNLOADS:
            flask.abort(404)
        arguments = flask.request.args.to_dict(flat=False)
        model = arguments.pop("model", [""])[0]
        arguments.pop("resource", None)
        response = api.request("GET", route(model, resource, **arguments))
        headers = {"Content-Disposition": response.headers.get("content-disposition", "attachment")}
        return flask.Response(response.content, headers=headers, content_type=response.headers["content-type"])
