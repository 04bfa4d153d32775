"""The commonest request, a node and a budget, answered without routing, argument checks or a thread.

Together those cost more than a small explanation does. All else, and every error, goes the ordinary way.
"""

import re
from typing import final
from urllib.parse import parse_qsl

from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from glassgraph.errors import InputError
from glassgraph_server.guards import route_path
from glassgraph_server.routes.route import json_response, name_provenance
from glassgraph_server.store import ModelStore

_PATH = re.compile(r"/api/v1/models/([^/]+)/explanation")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,20})?")


@final
class Shortcut:
    """Answers on the event loop, and so only where a loaded model says that it takes about a millisecond.

    Args:
        app: What answers the other requests.
        store: The models.
        route: The route that it stands in for, under which the metrics count its answers.
    """

    def __init__(self, app: ASGIApp, store: ModelStore, route: BaseRoute) -> None:
        self.app = app
        self.store = store
        self.route = route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = self._answer(scope) if scope.get("method") == "GET" else None
        if response is None:
            await self.app(scope, receive, send)
            return
        scope["route"] = self.route
        await response(scope, receive, send)

    def _answer(self, scope: Scope) -> Response | None:
        path = _PATH.fullmatch(route_path(scope))
        if path is None:
            return None
        query = dict(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))
        node = query.pop("node", "")
        budget = query.pop("budget", None)
        if query or (budget is not None and not _PLAIN_NUMBER.fullmatch(budget)):
            return None
        served = self.store.loaded(path[1])
        if served is None or not served.is_quick(node):
            return None
        try:
            explanation = served.explain(node, None if budget is None else float(budget))
        except InputError:
            return None
        response = json_response(explanation)
        name_provenance(response, served)
        return response
