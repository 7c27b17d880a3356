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


def test_spare_copies_and_editors_files_stay_here_like_their_originals(repo, origin):
    agent = Agent(repo)
    agent.prompt("go")
    for path in (
        *("CLAUDE.local.md~", "CLAUDE.local.md.bak", ".CLAUDE.local.md.swp", "d/.id_rsa.swp", ".npmrc.swo"),
        *("..env.un~", ".secrets.yml.kate-swp", "server.key.tmp.123.456", "secrets.yml___jb_tmp___"),
    ):
        repo.write(path, "PRIVATE WORDS\n")
    repo.write(".notes.md.swp", "ordinary\n")
    agent.stop()
    repo.snap("push", "--yes")
    sent = everything_in(origin)
    assert "ordinary" in sent and "PRIVATE WORDS" not in sent


def test_an_editors_copy_of_an_ignored_file_stays(repo, origin):
    copies = "d/.Notes.md.swp d/Notes.md~ d/#Notes.md# d/Notes.md.bak"
    repo.sh(f"echo Notes.md >>.git/info/exclude; echo PRIVATE | tee d/Notes.md {copies}; echo ordinary >a~")
    repo.sh("git init -q sub; cd sub; echo Notes.md >.gitignore; echo PRIVATE >Notes.md~; echo inside >file")
    repo.sh("git snap pre; git snap backup d/Notes.md~; rm d/.Notes.md.swp")
    assert "d/.Notes.md.swp" in repo.snap("push", "--recurse-submodules", "--yes").out
    sent = everything_in(origin)
    assert "ordinary" in sent and "inside" in sent and "PRIVATE" not in sent
