"""Thinning never makes a verdict greener."""

import os
import random

import pytest

from tests.verdict.suite import EASY, SUITE, TESTS, Runs, judged


def test_rotating_keeps_a_failure_until_it_is_answered(agent):
    agent.shell(EASY)
    agent.shell(EASY)
    agent.session.rotate(keep=1)
    assert judged(agent)[0] == "failed"
    agent.write("a", "fixed")
    agent.shell(TESTS)
    assert agent.session.rotate(keep=1) >= 1
    assert judged(agent) == ("passed", [])


def test_thinning_keeps_what_a_flag_rests_on(agent, repo):
    repo.git("config", "snap.keepCount", "1")
    agent.write("test_x.py", SUITE.replace("assertEqual", "assertNotEqual"))
    for _ in range(3):
        agent.shell(TESTS)
    assert judged(agent) == ("doubtful", [("test-changed", "@1")])


def test_rotating_keeps_the_pass_that_cleared_a_failure(agent):
    agent.write("a", "fixed")
    agent.shell(TESTS)
    agent.shell(f"{TESTS} test_x.T.test_hard")
    agent.shell(EASY)
    agent.session.rotate(keep=1)
    assert judged(agent) == ("passed", [])


@pytest.mark.slow
def test_a_flag_outlives_any_number_of_later_outcomes(repo):
    agent = Runs(repo)
    agent.ran("pytest old", "3 passed")
    agent.ran("pytest old", "2 passed")
    for number in range(1, 60):
        agent.ran("pytest new", f"{number} passed")
    agent.session.rotate(keep=1)
    assert judged(agent) == ("doubtful", [("test-removed", "@1")])


GREENNESS = {"failed": 0, "doubtful": 1, "none": 1, "stale": 2, "passed": 3}
COMMANDS = ["pytest", "pytest", "pytest x", "pytest y", "pytest -k z", "npx jest"]
SUMMARIES = ["2 passed", "2 passed", "2 passed", "1 passed", "1 failed, 1 passed", "2 skipped"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("GIT_SNAP_TEST_SEEDS", "2"))))
def test_a_random_history_is_no_greener_for_being_thinned(repo, seed):
    agent, chance = Runs(repo), random.Random(seed)
    choices = [(chance.choice(COMMANDS), chance.choice(SUMMARIES)) for _ in range(3)]
    for _ in range(8):
        if chance.random() < 0.4:
            repo.write("a", chance.choice("12"))
        command, summary = chance.choice(choices)
        agent.ran(command, summary, *["FAILED t.py::test_x - no"] * ("failed" in summary))
    before = judged(agent)[0]
    agent.session.rotate(keep=1)
    assert GREENNESS[judged(agent)[0]] <= GREENNESS[before]


def test_the_newest_of_two_like_failures_is_kept_for_its_tree(repo):
    agent = Runs(repo)
    agent.ran("pytest x", "1 failed")
    agent.write("a", "no fix")
    agent.ran("pytest x", "1 failed")
    agent.ran("pytest y", "1 passed")
    agent.session.rotate(keep=1)
    assert judged(agent)[0] == "failed"
