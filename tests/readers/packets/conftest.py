import pytest

import vedette


@pytest.fixture
def read(tmp_path_factory):
    """Reads captures given as bytes, and returns some columns of one kind of event, or of the files."""

    def run(kind, columns, *captures):
        folder = tmp_path_factory.mktemp("captures")
        for number, capture in enumerate(captures):
            (folder / f"{number}.cap").write_bytes(capture)
        return vedette.read(folder, kind).select(columns.split()).rows()

    return run
