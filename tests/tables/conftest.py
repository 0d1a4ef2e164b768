import pytest

import agglo
from agglo.tables import text


@pytest.fixture(params=["small", "bulk"])
def read(request, tmp_path, monkeypatch):
    """Reads text or bytes as a file, by the path for small files and by that for large ones."""
    if request.param == "bulk":
        monkeypatch.setattr(text, "BULK_BYTES", 0)

    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return agglo.read_table(path, **options)

    return read
