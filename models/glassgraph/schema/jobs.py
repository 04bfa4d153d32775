"""Uploads, and the jobs that train on them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field

from glassgraph.schema.reading import ReadOptions
from glassgraph.schema.scores import Performance
from glassgraph.schema.vocabulary import Result, Task


class MethodInfo(Result):
    name: str
    title: str
    question: str
    tasks: list[Task]
    baseline: bool = False
    """Whether it is there for comparison."""


class Methods(Result):
    methods: list[MethodInfo]


class Upload(Result):
    id: str
    created: datetime
    files: list[str]
    bytes: int


class Uploads(Result):
    uploads: list[Upload]
    """The newest first."""
    most_bytes: int
    """The limit on one upload."""
    read_only: bool = False
    """Whether the service refuses to store anything."""


class JobRequest(Result):
    model_config = ConfigDict(extra="forbid")

    upload: str
    method: str
    name: str = Field(pattern=r"^\w([\w .-]{0,78}\w)?$")
    """For the model: letters, digits, and inside them spaces, dots and hyphens."""
    seed: int = Field(0, ge=0, lt=2**32)
    options: ReadOptions = Field(default_factory=ReadOptions)
    settings: dict[str, Any] = Field(default_factory=dict)
    """Of the method, as `--set` gives them."""


class JobState(Result):
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    stage: str = "Waiting"
    done: int = 0
    total: int = 0
    """Steps of this stage; 0 if they are not counted."""
    problem: str | None = None
    scores: Performance | None = None

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")


class Job(JobState):
    id: str
    created: datetime
    request: JobRequest


class Jobs(Result):
    jobs: list[Job]
    """The newest first."""
