"""Training on an upload."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from glassgraph.errors import GlassgraphError
from glassgraph.methods import TRAINABLE, auto, find_method
from glassgraph.schema import Job, JobRequest, Jobs, MethodInfo, Methods
from glassgraph_server.jobs import JobQueue
from glassgraph_server.routes.dependencies import Queue, Store, Uploaded
from glassgraph_server.routes.route import api_router
from glassgraph_server.store import ModelStore


@asynccontextmanager
async def hand_over_jobs(app: FastAPI) -> AsyncIterator[None]:
    """Carry jobs across an orderly restart. A service that is killed releases none, and its workers end with it."""
    queue: JobQueue = app.state.queue
    queue.adopt()
    yield
    queue.release()


router = api_router(topic="your data")


@router.get("/methods")
def list_methods() -> Methods:
    """List what can be trained."""
    methods = [
        MethodInfo(
            name=name,
            title=method.title,
            question=method.question,
            tasks=list(method.tasks),
            baseline=method.baseline,
            needs_edges="edges" in method.capabilities,
            settings=list(method.setting_names),
        )
        for name, method in TRAINABLE.items()
    ]
    return Methods(methods=[*methods, _automatic([method for method in methods if not method.baseline])])


def _automatic(candidates: list[MethodInfo]) -> MethodInfo:
    return MethodInfo(
        name=auto.AUTO,
        title="Automatic",
        question="Tries those that fit, and keeps the best.",
        tasks=list(dict.fromkeys(task for method in candidates for task in method.tasks)),
        chooses=True,
        settings=list(dict.fromkeys(setting for method in candidates for setting in method.settings)),
    )


@router.post("/jobs", status_code=202)
def start_job(queue: Queue, uploads: Uploaded, store: Store, body: JobRequest) -> Job:
    """Train in a separate process. When the job is `done`, the model is served under its name."""
    if body.method == auto.AUTO:
        auto.check_settings(body.settings)
    else:
        find_method(body.method).check_names(body.settings)
    request = body.model_copy(update={"options": uploads.reading_options(body.upload, body.options)})
    return queue.start(request, uploads.paths(body.upload), [*store.found(), *store.in_memory])


@router.get("/jobs")
def list_jobs(queue: Queue, store: Store) -> Jobs:
    """List the jobs, the newest first."""
    return Jobs(jobs=[_with_served(job, store) for job in queue.listed()])


@router.get("/jobs/{job}")
def follow_job(queue: Queue, store: Store, job: str) -> Job:
    """Give a job's status and progress, and its scores once it is done."""
    return _with_served(queue.job(job), store)


@router.post("/jobs/{job}/cancel")
def cancel_job(queue: Queue, store: Store, job: str) -> Job:
    """Stop a job. One that has ended stays as it is."""
    return _with_served(queue.cancel(job), store)


@router.post("/jobs/{job}/restart", status_code=202)
def restart_job(queue: Queue, uploads: Uploaded, store: Store, job: str) -> Job:
    """Start a new job with the request of one that failed or was cancelled."""
    return start_job(queue, uploads, store, queue.job(job).request)


@router.delete("/jobs/{job}", status_code=204)
def delete_job(queue: Queue, job: str) -> None:
    """Cancel the job if it is active, and forget it. A model that it made stays."""
    queue.remove(job)


def _with_served(job: Job, store: ModelStore) -> Job:
    """Say whether the model of the job's name is still the one that the job made."""
    if job.status != "done":
        return job
    try:
        model = store.info(job.request.name)
    except GlassgraphError:
        return job
    # A job of the first release did not record its model's fingerprint.
    return job.model_copy(update={"served": job.fingerprint in (None, model.fingerprint)})
