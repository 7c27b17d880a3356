import pytest

from tests.share.sharing import origin_of


@pytest.fixture
def origin(repo):
    return origin_of(repo)


@pytest.fixture
def other(repo):
    """A second clone of the same origin."""
    return repo.clone("other", "--no-local")
