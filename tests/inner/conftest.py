import pytest

from tests.inner.nesting import add_inner


@pytest.fixture
def repo(repo):
    """With the submodule `sub`, the repository `nest`, and `sub/deep` inside the first."""
    return add_inner(repo)
