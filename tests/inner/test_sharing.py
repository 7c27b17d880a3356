"""Inner content leaves only when it is asked for."""

import pytest

from tests.steps.agent import Agent
from tests.support import Repo, refusal

EDIT = r"echo outer >a; echo inner-edit >>sub/a; rm sub/b; printf 'inner-new\r\n' >sub/new; echo x >nest/a"
TOKEN = "ghp_" + "q7Rk2LmZ9xTb4VnW8cYd3HsJ6fPa1GeU5oNi"


@pytest.fixture
def other(repo, session):
    """A clone with the submodule and without the nested repositories, while S has work in both."""
    repo.sh(f"git push -q; echo '* text=auto' >sub/.gitattributes; {EDIT}")
    made = repo.clone("other")
    made.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init")
    return made


def on_the_remote(repo):
    return Repo(repo.path.parent / "origin.git").run("git", "cat-file", "--batch", "--batch-all-objects").out


@pytest.mark.slow
def test_a_push_leaves_it_out_and_says_so(repo, session, other):
    repo.turn("S", "echo inner-turn >sub/private-name")
    assert "without the work inside nest/, sub/" in repo.snap("push", "--yes").out
    assert "private-name" not in on_the_remote(repo)
    repo.snap("push", "--recurse-submodules", "--dry-run")
    repo.git("push", "-q", "-f", "origin", "refs/snapshots/*:refs/snapshots/*")
    assert "inner-" not in on_the_remote(repo)


@pytest.mark.slow
def test_asked_for_it_is_sent_after_all_and_resume_applies_it(repo, session, other):
    session.post()
    repo.snap("push", "--yes")
    other.snap("fetch")
    assert "sub/new" in repo.snap("push", "--recurse-submodules", "--dry-run").out
    repo.snap("push", "--recurse-submodules", "--yes")
    other.snap("fetch")
    files, index = other.files(), (other.path / ".git/modules/sub/index").read_bytes()
    plan = other.snaps.session("S").plan_resume()
    assert [item.path for item in plan.not_covered] == ["nest/"]
    other.snaps.apply(plan)
    assert other.files() == {
        p: f for p, f in repo.files().items() if not p.startswith(("nest/", "sub/deep/"))
    }
    assert (other.path / ".git/modules/sub/index").read_bytes() == index
    other.snap("undo", "--yes")
    assert other.files() == files
    for clone in (repo, other):
        clone.assert_healthy()
        clone.snap("fsck")
    assert "without the work inside" in other.snap("push", "S", "--bundle", "../on.bundle", "--yes").out


@pytest.mark.slow
def test_it_passes_the_gate(repo, session, other):
    repo.write("sub/config.py", f"token = '{TOKEN}'\n")
    assert session.plan_push().findings == ()
    assert [found.path for found in session.plan_push(recurse_submodules=True).findings] == ["sub/config.py"]
    repo.snap("push", "--recurse-submodules", "--yes", code=None)
    assert TOKEN not in on_the_remote(repo)


@pytest.mark.slow
def test_resume_asks_for_the_inner_commit_that_the_work_builds_on(repo, session, other):
    repo.sh("git -C sub commit -qm unpushed b")
    assert "commits inside sub/ are not sent" in repo.snap("push", "--recurse-submodules", "--yes").out
    other.snap("fetch")
    assert "git -C sub fetch" in refusal("head-differs", other.snaps.session("S").plan_resume).hint


@pytest.mark.slow
def test_elsewhere_an_inner_edit_after_the_tests_still_makes_them_stale(repo, session, other):
    repo.snap("test", "--", "true")
    repo.snap("push", "--yes")
    other.snap("fetch")
    assert other.snaps.session("S").report().test_evidence.current
    repo.write("sub/deep/a", "broken\n")
    repo.snap("push", "--yes")
    other.snap("fetch")
    assert other.snaps.session("S").report().test_evidence.changed_since == ("sub/",)


@pytest.mark.slow
def test_an_edit_tools_backup_of_an_inner_file_stays_too(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("rm -rf nest/.git")
    for path in ("nest/own", "sub/own"):
        agent.write(path, "edited\n")
    agent.stop()
    repo.snap("push", "--yes")
    assert "only in" not in on_the_remote(repo)


@pytest.mark.slow
def test_the_report_of_a_fetched_session_names_the_inner_files_that_were_sent(repo, session, other):
    repo.sh("echo x >nest/private-name; git -C nest add private-name; git -C nest commit -qm inside")
    session.post()
    repo.snap("push", "--recurse-submodules", "--yes")
    other.snap("fetch")
    report = other.snaps.session("S").report()
    files = tuple(file for file in report.files if file.path != "nest")  # its gitlink stands for the commit
    assert files == tuple(file for file in session.report().files if file.path != "nest/private-name")
    assert "sub/new" in report.files_added and report.skipped_changed == ("nest/",)
    assert "sub/new" in other.snap("report", "S", "--html").out
    assert "private-name" not in on_the_remote(repo)


@pytest.mark.slow
def test_a_rewind_lists_a_changed_submodule_whose_files_the_snapshot_lacks(repo, session, other):
    repo.snap("push", "--yes")
    other.snap("fetch")
    other.write("sub/a", "edited here\n")
    plan = other.snaps.session("S").plan_rewind("pre", other_worktree=True)
    assert "sub/" in [item.path for item in plan.not_covered]
