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


def night(repo, *commands):
    script = "".join(f"git snap pre; {command}; git snap post; " for command in commands)
    repo.snap("run", "-s", "night", "--", "sh", "-c", script)
    return repo.snaps.session("night")


def test_a_checkpoint_after_a_loop_has_only_its_own_change(repo):
    session = night(repo, "echo new >a")
    repo.write("sub/a", "by hand\n")
    session.checkpoint(message="mine")
    assert [row.files for row in session.log()] == [("sub/a",), ("a",)]


def test_a_rewind_marks_the_iterations_that_changed_only_inner_files(repo):
    session = night(repo, "echo 1 >sub/a", "echo 2 >sub/a", "echo 3 >sub/a")
    repo.snap("rewind", "night/@2", "--yes")
    assert [row.undone for row in session.log() if row.kind == "iteration"] == [True, True, False]


def test_a_run_after_an_inner_edit_is_not_the_last_turns(repo, session):
    repo.turn("S", "echo 1 >sub/a")
    repo.write("sub/a", "mended by hand\n")
    repo.snap("test", "--", "true")
    assert [row.tests for row in session.log()] == [None]


def test_a_briefs_drift_names_the_inner_file(repo, session):
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    repo.write("sub/a", "later\n")
    assert repo.snaps.brief().drift.files == ("sub/a",)


def test_keep_drops_a_step_that_also_changed_inner_files(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo dropped >a; echo dropped >sub/a")
    agent.shell("echo kept >b")
    agent.stop()
    repo.snap("keep", "--branch", "k", "--drop", "@1.1", "--yes")
    assert repo.git("diff", "--name-only", "HEAD", "k") == "b"
