"""What an agent keeps for one person stays here, even if no rule ignores it."""

import pytest

from tests.share.sharing import everything_in
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("then", ["true", "git add CLAUDE.local.md .claude"])
def test_they_stay_here(repo, origin, then):
    repo.sh("git init -q lib; git -C lib commit -q --allow-empty -m start; echo 'inner work' >lib/work")
    for path in ("CLAUDE.local.md", ".claude/settings.local.json", "lib/.aider.chat.history.md"):
        repo.write(path, "PRIVATE WORDS\n")
    agent = Agent(repo)
    agent.prompt("go")
    agent.shell(f"echo ordinary >CLAUDE.md; git snap backup CLAUDE.local.md; {then}")
    agent.stop()
    assert "CLAUDE.local.md" in repo.snap("push", "--recurse-submodules", "--yes").out
    sent = everything_in(origin)
    assert "ordinary" in sent and "inner work" in sent and "PRIVATE WORDS" not in sent
