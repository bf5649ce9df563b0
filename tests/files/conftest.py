import pytest

import mimext as mx


@pytest.fixture
def read(tmp_path):
    """Reads text, or bytes, as the content of a file."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return mx.read_table(path, **options)

    return read
