import pytest

from glassgraph import load_graph


@pytest.fixture
def read(tmp_path):
    """Writes its arguments as files, and reads them. Text is saved as UTF-8."""

    def reader(nodes=None, edges=None, files=None, **options):
        files = files or {name: text for name, text in (("nodes.csv", nodes), ("edges.csv", edges)) if text is not None}
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_graph([tmp_path / name for name in files], **options)

    return reader
