import pytest

from tests.action.jobs import Runner


@pytest.fixture
def repo(github):
    yield github.create_repository()
    github.behave()


@pytest.fixture
def runner(repo, tmp_path):
    return Runner(repo, tmp_path / "runner")
