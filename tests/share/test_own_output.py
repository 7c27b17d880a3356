"""A page or a bundle that was written into the work tree does not carry prompts past a push."""

import pytest

from tests.share.sharing import everything_in, push
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("then", ["true", "git add -A", "git add -A; rm day.html work.bundle"])
def test_they_stay_here(repo, origin, then):
    agent = Agent(repo)
    agent.prompt("PRIVATE WORDS")
    agent.shell("echo '<p>ordinary' >index.html")
    agent.stop()
    repo.sh("git snap report --html >day.html; git snap push --bundle work.bundle --yes")
    assert "PRIVATE WORDS" in repo.read("day.html")
    repo.sh(then)
    push(repo)
    sent = everything_in(origin)
    assert "<p>ordinary" in sent and "PRIVATE WORDS" not in sent and "git bundle" not in sent
