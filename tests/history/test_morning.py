"""Reviewing a night in which the loop, or its user, also worked with git."""

import shlex
import sys

import pytest

from tests.history.test_night import night
from tests.steps.agent import Agent
from tests.support import Repo

pytestmark = pytest.mark.slow


def kept(repo, *options, code=0):
    result = repo.snap("keep", "--branch", "kept", "--yes", *options, code=code)
    return result.out + result.err


@pytest.mark.parametrize(
    ("before", "output"), [(":", "| tee night.log"), ("echo old >night.log", ">>night.log")]
)
def test_a_log_that_the_loop_commits_is_no_part_of_its_work(repo, before, output):
    repo.sh(before), repo.commit("Before")
    work = "echo x >f$n; git snap test -- echo ok; git add -A; git commit -m f$n"
    loop = f"for n in 1 2; do git snap pre; {work}; git snap post; done"
    repo.sh(f"git snap run -s night -- sh -c '{loop}' {output}")
    assert "the log of a run" in repo.sh("git snap report --check")
    assert [(r.files, r.verdict.state) for r in repo.snaps.session().log()] == [
        (("f2",), "passed"),
        (("f1",), "passed"),
    ]
    kept(repo)
    assert repo.git("diff", "--name-only", "main~2", "kept") == "f1\nf2"
    log = repo.read("night.log")
    repo.sh("git snap undo @1 --yes; test ! -e f1; git snap rewind pre --yes; test ! -e f2")
    assert repo.read("night.log") == log and repo.snaps.fsck().problems == ()
    repo.sh("git snap pre later; echo mine >night.log")
    assert [file["path"] for file in repo.snap("report", "--json").json["files"]] == ["night.log"]


def test_a_log_that_the_agent_commits_is_in_no_step(repo):
    agent = "from tests.history.test_morning import commit_all; commit_all()"
    python = shlex.join(
        ["env", f"PYTHONPATH={__file__.rpartition('/tests/')[0]}", sys.executable, "-c", agent]
    )
    repo.sh(f"git snap run -s night -- {python} >night.log")
    (row,) = repo.snaps.session("night").log(steps=True)
    assert [step.files for step in row.steps] == [("one",), ("two",)]


def commit_all():
    agent = Agent(Repo(Repo(".").path.resolve()))
    agent.prompt()
    for name in ("one", "two"):
        print(name, flush=True)
        agent.shell(f"touch {name}; git add -A; git commit -m {name}")
    agent.stop()


@pytest.mark.parametrize("pull", ["merge -q --no-edit", "rebase -q"])
@pytest.mark.parametrize("commit_first", [True, False])
def test_the_undo_of_an_iteration_keeps_what_it_pulled(repo, pull, commit_first):
    repo.sh("seq 30 >a; git commit -qam lines; git switch -qc theirs; sed -i s/^20$/theirs/ a")
    repo.sh("echo theirs >new; git add .; git commit -qm theirs; git switch -q main")
    steps = ["sed -i s/^2$/own/ a; echo own >b; git commit -qam own", f"git {pull} theirs"]
    night(repo, "; ".join(steps if commit_first else steps[::-1]), "echo later >d/c; git commit -qam later")
    assert repo.snaps.session().plan_undo("@1", all_owners=True).deleted == ("new",)
    assert "came with others' commits" in repo.snap("undo", "@1", "--yes").out
    assert repo.git("diff", "--name-only", "theirs") == "d/c"
    assert "back" not in repo.snap("log").out


def test_the_undo_of_an_iteration_takes_its_own_side_branch(repo):
    night(repo, "git switch -qc side; echo 1 >b; git commit -qam b; git switch -q -; git merge --squash side")
    plan = repo.snaps.session().plan_undo("@1")
    assert (plan.written, plan.kept) == (("b",), ())


def test_an_undone_change_that_git_put_back_is_said_to_be_back(repo):
    night(repo, "echo 1 >a; git commit -qam one", "echo 2 >b; git commit -qam two")
    assert "(undone)" in repo.sh("git snap undo @1 --yes; git snap log")
    assert "(undone, but back in the files)" in repo.sh("git checkout -q .; git snap log")
    assert "@1 is left out as undone, though its change to a is back" in kept(repo)


def test_an_undone_change_that_a_rewind_put_back_is_said_to_be_back(repo):
    night(repo, "echo 1 >a", "echo 2 >b")
    repo.sh("git snap undo @1 --yes; git snap rewind @2 --yes")
    assert [row.back_in_files for row in repo.snaps.session("night").log()] == [False, True]


def test_a_change_that_a_further_undo_happens_to_repeat_is_not_back(repo):
    night(repo, "echo 1 >new", "rm new")
    assert "back in" not in repo.sh("git snap undo @2 --yes; git snap undo @1 --yes; git snap log")


def test_keep_lists_an_edit_made_after_the_last_turn(repo, snaps):
    session = snaps.pre("S")
    repo.turn("S", "echo agent >a")
    repo.write("b", "mine\n")
    assert [(n.path, n.reason) for n in session.plan_keep("kept").left_out] == [("b", "changed in no turn")]


def test_keep_says_that_a_run_has_no_iterations(repo):
    repo.snap("run", "--", "sh", "-c", "echo 1 >a")
    said = kept(repo, code=1)
    assert "has no turn, iteration or labelled checkpoint" in said and "git snap pre" in said


def test_keep_names_an_iteration_that_was_reverted_in_the_morning(repo):
    night(repo, "echo 1 >a; git commit -qam one", "echo 2 >b; git commit -qam two")
    repo.git("revert", "--no-edit", "HEAD~")
    (warning,) = repo.snaps.session().plan_keep("kept").warnings
    assert warning.startswith("@1 is kept, though") and warning.endswith("--drop @1")
    repo.git("switch", "-qc", "elsewhere", "HEAD~3")
    assert repo.snaps.session().plan_keep("kept").warnings == ()


@pytest.mark.parametrize(("check", "claims"), [("test ! -e broken", []), ("true", ["@2"])])
def test_a_claim_goes_once_the_branch_passes_without_the_breaking_step(repo, check, claims):
    agent, test = Agent(repo), "git snap test -- test ! -e broken"
    agent.prompt(), agent.shell("echo first line >one"), agent.shell(test), agent.stop()
    agent.prompt(), agent.shell("echo good line >two"), agent.shell("echo bad line >broken")
    agent.shell(test), agent.stop("All tests pass.")
    repo.sh(f"git snap undo @2.2 --yes; git snap test -- {check}")
    kept(repo)
    (session,) = repo.snaps.branch_report("main", "kept").sessions
    assert [flag.at for flag in session.flags] == claims


def test_a_plan_is_headed_as_the_user_knows_its_target(repo, monkeypatch):
    night(repo, "echo 1 >a")
    monkeypatch.setenv(
        "GIT_SNAP_PARENT", repo.sh("git snap run -s loop -- printenv GIT_SNAP_PARENT").split("\n")[0]
    )
    for name in ("first", "second"):
        session = repo.snaps.pre(name)
        repo.turn(name, f"echo {name} >b")
        session.post()
    monkeypatch.delenv("GIT_SNAP_PARENT")
    assert repo.snap("undo", "--dry-run").out.startswith("Undo loop/@2 (turn")
    for end in ("pre", "post"):
        assert repo.snap("rewind", end, "-s", "night", "--dry-run").out.startswith(f"Rewind to night/{end}\n")


def test_a_session_that_only_the_watcher_opened_gives_way_to_an_agents(repo):
    try:
        repo.snap("watch", "--detach")
        agent = Agent(repo)
        agent.prompt(), agent.shell("echo 1 >a"), agent.stop()
        assert repo.snap("undo", "--dry-run").out.startswith(f"Undo {agent.session.name}/@1")
        assert f"{agent.session.name}/pre" in repo.snap("rewind", "pre", "--dry-run").out
        assert repo.snap("log").err == ""
        Agent(repo, "second").prompt()
        assert "2 sessions are open" in repo.snap("undo", "--dry-run", code=1).err
    finally:
        repo.snap("watch", "--stop")


def test_a_snapshot_lists_a_nested_repositorys_files_without_its_folder(repo, snaps):
    repo.sh("git init -q in; cd in; git commit -q --allow-empty -m first; echo 1 >x")
    assert repo.snap("pre", "--json").json["git"]["untracked"] == ["in/x"]


def test_a_rewind_after_a_morning_test_marks_the_nights_iterations(repo):
    loop = "for n in 1 2 3; do git snap pre; echo x >f$n; git snap post; done"
    repo.sh(f"git snap run -s night -- sh -c '{loop}'; git snap test -- true; git snap rewind @2 --yes")
    assert [row["undone"] for row in repo.snap("log", "--json").json] == [True, True, False]
    assert "before an undo or a rewind" in repo.snap("report", "night").out
    undo = repo.snap("undo", "--yes")
    assert "earlier session" not in undo.out + undo.err
    assert [row["undone"] for row in repo.snap("log", "--json").json] == [False] * 3
    assert repo.read("f3") == "x\n"


def test_a_file_name_after_html_gets_the_way_to_save_the_page(repo, session):
    assert "> night.html" in repo.snap("report", "--html", "night.html", code=1).err


def test_keep_says_that_only_a_part_of_a_file_is_left_out(repo):
    repo.sh("seq 30 >lines"), repo.commit("lines")
    repo.sh("echo mine >>lines; git snap pre S")
    repo.turn("S", "sed -i.old 1d lines; rm lines.old")
    assert "Left out: a change to lines (uncommitted before pre)" in kept(repo)
