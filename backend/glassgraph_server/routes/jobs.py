"""Training on an upload."""

from fastapi import APIRouter

from glassgraph.methods import METHODS, find_method
from glassgraph.schema import Job, JobRequest, Jobs, MethodInfo, Methods
from glassgraph_server.routes.arguments import Queue, Store, Uploaded

router = APIRouter(tags=["your data"])


@router.get("/methods")
def list_methods() -> Methods:
    """What can be trained."""
    listed = [
        MethodInfo(name=name, title=m.title, question=m.question, tasks=list(m.tasks), baseline=m.baseline)
        for name, m in METHODS.items()
    ]
    return Methods(methods=listed)


@router.post("/jobs", status_code=202)
def start_job(queue: Queue, uploads: Uploaded, store: Store, body: JobRequest) -> Job:
    """Train in a separate process. When the job is `done`, the model is served under its name."""
    find_method(body.method).check_names(body.settings)
    return queue.start(body, uploads.paths(body.upload), store.found())


@router.get("/jobs")
def list_jobs(queue: Queue) -> Jobs:
    return Jobs(jobs=queue.listed())


@router.get("/jobs/{job}")
def follow_job(queue: Queue, job: str) -> Job:
    """Its status and progress."""
    return queue.job(job)


@router.post("/jobs/{job}/cancel")
def cancel_job(queue: Queue, job: str) -> Job:
    return queue.cancel(job)


@router.delete("/jobs/{job}", status_code=204)
def delete_job(queue: Queue, job: str) -> None:
    """Cancel the job if it is active, and forget it. A model that it made stays."""
    queue.cancel(job)
    queue.shelf.remove(job)
