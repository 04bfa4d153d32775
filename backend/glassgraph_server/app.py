"""The REST service."""

from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from glassgraph_server import problems
from glassgraph_server.decisions import DecisionLog
from glassgraph_server.guards import Guards, route_path
from glassgraph_server.jobs import JobQueue
from glassgraph_server.observing import Metrics, Observing
from glassgraph_server.routes import archives, files, health, jobs, life, models, questions, uploads
from glassgraph_server.settings import Settings
from glassgraph_server.store import GivenModels, ModelStore
from glassgraph_server.strays import clear_strays
from glassgraph_server.traffic import QUICK_AT_ONCE, READERS_AT_ONCE, SLOW_AT_ONCE, Lane, Traffic
from glassgraph_server.uploads import UploadStore

# Routes are tried in order, so those that are asked most come first.
_RESOURCES = (health, questions, models, files, life, archives, uploads, jobs)
_DESCRIPTION = """Why a graph model said what it said.

Start with `GET /api/v1/models`, then ask a model for a node's `explanation`.
Node ids are strings and may hold any character, so they go in the query or the body.
Errors are `application/problem+json`, and their `detail` names the cause and the remedy.
If the service has a token, send it as `Authorization: Bearer TOKEN`.
"""


def create_app(
    settings: Settings | None = None,
    pages: ASGIApp | None = None,
    models: GivenModels | None = None,
) -> FastAPI:
    """Build the API, and check its checkpoints.

    Args:
        settings: Left out, they are read from the environment.
        pages: What answers every path that is not the API's.
        models: Models to serve from memory, under their own names or under a mapping's keys.
            No checkpoint is then served, unless `settings.checkpoints` names a folder.

    Example:
        >>> model = glassgraph.train("karate", "mapselect-l")
        >>> uvicorn.run(create_app(models=[model]))
    """
    settings = (settings or Settings()).secured()
    app = FastAPIOffline(
        title="glassgraph",
        version=version("glassgraph"),
        description=_DESCRIPTION,
        lifespan=jobs.hand_over_jobs,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    store = ModelStore.of(settings, models)
    store.summaries()

    app.state.settings = settings
    app.state.store = store
    app.state.uploads = UploadStore(store.home)
    app.state.queue = JobQueue(store.home, str(store.device), settings.reading_limits, settings.max_job_hours)
    app.state.decisions = DecisionLog.of(settings)
    app.state.slow_lane = Lane(SLOW_AT_ONCE, most_requests=max(settings.max_requests // 2, 1))
    app.state.quick_threads = CapacityLimiter(QUICK_AT_ONCE)
    app.state.reading_lane = Lane(READERS_AT_ONCE, most_requests=max(settings.max_requests // 4, 1))
    app.state.metrics = Metrics()
    clear_strays(store, app.state.uploads, app.state.queue)

    # The last one added is the first to see a request.
    app.add_middleware(Traffic, most_requests=settings.max_requests, shares_answers=settings.decision_log is None)
    app.add_middleware(Guards, settings=settings)
    app.add_middleware(Observing, metrics=app.state.metrics)
    problems.handle_errors(app)

    # Routers that are included would each be searched twice for every request. The documentation's routes come last.
    routers = [*(resource.router for resource in _RESOURCES), health.at_the_root]
    app.router.routes[:0] = [route for router in routers for route in router.routes]
    app.router.default = _fallback(pages, not_found=app.router.default)
    return app


def _fallback(pages: ASGIApp | None, not_found: ASGIApp) -> ASGIApp:
    """What answers where no route does. A mount would also take a wrong path or method under /api."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        path = route_path(scope)
        if pages and scope["type"] == "http" and not f"{path}/".startswith("/api/"):
            await pages(scope, receive, send)
        elif path == "/":
            await RedirectResponse("docs")(scope, receive, send)
        else:
            await not_found(scope, receive, send)

    return answer
