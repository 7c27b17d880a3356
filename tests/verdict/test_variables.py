"""Which commands are the same one."""

import pytest

from gitsnap.sessions.variables import repeats_one_suite
from tests.verdict.suite import SUITE, TESTS, Runs, judged

pytestmark = pytest.mark.slow

FLAKY = """
def flaky():
    mark = pathlib.Path("../once")
    return mark.exists() or mark.touch()
"""


@pytest.mark.parametrize(
    ("failed", "passed", "clears"),
    [
        ("T=a; pytest $T", "T=b; pytest $T", False),
        ("DB=pg pytest", "DB=lite pytest", False),
        ("DB=pg pytest", "pytest", False),
        ("pytest", "export SKIP_SLOW=1; pytest", False),
        ("env DB=pg sh -c pytest", "env DB=lite sh -c pytest", False),
        ("A=a; T=$A; make test ONLY=${T}", "A=b; T=$A; make test ONLY=${T}", False),
        ("for t in a b; do pytest $t; done", "for t in c; do pytest $t; done", False),
        ("D=a; cd $D && pytest", "D=b; cd $D && pytest", False),
        ("pytest $SET_EARLIER", "pytest $SET_EARLIER", False),
        ("pytest $(cat list)", "pytest $(cat list)", False),
        ("pytest $SET_EARLIER", "pytest", True),
        ("T=a; pytest $T", "pytest a", True),
        ("DB=pg pytest", "export DB=pg; pytest", True),
        ("pytest", "CI=1 NO_COLOR=1 PYTHONPATH=src pytest; code=$?", True),
        ("pytest -k 'x$'", "pytest -k 'x$'", True),
        ("PYTEST_ADDOPTS=-x pytest", "pytest", True),
    ],
)
def test_a_variable_is_part_of_the_command(repo, failed, passed, clears):
    agent = Runs(repo)
    agent.ran(failed, "1 failed")
    agent.ran(passed, "1 passed")
    assert judged(agent)[0] == ("passed" if clears else "failed")


@pytest.mark.parametrize(
    ("failed", "passed", "clears"),
    [
        ("pytest t/x.py", "cd t && pytest x.py", True),
        ("pytest t/x.py::one", "cd t && pytest", True),
        ("cd t && pytest x.py", "pytest", True),
        ("pytest", "cd t && pytest ..", True),
        ("pytest t/x.py", "cd t && pytest ROOT/t/x.py", True),
        ("cd own && pytest t/x.py", "cd own/t && pytest x.py", True),
        ("go test ./t", "cd t && go test", True),
        ("pytest x.py", "cd t && pytest x.py", False),
        ("pytest", "cd t && pytest", False),
        ("cd t && pytest ROOT/x.py", "pytest t", False),
        ("cd own && pytest", "pytest", False),
        ("go test ./...", "cd t && go test ./...", False),
        ("make test", "cd t && make test", False),
    ],
)
def test_paths_count_from_the_top_of_the_project(repo, failed, passed, clears):
    for path in ("t/x.py", "own/pytest.ini", "own/t/x.py"):
        repo.write(path, "")
    agent = Runs(repo)
    agent.ran(failed.replace("ROOT", str(repo.path)), "1 failed")
    agent.ran(passed.replace("ROOT", str(repo.path)), "1 passed")
    assert judged(agent)[0] == ("passed" if clears else "failed")


@pytest.mark.parametrize("script", [f"{TESTS} test_x.T.test_$ONE", f"cd $ONE && {TESTS}"])
def test_a_run_by_hand_takes_values_from_its_environment(repo, script):
    repo.write("test_x.py", SUITE)
    repo.write("hard/test_x.py", SUITE)
    repo.write("easy/test_x.py", SUITE.replace("self.assertEqual", "pass  # "))
    session = repo.snaps.pre("S")
    for value in ("hard", "easy"):
        repo.snap("test", "--", "sh", "-c", f"{script} 2>&1", env={"ONE": value}, code=None)
    assert session.report().verdict.state == "failed"


@pytest.mark.parametrize(
    ("script", "repeats"),
    [
        ("cd api && pytest -q 2>&1 | tail -3; sleep 1; pytest -q", True),
        ("for try in 1 2; do npx jest && break; done", True),
        ("pytest -q", False),
        ("pytest a; pytest b", False),
        ("pytest; cd web; pytest", False),
        ("DB=pg pytest; DB=lite pytest", False),
        ("python3.11 -m pytest; python3.12 -m pytest", False),
        ("for t in a b; do pytest $t; done", False),
        ("for d in a b; do (cd $d; pytest); done", False),
        ("make test; make test", False),
        ("pytest; ./more.sh; pytest", False),
    ],
)
def test_what_repeats_one_suite(script, repeats):
    assert repeats_one_suite(script) == repeats


def test_a_rerun_in_one_command_replaces_its_bare_output(repo):
    repo.write("test_x.py", SUITE.replace("self.assertEqual", "self.assertTrue(flaky())  # ") + FLAKY)
    agent = Runs(repo)
    for run in (
        agent.shell,
        lambda script: repo.snap("test", "-s", agent.session.name, "--", "sh", "-c", script),
    ):
        run(f"rm -f ../once; {TESTS} 2>&1 || {TESTS} 2>&1")
        report = agent.session.report()
        assert (report.verdict.state, report.test_summary.total) == ("passed", 2)
