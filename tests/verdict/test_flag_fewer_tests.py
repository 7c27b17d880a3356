"""The same command runs fewer tests, or skips more."""

import pytest

from tests.verdict.suite import SUITE, TESTS, Runs, judged


def test_a_passing_test_that_goes_is_named(agent):
    agent.write("a", "fixed")
    agent.shell(TESTS)
    agent.write("test_x.py", SUITE.replace("    def test_easy(self): pass\n", ""))
    agent.shell(TESTS)
    assert [flag.message for flag in agent.session.report().flags] == ["removed 1 test: test_easy"]


def test_new_tests_may_arrive_skipped_but_cover_for_no_old_one(agent):
    agent.write("a", "fixed")
    agent.shell(TESTS)
    off = SUITE.replace("class T", "@unittest.skip('slow')\nclass T")
    agent.write("test_y.py", off)
    agent.shell(TESTS)
    assert judged(agent) == ("passed", [])
    agent.write("test_x.py", off)
    agent.write("test_z.py", SUITE)
    agent.shell(TESTS)
    assert judged(agent) == ("doubtful", [("test-skipped", "@1")])


def test_the_verdict_counts_lost_tests_as_the_runner_does(agent):
    agent.write("a", "fixed")
    agent.write("test_y.py", SUITE + "class Heir(T): pass\n")
    agent.shell(TESTS)
    agent.shell(f"rm test_y.py; {TESTS}")
    assert agent.session.report().verdict.reasons[0] == "4 tests were removed"


@pytest.mark.parametrize(
    ("then", "code"), [("2 passed", "test-removed"), ("2 passed, 1 skipped", "test-skipped")]
)
def test_counts_show_a_loss_that_no_source_does(repo, then, code):
    agent = Runs(repo)
    agent.ran("pytest", "3 passed")
    agent.ran("pytest", then)
    assert judged(agent) == ("doubtful", [(code, "@1")])
    agent.ran("pytest", "3 passed")
    assert judged(agent) == ("passed", [])
