"""The service's settings. Each has a `GLASSGRAPH_*` variable. Where there is a flag too, the flag wins."""

import ipaddress
import secrets
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from glassgraph.errors import InputError, described
from glassgraph_server.processes import ReadingLimits

MEGABYTE = 2**20


@lru_cache(1024)
def is_loopback(host: str) -> bool:
    """Say whether a host name or address reaches this machine alone."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


class Settings(BaseSettings):
    """What a service serves, to whom, and within which limits.

    Example:
        >>> Settings(checkpoints="models", device="cpu", read_only=True)
    """

    model_config = SettingsConfigDict(env_prefix="GLASSGRAPH_", env_ignore_empty=True, use_attribute_docstrings=True)

    checkpoints: Path | None = None
    """A folder of checkpoints, or one checkpoint. Left out: the shipped models, and those under `home`."""
    with_shipped: bool = False
    """Serve the shipped models beside those in `checkpoints`."""
    home: Path = Field(default_factory=lambda: user_data_path("glassgraph"))
    """Where uploads and the models trained on them are kept, unless `checkpoints` is given."""
    results: Path | None = None
    """A sweep's folder or its results.csv, to show on the Compare page in place of the shipped results."""
    device: str = "auto"

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    root_path: str = Field(default="", pattern=r"^[\w/.~-]*$")
    """The prefix that a proxy serves it under."""
    workers: int = Field(default=1, ge=1, le=64)
    api: str | None = None
    """For the pages alone: where they reach the API."""
    public_api: str | None = None
    """For the pages alone: where a browser reaches the API, if that differs."""

    token: SecretStr | None = None
    """It has no flag, since a command line can be read by others. Left out, one is made beyond loopback."""
    no_token: bool = False
    """Make no token beyond loopback, since something else keeps others from the port. A token that is set wins."""
    allowed_hosts: str = ""
    """Names that the service is reached by, with commas between. `localhost` and addresses are always allowed."""
    allowed_classes: str = ""
    """The classes of wrapped models that may be imported and run, as `module:Class` with commas between."""
    allow_frames: bool = False
    """Whether another site's page, such as a notebook, may show the pages in a frame. It still cannot read them."""
    read_only: bool | None = None
    """Left out: if it listens beyond loopback without a token."""

    max_upload_mb: int = Field(default=1024, ge=1)
    max_body_mb: int = Field(default=32, ge=1)
    """For any request that is no upload."""
    max_body_seconds: float = Field(default=20, gt=0)
    """How long a request's body may stall."""
    max_requests: int = Field(default=256, ge=1)
    """In progress at once, in each worker."""
    cache_mb: int = Field(default=4096, ge=1)
    """For loaded models, in each worker."""
    max_preview_mb: int = Field(default=6144, ge=1)
    """The memory of a process that reads users' files: for a preview, a snapshot, an import or a job."""
    max_preview_seconds: float = Field(default=300, gt=0)
    max_job_hours: float = Field(default=24, gt=0)

    log_level: Literal["debug", "info", "warning", "error"] | None = None
    decision_log: Path | None = None
    """A file that gets a line of JSON for each explanation that is given. Left out, none is kept."""
    decision_log_mb: int = Field(default=100, ge=1)
    """The size at which the decision log is rotated."""
    decision_log_files: int = Field(default=10, ge=1)
    """How many rotated files are kept."""
    decision_models_mb: int = Field(default=2048, ge=1)
    """The room for the weights and snapshots that the decision log names. Those that answered longest ago go first."""

    @field_validator("root_path")
    @classmethod
    def _with_one_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @classmethod
    def with_flags(cls, **flags: Any) -> Self:
        """Read the environment, and let the flags override it. A flag that is None was not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        try:
            return cls(**given)
        except ValidationError as error:
            raise InputError(f"A flag or GLASSGRAPH_ variable is wrong: {described(error.errors())}") from None

    def secured(self) -> Self:
        """Return these settings with a token if others could reach the service. A new token is printed."""
        if self.token or self.no_token or is_loopback(self.host):
            return self
        token = secrets.token_urlsafe(24)
        print(
            f"Others can reach {self.host}, so requests need this token: {token}\n"
            "A browser asks for it as the password. Set GLASSGRAPH_TOKEN to keep one across restarts.",
            flush=True,
        )
        return self.model_copy(update={"token": SecretStr(token)})

    @cached_property
    def allowed_names(self) -> frozenset[str]:
        """The names in `allowed_hosts`."""
        names = (name.strip().lower() for name in self.allowed_hosts.split(","))
        return frozenset(name for name in names if name)

    @property
    def host_names(self) -> frozenset[str]:
        """Every name that a request may address the service by."""
        return self.allowed_names | {"localhost", "127.0.0.1", self.host.lower()}

    @property
    def is_read_only(self) -> bool:
        """Whether requests that would store or delete something are refused."""
        if self.read_only is not None:
            return self.read_only
        return not self.token and not is_loopback(self.host)

    @property
    def reading_limits(self) -> ReadingLimits:
        return ReadingLimits(megabytes=self.max_preview_mb, seconds=self.max_preview_seconds)

    @property
    def max_upload_bytes(self) -> int:
        return self.max_upload_mb * MEGABYTE
