import pytest

import verify


@pytest.fixture(autouse=True)
def without_the_continued_run(monkeypatch):
    """It takes most of the time, and has no part in the verdict."""

    def refuse(*_):
        raise verify.InputError("it is not wanted")

    monkeypatch.setattr("verify.studies.log.study.judged_run", refuse)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "log").write_text(content)
        return tmp_path / "log"

    return save
