import pytest

from tests.steps.agent import Agent


@pytest.fixture
def agent(repo):
    """In its first turn, with `a` committed as twenty numbered lines."""
    repo.sh("seq 20 >a; git commit -qam lines; git push -q")
    made = Agent(repo)
    made.prompt()
    return made
