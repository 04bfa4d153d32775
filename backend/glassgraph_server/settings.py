"""The service's settings. Each has a `GLASSGRAPH_*` variable. Where there is a flag too, the flag wins."""

import ipaddress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from glassgraph.errors import InputError, described


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GLASSGRAPH_", env_ignore_empty=True, use_attribute_docstrings=True)

    checkpoints: Path | None = None
    """A folder of checkpoints, or one checkpoint. Left out: the shipped models, and those under `home`."""
    home: Path = Field(default_factory=lambda: user_data_path("glassgraph"))
    """Where uploads and the models trained on them are kept, unless `checkpoints` is given."""
    results: Path | None = None
    """A sweep's folder or its results.csv, to show on the Compare page in place of the shipped results."""
    max_upload_mb: int = Field(default=1024, ge=1)
    max_body_mb: int = Field(default=32, ge=1)
    """For any request that is no upload."""
    max_requests: int = Field(default=256, ge=1)
    """In progress at once, in each worker."""
    cache_mb: int = Field(default=4096, ge=1)
    """For loaded models, in each worker."""
    token: SecretStr | None = None
    """It has no flag, since a command line can be read by others."""
    allowed_hosts: str = ""
    """Names that the service is reached by, with commas between. `localhost` and addresses are always allowed."""
    read_only: bool | None = None
    """Left out: if it listens beyond loopback without a token."""
    root_path: str = Field(default="", pattern=r"^[\w/.~-]*$")
    """The prefix that a proxy serves it under."""
    workers: int = Field(default=1, ge=1, le=64)
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    with_shipped: bool = False
    """Serve the shipped models beside those in `checkpoints`."""
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    device: str = "auto"
    api: str | None = None
    """For the pages alone: where they reach the API."""
    public_api: str | None = None
    """For the pages alone: where a browser reaches the API, if that differs."""

    @field_validator("root_path")
    @classmethod
    def _with_one_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @cached_property
    def allowed_names(self) -> frozenset[str]:
        return frozenset(name.strip().lower() for name in self.allowed_hosts.split(",") if name.strip())

    @property
    def host_names(self) -> frozenset[str]:
        return self.allowed_names | {"localhost", "127.0.0.1", self.host.lower()}

    @cached_property
    def is_read_only(self) -> bool:
        if self.read_only is not None or self.token:
            return bool(self.read_only)
        try:
            return not ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host != "localhost"

    @property
    def max_upload_bytes(self) -> int:
        return self.max_upload_mb * 2**20

    @classmethod
    def with_flags(cls, **flags: Any) -> Self:
        """Flags that are None were not given."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"A flag or GLASSGRAPH_ variable is wrong: {described(error.errors())}") from None
