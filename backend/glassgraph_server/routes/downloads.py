"""Answers that are meant to be saved as a file."""

import re
from typing import Literal
from urllib.parse import quote

_NOT_IN_FILE_NAMES = re.compile(r"[^\w .-]+")
_MOST_STEM_CHARACTERS = 100


def file_name_header(stem: str, suffix: str, disposition: Literal["attachment", "inline"]) -> dict[str, str]:
    """Return the header that names a download. The stem may be any user's text."""
    safe_stem = _NOT_IN_FILE_NAMES.sub("_", stem)[:_MOST_STEM_CHARACTERS]
    return {"Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(safe_stem, safe='')}.{suffix}"}
