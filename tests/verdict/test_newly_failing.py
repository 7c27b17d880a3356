"""A test is newly failing only if the last run that had it did not fail it."""

import pytest

from tests.verdict.suite import Runs

pytestmark = pytest.mark.slow
FAILING = ("pytest", "1 failed, 8 passed", "FAILED t.py::test_hard - no")
PASSING = ("pytest", "9 passed")
NARROW = ("pytest -k easy", "1 passed")
STOPPED = ("pytest -x", "1 failed", "FAILED t.py::test_easy - no")


@pytest.mark.parametrize(
    ("earlier", "is_new"),
    [
        ([NARROW], False),
        ([STOPPED], False),
        ([FAILING, NARROW], False),
        ([PASSING, NARROW], True),
        ([PASSING, ("pytest -k hard", "1 failed", FAILING[2]), NARROW], False),
        ([("pytest -v -k hard", "1 passed", "t.py::test_hard PASSED [100%]")], True),
    ],
)
def test_a_run_that_may_have_left_a_test_out_says_nothing_of_it(repo, earlier, is_new):
    agent = Runs(repo)
    for run in (*earlier, FAILING):
        agent.ran(*run)
    assert agent.session.report().test_evidence.newly_failing == ("t.py::test_hard",) * is_new
