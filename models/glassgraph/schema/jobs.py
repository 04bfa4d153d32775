"""Uploads, and the jobs that train on them."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from glassgraph.schema.options import ReadOptions
from glassgraph.schema.scoreboard import Scoreboard
from glassgraph.schema.scores import Performance
from glassgraph.schema.vocabulary import Result, Task

MODEL_NAME_PATTERN = r"^\w([\w .-]{0,78}\w)?$"
MODEL_NAME_RULE = "A name has up to 80 letters and digits, with spaces, dots or hyphens inside."


class MethodInfo(Result):
    """A method that a job can train."""

    name: str
    title: str
    """The method's name in prose."""
    question: str
    """What a model of this kind answers."""
    tasks: list[Task]
    baseline: bool = False
    """Whether it is there for comparison."""
    chooses: bool = False
    """Whether it trains the other methods that fit, and keeps the best."""
    needs_edges: bool = False
    """Whether it explains by edges, and so has nothing to say of data without any."""
    settings: list[str] = Field(default_factory=list)
    """The names of the settings that a job may give it."""


class Methods(Result):
    """Everything that can be trained."""

    methods: list[MethodInfo]


class Upload(Result):
    """Files that a user has stored with the service."""

    id: str
    created: datetime
    files: list[str]
    """Their names, in the order in which they came."""
    bytes: int
    file_ids: list[int] = Field(default_factory=list)
    """The id of each of `files`, by which it can be removed."""
    options: ReadOptions = Field(default_factory=ReadOptions)
    """The corrections that are kept with the upload."""

    @model_validator(mode="after")
    def _number_the_files(self) -> Self:
        # A record without ids never had a file removed, so its files are numbered by their position.
        if not self.file_ids:
            self.file_ids = list(range(len(self.files)))
        return self


class Uploads(Result):
    """The service's uploads."""

    uploads: list[Upload]
    """The newest first."""
    most_bytes: int
    """The limit on one upload."""
    read_only: bool = False
    """Whether the service refuses to store anything."""


class JobRequest(Result):
    """What to train, on which upload."""

    model_config = ConfigDict(extra="forbid")

    upload: str
    method: str
    """A name from `/methods`."""
    name: str = Field(pattern=MODEL_NAME_PATTERN)
    """For the model: letters, digits, and inside them spaces, dots and hyphens."""
    seed: int = Field(0, ge=0, lt=2**32)
    options: ReadOptions = Field(default_factory=ReadOptions)
    """How to read the files. An option that is left out is taken from the upload's own."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The method's settings, as `--set` gives them."""


class JobState(Result):
    """How far a job has come."""

    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    stage: str = "Waiting"
    done: int = 0
    total: int = 0
    """The steps of this stage, or 0 if they are not counted."""
    problem: str | None = None
    """Why the job failed."""
    scores: Performance | None = None
    """The trained model's scores on the test part."""
    scoreboard: Scoreboard | None = None
    """The trained model beside plain ones, on the same split."""
    title: str | None = None
    """The trained model's method, in prose."""
    fingerprint: str | None = None
    """The trained model's fingerprint."""

    @property
    def active(self) -> bool:
        """Whether the job waits or runs."""
        return self.status in ("queued", "running")


class Job(JobState):
    """A request to train, and its state."""

    id: str
    created: datetime
    request: JobRequest
    ahead: int | None = None
    """While the job is active, how many others come before it in the queue."""
    served: bool = False
    """Whether the model that this job made is served now. Its name may since have gone to another model."""


class Jobs(Result):
    """The service's jobs."""

    jobs: list[Job]
    """The newest first."""
