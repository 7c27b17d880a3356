"""Each rule that stands between a run and `passed`, with the least that needs it."""

import os
import time

import pytest

from gitsnap.recorder.events import ToolCall
from tests.verdict.suite import Runs, judged

FAILS = "FAILED t.py::test_x - no\n1 failed, 1 passed in 0.1s"
ONE, TWO, NINE = (f"{number} passed in 0.1s" for number in (1, 2, 9))
# Each run is a command, its output and its exit code.
HISTORIES = {
    "a wider run clears": ([("pytest t.py -k x", FAILS, 1), ("pytest", NINE, 0)], "passed"),
    "a run that names the test clears": (
        [("pytest", FAILS, 1), ("tox", f"t.py::test_x PASSED\n{NINE}", 0)],
        "passed",
    ),
    "another suite": ([("pytest", FAILS, 1), ("tox", NINE, 0)], "failed"),
    "another target": ([("pytest a", FAILS, 1), ("pytest b", NINE, 0)], "failed"),
    "a filter": ([("pytest", FAILS, 1), ("pytest -k y", NINE, 0)], "failed"),
    "wider in words, but smaller": ([("pytest a", FAILS, 1), ("pytest", ONE, 0)], "failed"),
    "a run that found nothing": ([("make test", "broke", 2), ("make test", "no tests ran", 0)], "failed"),
    "nothing found after a pass": ([("pytest", TWO, 0), ("pytest x", "no tests ran", 5)], "doubtful"),
    "only skips": ([("pytest", "2 skipped in 0.1s", 0)], "doubtful"),
    "counts that went missing": ([("make test", TWO, 0), ("make test", "fine", 0)], "doubtful"),
    "a failure behind a pipe": ([("pytest | tail", FAILS, 0)], "failed"),
    "a bad exit code after a pass": ([("pytest", TWO, 3)], "failed"),
    "a crash after a pass": ([("pytest | tail", f"{TWO}\nSegmentation fault", 0)], "failed"),
    "a failure that no parser knows": ([("pytest", TWO, 0), ("make test", "broke", 2)], "failed"),
    "a pass on a stash": ([("pytest", FAILS, 1), ("git stash; pytest; git stash pop", TWO, 0)], "failed"),
    "only a pass on a stash": ([("git stash; pytest; git stash pop", TWO, 0)], "stale"),
    "a failure on a stash": ([("pytest", TWO, 0), ("git stash; pytest; git stash pop", FAILS, 0)], "passed"),
}


def program(repo, name, script):
    """Put a program beside the work tree."""
    repo.write(f"../{name}", f"#!/bin/sh\n{script}\n")
    (repo.path.parent / name).chmod(0o755)


@pytest.mark.parametrize(("runs", "state"), HISTORIES.values(), ids=HISTORIES)
def test_the_state_after_some_runs(repo, runs, state):
    agent = Runs(repo)
    for command, output, code in runs:
        agent.finish(agent.begin(tool="Bash", command=command), output=f"{output}\n", exit_code=code)
    assert judged(agent)[0] == state


@pytest.mark.parametrize("script", ["{} && sed -i s/^/x/ a", "cp a ../a; echo x >a; {}; cp ../a a"])
def test_a_pass_on_other_files_than_these_is_stale(repo, script):
    program(repo, "pytest", f"echo {TWO}")
    agent = Runs(repo)
    agent.shell(script.format("../pytest"))
    assert judged(agent)[0] == "stale"


def test_a_linter_neither_earns_a_pass_nor_freshens_one(repo, session):
    program(repo, "ruff", "true")
    session.test(["../ruff", "check"])
    assert session.report().verdict.reasons == ("no test ran",)
    session.test(["echo", TWO])
    repo.write("a", "changed")
    session.test(["../ruff", "check"])
    assert session.report().verdict.state == "stale"


def test_a_run_by_hand_fails_on_its_counts_alone(session):
    session.test(["echo", FAILS])
    assert session.report().verdict.state == "failed"


def test_a_pass_of_the_session_before_is_no_verdict_on_this_one(repo, session):
    session.test(["echo", TWO])
    session.post()
    agent = Runs(repo)
    agent.stop("All tests pass.")
    agent.prompt("run them")
    agent.ran("pytest", "2 passed")
    assert judged(agent) == ("passed", [("claim-unsupported", "@1")])


def test_a_pass_says_when_a_larger_run_was_not_repeated(repo):
    agent = Runs(repo)
    agent.ran("pytest", "9 passed")
    agent.write("a", "changed")
    agent.ran("pytest t.py", "1 passed")
    assert agent.session.report().verdict.reasons == ("`pytest` (9 tests) ran only before the last changes",)


def test_with_no_look_before_it_a_run_that_other_commands_follow_is_stale(repo):
    agent = Runs(repo)
    call = ToolCall(id="x", tool="Bash", folder=str(repo.path), command="pytest && sed -i s/^/x/ a")
    agent.finish(call, output=TWO, exit_code=0)
    assert judged(agent)[0] == "stale"


def test_a_command_that_only_lists_tests_clears_nothing(repo, session):
    program(repo, "make", '[ "$2" = --dry-run ]')
    session.test(["../make", "test"])
    session.test(["../make", "test", "--dry-run"])
    assert session.report().verdict.state == "failed"


def test_a_result_file_that_is_only_written_again_is_no_run(repo):
    report = '<testsuite><testcase name="t"/></testsuite>'
    repo.write("junit.xml", report)
    session = repo.snaps.pre("S")
    repo.write("junit.xml", report)
    later = time.time() + 5
    os.utime(repo.path / "junit.xml", (later, later))
    session.post()
    assert session.report().verdict.state == "none"
