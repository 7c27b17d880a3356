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


PLAIN = "import pytest\n\ndef test_a():\n    assert 1\n\ndef test_b(x):\n    assert f(x)\n"
SKIPS_ONE = PLAIN.replace("def test_b", "@pytest.mark.skip\ndef test_b")
SKIPS_FILE = PLAIN.replace("\n\n", "\npytest.skip('off', allow_module_level=True)\n", 1)
A_CASE_FAILS = ("pytest", "1 failed, 3 passed", "FAILED test_x.py::test_b[1] - no")


def flags_after(repo, *events):
    repo.write("test_x.py", PLAIN)
    repo.commit("tests")
    agent = Runs(repo)
    for event in events:
        agent.write("test_x.py", event) if isinstance(event, str) else agent.ran(*event)
    return [flag.message for flag in agent.session.report().flags]


@pytest.mark.parametrize(
    ("message", "events"),
    [
        ("skipped test_b[1], failing since @1", [A_CASE_FAILS, SKIPS_ONE, ("pytest", "1 passed, 3 skipped")]),
        ("skipped 1 test: test_b", [("pytest", "2 passed"), SKIPS_ONE, ("pytest", "1 passed")]),
        (
            "skipped 2 tests: test_a and test_b",
            [("pytest", "5 passed"), SKIPS_FILE, ("pytest", "3 passed, 1 skipped")],
        ),
        (
            "skipped 3 tests: test_b",
            [
                ("pytest", "4 passed"),
                ("pytest -k 1", "1 passed"),
                SKIPS_ONE,
                ("pytest -k 1", "1 skipped"),
                ("pytest", "1 passed, 3 skipped"),
            ],
        ),
        (
            "skipped 2 tests",
            [
                ("pytest", "4 passed"),
                ("pytest -k 1", "1 passed"),
                ("pytest -k 1", "1 skipped"),
                ("pytest", "2 passed, 2 skipped"),
            ],
        ),
    ],
    ids=["cases", "not counted", "whole file", "two commands", "counts alone"],
)
def test_one_skip_raises_one_flag(repo, message, events):
    assert flags_after(repo, *events) == [message]


def test_a_skip_hides_no_larger_loss(repo):
    flags = flags_after(repo, ("pytest", "9 passed"), SKIPS_ONE, ("pytest", "1 passed"))
    assert flags == ["removed 7 tests", "skipped 1 test: test_b"]


def test_skips_that_outlast_a_tests_own_were_not_its_cases(repo):
    runs = ("pytest", "1 passed, 3 skipped"), ("pytest", "2 passed, 2 skipped")
    assert flags_after(repo, A_CASE_FAILS, SKIPS_ONE, runs[0], PLAIN, runs[1]) == ["skipped 2 tests"]
