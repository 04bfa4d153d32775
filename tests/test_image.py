"""How `make image` reads the Dockerfile. Nothing is built here."""

import pytest

from scripts.image import dockerfile
from scripts.image.dockerfile import Image, follow


@pytest.mark.parametrize(
    "line", ["ADD a b", "ENTRYPOINT sh", "RUN --mount=type=cache,target=/x true", "COPY --chown=1 a b", "ENV A b"]
)
def test_a_line_that_is_not_known_is_refused(line):
    with pytest.raises(SystemExit, match="not known"):
        follow(Image(()), line, {})


def test_copy_leaves_out_what_dockerignore_names(tmp_path, monkeypatch):
    for name in ("code/kept.py", "code/deep/.lock", "code/deep/dist", "dist/wheel"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".dockerignore").write_text("# Only at the top:\ndist\n**/.lock\n")
    monkeypatch.setattr(dockerfile, "CHECKOUT", tmp_path)
    monkeypatch.setattr(dockerfile, "LAYERS", tmp_path / "layers")
    copied = []
    monkeypatch.setattr(Image, "after", lambda image, command, options, reads: copied.extend(reads) or image)
    follow(Image(()), "COPY code code", {})
    assert sorted(path.name for path in copied) == ["dist", "kept.py"]
    with pytest.raises(SystemExit, match="hides"):
        follow(Image(()), "COPY dist/wheel ./", {})
