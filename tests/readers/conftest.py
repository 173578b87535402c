import pytest

from asymptotics.data.readers.points import read_points


@pytest.fixture
def read(tmp_path):
    """Read a text, in which " / " ends a line, or bytes, from a file of this name."""

    def read_content(content, name="data.csv", **options):
        if isinstance(content, str):
            content = (content.replace(" / ", "\n") + "\n").encode()
        (tmp_path / name).write_bytes(content)
        return read_points(tmp_path / name, **options)

    return read_content


@pytest.fixture
def values():
    """The features of some points, as lists of floats."""

    def unfolded(points):
        signs = 1 if points.labels is None else points.labels[:, None]
        return (points.integers.written_out() * signs * points.units).astype(float).tolist()

    return unfolded
