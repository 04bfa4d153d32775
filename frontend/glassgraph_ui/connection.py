"""The notice that the service is down. `assets/connection.js` shows it, and takes it away again."""

from contextlib import suppress

import flask
from dash import html
from dash.development.base_component import Component

from glassgraph_ui.client import Api, ApiError, met_outage


def banner() -> Component:
    """Return the notice, which the style sheet hides for as long as the service answers."""
    advice = " Nothing on this page is current. It keeps trying, and goes on by itself."
    return html.P([html.Strong("The service is not answering."), advice], id="offline", role="alert")


def register(server: flask.Flask, api: Api) -> None:
    """Mark each response that met an outage, and add the routes that say whether the service is up."""

    @server.after_request
    def mark_outage(response: flask.Response) -> flask.Response:
        if met_outage():
            response.headers["Glassgraph-Outage"] = "1"
        return response

    @server.get("/connection")
    def check_api() -> flask.Response:
        # The mark of an outage is the answer. An error status would fill the browser's console while it waits.
        with suppress(ApiError):
            api.request("GET", "/api/v1/health/live")
        return flask.Response(status=204, headers={"Cache-Control": "no-store"})

    @server.get("/health/<probe>")
    @server.get("/api/v1/health/<probe>")
    def check_pages(probe: str) -> flask.Response:
        # Probes need no token, so their paths must not fall through to the page.
        return flask.jsonify(status="ok")
