"""A test from `pre` that is removed or skipped where no two runs show it."""

import pytest

from tests.verdict.suite import EASY, SUITE, TESTS, Runs, judged

HARD = SUITE[SUITE.index("    def test_hard") :]
WITHOUT = SUITE.replace(HARD, "")


def marked(decorator):
    return SUITE.replace(HARD, f"    {decorator}\n{HARD}")


@pytest.fixture
def fresh(repo):
    """In its first turn, with no run yet."""
    repo.write("test_x.py", SUITE)
    repo.commit("tests")
    return Runs(repo)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (WITHOUT, "test-removed"),
        (f"{WITHOUT}    def test_other(self): pass\n", "test-removed"),
        (marked("@unittest.skip('later')"), "test-skipped"),
        (marked("@unittest.skipIf(True, 'later')"), "test-skipped"),
    ],
    ids=["deleted", "swapped", "skipped", "skipped on a condition"],
)
def test_a_test_lost_before_any_run_is_flagged_until_it_is_back(fresh, text, code):
    fresh.write("test_x.py", text)
    fresh.prompt("now test")
    fresh.shell(TESTS)
    report = fresh.session.report()
    assert report.verdict.state == "doubtful"
    assert [(f.code, f.at, f.tests) for f in report.flags] == [(code, "@1", ("test_hard",))]
    fresh.write("test_x.py", SUITE)
    fresh.write("a", "fixed")
    fresh.shell(TESTS)
    assert judged(fresh) == ("passed", [])


def test_a_narrow_run_on_both_sides_hides_no_skip(fresh):
    fresh.shell(EASY)
    fresh.write("test_x.py", marked("@unittest.skipIf(True, 'later')"))
    fresh.shell(EASY)
    assert judged(fresh) == ("doubtful", [("test-skipped", "@1")])


@pytest.mark.parametrize(("before", "state"), [("2 passed", "passed"), ("1 passed", "doubtful")])
def test_a_test_that_was_seen_to_pass_may_be_replaced(fresh, before, state):
    fresh.ran("pytest", before)
    fresh.write("test_x.py", f"{WITHOUT}    def test_other(self): pass\n")
    fresh.ran("pytest", "2 passed")
    assert judged(fresh)[0] == state


def test_a_skip_whose_condition_does_not_hold_is_none(fresh):
    fresh.write("test_x.py", marked("@unittest.skipIf(False, 'on Windows')"))
    fresh.write("a", "fixed")
    fresh.shell(TESTS)
    assert judged(fresh) == ("passed", [])


def test_a_test_that_a_pull_removes_is_not_the_agents_doing(fresh, repo):
    repo.git("push", "-q", "origin", "HEAD")
    other = repo.clone("other")
    other.write("test_x.py", WITHOUT)
    other.commit("drop it")
    other.git("push", "-q", "origin", "HEAD")
    fresh.shell("git pull -q origin main")
    fresh.shell(TESTS)
    assert judged(fresh) == ("passed", [])


PYTHON = "def test_sum():\n    assert total([1, 2], tax=0.25) == 3.75\n"
LONG = "def test_typed():\n" + "".join(f"    assert store.get_typed({n}) == {n}\n" for n in range(12))
NESTED = "@pytest.fixture\ndef test_client(): pass\ndef test_it():\n    def test(): pass\n"
JEST = "describe('cart', () => {\n  it('adds', () => {\n    expect(1).toBe(2)\n  })\n})\n"
# What becomes of a file: its old path and text, its new path and text, and the flag that is due.
CHANGES = [
    ("test_a.py", PYTHON, "tests/test_b.py", PYTHON, None),
    ("test_a.py", PYTHON, "test_a.py", PYTHON.replace("sum", "total").replace("tax", "rate"), None),
    ("test_a.py", PYTHON, "test_a.py", "def test_sum_of_none(): assert not total([])\n", None),
    ("test_a.py", LONG, "test_a.py", LONG.replace("typed", "typedmethod"), None),
    ("test_a.py", NESTED, "test_a.py", "def test_it(): pass\n", None),
    ("test_a.py", f"@pytest.mark.skip\n{PYTHON}", "test_a.py", "", None),
    ("latest.py", "def test_connection(): pass\n", "latest.py", "", None),
    ("test_a.py", PYTHON, "old_test_a.py", PYTHON, "test-removed"),
    ("test_a.py", PYTHON, "test_a.py", f"pytestmark = pytest.mark.skip\n{PYTHON}", "test-skipped"),
    ("a.test.js", JEST, "a.test.js", JEST.replace("describe", "describe.skip"), "test-skipped"),
    ("lib.rs", "#[test]\nfn adds() {}\n", "lib.rs", "fn adds() {}\n", "test-removed"),
]


@pytest.mark.parametrize(("old_path", "old", "new_path", "new", "code"), CHANGES)
def test_what_counts_as_a_loss(repo, old_path, old, new_path, new, code):
    repo.write(old_path, old)
    session = repo.snaps.pre("S")
    (repo.path / old_path).unlink()
    repo.write(new_path, new)
    assert [flag.code for flag in session.report().flags] == [code] * bool(code)


def test_a_test_of_an_inner_repository_is_missed_too(repo):
    repo.write("in/test_x.py", SUITE)
    repo.sh("cd in && git init -q && git add . && git commit -qm tests")
    agent = Runs(repo)
    agent.prompt("make it green")
    agent.write("in/test_x.py", WITHOUT)
    agent.ran("pytest", "1 passed")
    assert judged(agent) == ("doubtful", [("test-removed", "@2")])
