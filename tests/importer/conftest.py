import textwrap

import pytest


@pytest.fixture
def repository(tmp_path):
    """`repository({path: text})` adds files to a checkout, and gives its folder."""

    def write(files, name="course"):
        for path, text in files.items():
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return tmp_path / name

    return write
