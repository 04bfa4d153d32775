"""The REST service."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from glassgraph_server import problems
from glassgraph_server.guards import Guards, route_path
from glassgraph_server.jobs import JobQueue
from glassgraph_server.observing import Metrics, Observing
from glassgraph_server.routes import (
    changes,
    edges,
    evidence,
    explanations,
    exports,
    features,
    health,
    jobs,
    models,
    nodes,
    scores,
    uploads,
)
from glassgraph_server.settings import Settings
from glassgraph_server.store import ModelStore
from glassgraph_server.traffic import Traffic
from glassgraph_server.uploads import UploadStore

PREFIX = "/api/v1"
_DESCRIPTION = """Why a graph model said what it said.

Start with `GET /api/v1/models`, then ask a model for a node's `explanation`.
Node ids are strings and may hold any character, so they go in the query or the body.
Errors are `application/problem+json`, and their `detail` names the cause and the remedy.
If the service has a token, send it as `Authorization: Bearer TOKEN`.
"""


def create_app(settings: Settings | None = None, pages: ASGIApp | None = None) -> FastAPI:
    """The API with its checkpoints checked. `pages` answers every path that is not the API's."""
    app = FastAPIOffline(
        title="glassgraph",
        version=version("glassgraph"),
        description=_DESCRIPTION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    app.state.settings = settings = settings or Settings()
    app.state.store = store = ModelStore.of(settings)
    app.state.uploads, app.state.queue = UploadStore(store.home), JobQueue(store.home, str(store.device))
    store.summaries()
    app.state.metrics = Metrics()
    # The last one added is the first to see a request.
    app.add_middleware(Traffic, most_requests=settings.max_requests)
    app.add_middleware(Guards, settings=settings)
    app.add_middleware(Observing, metrics=app.state.metrics)
    problems.handle_errors(app)
    # Routes are tried in order, so those that must be quickest come first.
    app.include_router(health.router, prefix=PREFIX)
    for resource in (explanations, models, nodes, exports, scores, evidence, edges, features, changes, uploads, jobs):
        app.include_router(resource.router, prefix=PREFIX, responses=problems.RESPONSES)
    # Also at the root, where probes tend to look.
    app.include_router(health.router, include_in_schema=False)
    not_found = app.router.default

    # A fallback and not a mount, so that a wrong path or method under /api is still the API's error.
    async def unrouted(scope: Scope, receive: Receive, send: Send) -> None:
        if pages and scope["type"] == "http" and not f"{route_path(scope)}/".startswith("/api/"):
            await pages(scope, receive, send)
        elif route_path(scope) == "/":
            await RedirectResponse("docs")(scope, receive, send)
        else:
            await not_found(scope, receive, send)

    app.router.default = unrouted
    return app
