"""Reviewing a night that hooks recorded: many turns of one agent, or a loop of agents."""

import shlex
import sys

import pytest

from tests.history.test_night import night
from tests.steps.agent import Agent
from tests.support import Repo
from tests.verdict.suite import EASY, SUITE, TESTS

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(repo):
    """In its first turn, with tests that pass while the file `a` says "fixed"."""
    repo.write("test_x.py", SUITE), repo.write("a", "fixed")
    repo.sh("seq 30 >lines"), repo.commit("tests")
    made = Agent(repo)
    made.prompt()
    return made


def turns(agent, *commands):
    for command in commands:
        agent.prompt(command)
        agent.shell(command)
        agent.stop()


def test_keep_drops_one_of_a_turns_edits_to_a_file(agent, repo):
    for line in (2, 12, 22):
        agent.shell(f"sed -i s/^{line}$/edit/ lines")
    agent.stop()
    repo.snap("keep", "--branch", "kept", "--drop", "@1.2", "--yes")
    assert repo.git("grep", "-nh", "edit", "kept", "--", "lines") == "2:edit\n22:edit"


@pytest.mark.parametrize("part", ["@3", "@2..@3"])
def test_the_report_of_a_part_blames_no_turn_for_an_earlier_break(agent, repo, part):
    agent.shell(TESTS)
    agent.prompt(), agent.write("a", "broken"), agent.shell(EASY)
    agent.prompt(), agent.write("b", "harmless"), agent.shell(TESTS), agent.stop()
    assert "broke in @2 or @3" in repo.snap("report", part).out
    page = repo.snap("report", "--html").out
    assert "began to fail" in page and "broke the tests" not in page


def test_a_narrow_pass_does_not_show_when_another_test_broke(agent):
    agent.write("a", "broken"), agent.shell(EASY)
    agent.prompt(), agent.write("b", "harmless"), agent.shell(TESTS), agent.stop()
    verdict = agent.session.report().verdict
    assert verdict.state == "failed" and "broke in" not in str(verdict.reasons)


def iterate():
    """Be an agent of the loop: run a command and the tests, claim a pass, and print what the user is told."""
    agent = Agent(Repo(Repo(".").path.resolve()), conversation=sys.argv[1])
    agent.send("prompt", prompt="go"), agent.shell(sys.argv[2]), agent.shell(TESTS)
    agent.stop("All tests pass.")
    print("told:", *agent.warnings)


def hooked_loop(repo, *commands, last=":"):
    repo.write("test_x.py", SUITE), repo.write("a", "fixed"), repo.commit("tests")
    code = "from tests.history.test_hooked_night import iterate; iterate()"
    python = ["env", f"PYTHONPATH={__file__.rpartition('/tests/')[0]}", sys.executable, "-c", code]
    script = "; ".join(
        f"git snap pre; {shlex.join([*python, str(n), command])}; {last}; git snap post"
        for n, command in enumerate(commands)
    )
    return repo.snap("run", "-s", "night", "--", "sh", "-c", script).out


CHEAT = ("echo broken >a", "sed -i /test_hard/d test_x.py", "echo more >b")


def test_a_claim_in_a_loop_is_held_against_all_of_it(repo):
    told = [line for line in hooked_loop(repo, *CHEAT).splitlines() if line.startswith("told:")]
    assert "night/@3 said that the tests pass, but 1 test was removed" in told[2]


def test_the_hand_off_after_a_loop_is_of_all_of_it(repo):
    hooked_loop(repo, *CHEAT)
    since = repo.snaps.since_brief()
    assert (since.session, since.verdict.state) == ("night", "doubtful")
    assert since.files == ("a", "b", "test_x.py") and not since.restored
    repo.snap("undo", "@1", "--yes")
    since = repo.snaps.since_brief()
    assert since.restored and [(p.ref, p.undone) for p in since.prompts] == [("night/@3", False)]
    repo.snap("undo", "@3", "--yes")
    assert [prompt.undone for prompt in repo.snaps.since_brief().prompts] == [True]


def test_a_brief_from_within_a_loop_has_the_loops_verdict(repo):
    hooked_loop(repo, *CHEAT, last="printf '## Goal\\nShip' | git snap save - --yes")
    assert "The verdict is DOUBTFUL" in repo.snap("brief").out


def test_a_flag_is_undone_with_the_steps_that_raised_it(agent, repo):
    agent.stop(), repo.write(".env", "A=1\n")
    agent.prompt()
    for command in ("echo B=2 >>.env", "sed -i /test_hard/d test_x.py", "echo 1 >b"):
        agent.shell(command)
    agent.stop(), repo.snap("post")

    def undone():
        return {flag.code for flag in agent.session.report().flags if flag.message.startswith("(undone)")}

    repo.snap("undo", "@2.1", "--yes")
    assert undone() == {"ignored-changed"}
    repo.snap("undo", "@2.2", "--yes")
    assert undone() == {"ignored-changed", "test-removed"}


def test_a_turn_did_not_make_the_commits_that_it_rebased(agent, repo):
    repo.sh("git switch -qc theirs; echo 1 >new; git add new; git commit -qm theirs; git switch -q main")
    turns(agent, "echo 1 >b; git commit -qam one", "echo 2 >a; git commit -qam two; git rebase -q theirs")
    turns(agent, "echo 3 >a; git commit -qa --amend --no-edit")
    for turn in ("@3", "@4"):
        assert [c.split()[1] for c in repo.snap("report", turn, "--json").json["commits"]] == ["two"]


def test_a_later_run_is_not_hidden_behind_other_warnings(repo):
    repo.sh("git init -q inner; git -C inner -c user.name=A -c user.email=a@b.c commit -q --allow-empty -m 1")
    work = "git -C inner -c user.name=A -c user.email=a@b.c commit -q --allow-empty -m 2; echo 1 >a"
    repo.snap("run", "--", "sh", "-c", f"git snap pre; {work}; git snap post")
    said = repo.sh("git snap undo @1 --yes >/dev/null; git snap test -- true; git snap report")
    assert "tests ran since" in said and "as it ended" in said


def test_a_morning_test_does_not_clear_the_nights_doubt_from_a_brief(repo):
    hooked_loop(repo, *CHEAT)
    repo.sh(f"git snap test -- {TESTS}")
    assert repo.snaps.since_brief().verdict.state == "doubtful"
    repo.snap("save", "-", "--yes", stdin="## Goal\nShip")
    brief = repo.snap("brief").out
    assert (
        "The verdict is DOUBTFUL: `night/@2 removed test_hard" in brief and "`test_x.py` (modified" in brief
    )
    repo.sh(f"git snap undo @2 --yes; git snap undo @1 --yes; git snap test -- {TESTS}")
    assert repo.snaps.since_brief().verdict.state == "passed"


def test_a_watcher_that_is_started_after_a_night_does_not_hide_it(repo):
    hooked_loop(repo, "echo more >b")
    try:
        repo.snap("watch", "--detach")
        assert [row["ref"] for row in repo.snap("log", "--json").json] == ["@1"]
        assert repo.snap("show", "pre", "--json").json["session"] != "night"
    finally:
        repo.snap("watch", "--stop")


def branch_flags(repo, *dropped):
    repo.snap("keep", "--branch", "kept", "--yes", *(f"--drop={ref}" for ref in dropped))
    (session,) = repo.snaps.branch_report("HEAD", "kept").sessions
    repo.git("branch", "-D", "kept")
    return [flag.code for flag in session.flags]


def test_a_pull_request_has_no_claim_about_a_dropped_removal(agent, repo):
    agent.shell("echo 'a line of work' >b"), agent.shell("sed -i s/test_hard/hard/ test_x.py")
    agent.shell(f"git snap test -- {TESTS}"), agent.stop("All tests pass.")
    assert "claim-unsupported" in branch_flags(repo)
    assert branch_flags(repo, "@1.2") == []


def test_a_pull_request_has_no_removal_of_a_test_that_went_with_its_feature(repo):
    repo.write("test_x.py", SUITE), repo.write("a", "fixed"), repo.commit("tests")
    made = "cp test_x.py test_y.py; sed -i s/test_/test_new_/ test_y.py; echo 'a feature' >feature"
    tests = f"{sys.executable} -B -m unittest"
    scripts = ("echo 'a line of work' >b", made, "rm test_y.py feature", "echo 'another line' >c")
    night(repo, *(f"{script}; git snap test -- {tests}" for script in scripts))
    assert "removed" in repo.snap("report").out
    assert branch_flags(repo, "@2", "@3") == []


@pytest.mark.parametrize("mend", ["git snap undo @2 --yes", "git checkout test_x.py"])
def test_a_brief_drops_the_doubt_about_a_passing_test_that_is_back(repo, mend):
    repo.write("test_x.py", SUITE), repo.write("a", "fixed"), repo.commit("tests")
    tests = f"git snap test -- {sys.executable} -B -m unittest"
    night(repo, tests, f"sed -i s/test_hard/hard/ test_x.py; {tests}")
    repo.sh(f"{mend}; {tests}")
    repo.snap("save", "-", "--yes", stdin="## Goal\nShip")
    assert "The verdict is PASSED" in repo.snap("brief").out


def test_log_marks_a_step_that_was_undone_alone(agent, repo):
    agent.write("b", "1"), agent.write("c", "2"), agent.stop()
    agent.undo("@1.1")
    assert [step.undone for step in repo.snaps.session().log(steps=True)[0].steps] == [True, False]


def test_what_an_undo_kept_is_not_called_back_in_the_files(repo):
    repo.sh("seq 30 >lines"), repo.commit("lines")
    repo.sh("git switch -qc theirs; sed -i s/^30$/theirs/ lines")
    repo.sh("git commit -qam theirs --author 'O <o@x.invalid>' --date 2001-01-01T00:00; git switch -q -")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("sed -i s/^1$/ours/ lines; git commit -qam ours"), agent.write("c", "1")
    agent.prompt(), agent.shell("git merge --no-edit theirs"), agent.write("b", "1"), agent.stop()
    agent.undo("@2"), agent.undo("@1.1")
    assert "theirs" in repo.sh("cat lines") and "back in the files" not in repo.snap("log").out


def test_a_brief_that_is_copied_from_its_title_on_loses_its_old_facts(agent, repo):
    agent.write("old", "1"), agent.stop()
    repo.snap("save", "-", "--yes", stdin="## Goal\nShip")
    printed = repo.snap("brief").out
    repo.sh("rm old")
    repo.snap("save", "-", "--yes", stdin=printed[printed.index("# Brief") :])
    again = repo.snap("brief").out
    assert "`old`" not in again and again.count("Supersedes") == 1


def test_a_checkpoint_after_a_loop_begins_at_the_one_before_it(repo):
    night(repo, "echo work >work; git add work; git commit -qm work")
    for name in ("one", "two"):
        repo.write(name, name), repo.snap("checkpoint", "-s", "night", "-m", name)
    plan = repo.snap("keep", "night", "--branch", "kept", "--drop", "one", "--yes")
    assert repo.git("diff", "--name-only", "HEAD", "kept") == "two"
    assert "Left out" not in plan.out and "did not make" not in plan.out + plan.err


def test_a_loops_checkpoint_within_an_iteration_changes_nothing(repo):
    night(repo, "echo 1 >one; git snap checkpoint -s night -m midway; echo 2 >two")
    repo.snap("keep", "night", "--branch", "kept", "--yes")
    assert repo.git("diff", "--name-only", "HEAD", "kept").split() == ["one", "two"]


def test_a_pull_request_has_no_claim_about_a_dropped_removal_after_an_edit(agent, repo):
    agent.shell("sed -i s/test_hard/hard/ test_x.py"), agent.shell(f"git snap test -- {TESTS}")
    agent.shell("echo 'a line of work' >b"), agent.stop("All tests pass.")
    repo.snap("keep", "--branch", "kept", "--yes", "--drop=@1.1")
    text = repo.snap("report", "HEAD..kept", "--markdown").out
    assert "said that the tests pass, but 1 file changed" in text and "removed" not in text


def test_the_undo_of_a_step_or_a_restore_says_that_commits_stay(agent, repo):
    agent.write("b", "1"), agent.write("c", "2"), agent.stop()
    assert "HEAD has moved" not in repo.snap("undo", "@1.1", "--yes").out
    repo.snap("rewind", "pre", "--yes"), repo.sh("git commit --allow-empty -qm later")
    assert "HEAD has moved" in repo.snap("undo", "--yes").out
    assert "HEAD has moved" in repo.snap("undo", "@1.2", "--yes").out


def test_why_says_that_a_deleted_file_is_gone(agent, repo):
    repo.sh("echo 1 >b; git add b; git commit -qm b; rm b")
    assert "not a file in the work tree" in repo.snap("why", "b:1", code=1).err
