"""What the morning's review says of work inside a submodule."""

import pytest

from tests.steps.agent import Agent
from tests.support import BRIEF

pytestmark = pytest.mark.slow


def test_an_iterations_row_counts_inner_files(repo):
    repo.snap("run", "--", "sh", "-c", "git snap pre; echo new >sub/a; git snap post")
    (row,) = repo.snap("report", "--json").json["iterations"]
    assert (row["fileCount"], row["label"]) == (1, "sub/a")


def test_only_the_inner_files_that_changed_are_handed_on(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.write("sub/a", "first\n")
    agent.stop()
    assert "1 file changed: sub/a\n" in repo.snap("brief", "--since").out
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    agent.prompt()
    agent.write("nest/b", "second\n")
    agent.stop()
    assert "1 file changed: nest/b\n" in repo.snap("brief", "--since").out


def test_the_page_counts_only_what_changed_since_its_brief(repo, session):
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    repo.write("sub/a", "later\n")
    assert "1 file" in repo.snap("report", "--html").out.partition('id="brief"')[2][:600]


@pytest.mark.parametrize("staging", ["true", "git -C sub add a"])
def test_a_brief_tells_of_uncommitted_inner_work(repo, staging):
    repo.sh(f"rm -rf nest sub/deep; echo new >sub/a; {staging}")
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    assert "Uncommitted: 1 in submodules or nested repositories." in repo.snaps.brief().markdown


def test_keep_asks_to_commit_only_the_inner_work_that_is_kept(repo, session):
    repo.turn("S", "echo one >sub/a")
    assert "commit those there" in repo.snap("keep", "--branch", "k", "--yes", code=1).err
    repo.turn("S", "echo two >a")
    kept = repo.snap("keep", "--branch", "k", "--drop", "@1", "--yes")
    assert "commit those there" not in kept.out + kept.err
