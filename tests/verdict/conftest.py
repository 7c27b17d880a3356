import pytest

from tests.steps.agent import Agent
from tests.verdict.suite import SUITE, TESTS


@pytest.fixture
def agent(repo):
    """In its first turn, in which test_hard has failed."""
    repo.write("test_x.py", SUITE)
    repo.commit("tests")
    made = Agent(repo)
    made.prompt()
    made.shell(TESTS)
    return made
