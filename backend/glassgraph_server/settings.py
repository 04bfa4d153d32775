"""The service's settings. Each has a flag and a `GLASSGRAPH_*` variable, and the flag wins."""

from pathlib import Path
from typing import Any, Self

from platformdirs import user_data_path
from pydantic import Field, ValidationError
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
    with_shipped: bool = False
    """Serve the shipped models beside those in `checkpoints`."""
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    device: str = "auto"
    api: str | None = None
    """For the pages alone: where they reach the API."""
    public_api: str | None = None
    """For the pages alone: where a browser reaches the API, if that differs."""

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
