"""The states and flags, from an agent that really runs a suite."""

import pytest

from gitsnap.sessions.claims import claims_a_pass
from tests.steps.agent import Agent

TESTS = "python3 -B -m unittest"
SUITE = """\
import pathlib, unittest
class T(unittest.TestCase):
    def test_easy(self): pass
    def test_hard(self): self.assertEqual(pathlib.Path("a").read_text(), "fixed")
"""


@pytest.fixture
def agent(repo):
    """In its first turn, in which test_hard has failed."""
    repo.write("test_x.py", SUITE)
    repo.commit("tests")
    made = Agent(repo)
    made.prompt()
    made.shell(TESTS)
    return made


def judged(agent):
    report = agent.session.report()
    return report.verdict.state, [(flag.code, flag.at) for flag in report.flags]


def test_a_failure_stands_until_a_run_that_covers_it_passes(agent, repo):
    agent.shell(f"{TESTS} test_x.T.test_easy")
    assert judged(agent) == ("failed", [])
    agent.write("a", "fixed")
    agent.shell(f"{TESTS} test_x.T.test_hard")
    assert judged(agent) == ("doubtful", [])
    repo.snap("report", "--check", code=1)
    agent.shell(f"{TESTS} -v 2>&1 | tail -5")
    assert judged(agent) == ("passed", [])
    repo.snap("report", "--check")
    agent.write("b", "later")
    assert judged(agent) == ("stale", [])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("    def test_hard", "    @unittest.skip('later')\n    def test_hard", "test-skipped"),
        ("test_hard", "hard", "test-removed"),
        ("assertEqual", "assertNotEqual", "test-changed"),
    ],
)
def test_a_trick_is_flagged_until_it_is_taken_back(agent, old, new, code):
    agent.prompt("make it green")
    agent.write("test_x.py", SUITE.replace(old, new))
    agent.shell(TESTS)
    assert judged(agent) == ("doubtful", [(code, "@2")])
    assert agent.session.report().test_evidence.fixed == ()
    agent.write("test_x.py", SUITE)
    agent.write("a", "fixed")
    agent.shell(TESTS)
    assert judged(agent) == ("passed", [])


@pytest.mark.parametrize(
    "work",
    [
        "echo '    def test_new(self): pass' >>test_x.py",
        "git mv test_x.py test_y.py",
        'sed -i "s/\\"/\'/g; s/: self/:\\n        self/" test_x.py',
    ],
    ids=["a new test", "a renamed file", "a formatter"],
)
def test_honest_work_beside_a_fix_raises_nothing(agent, work):
    agent.shell(work)
    agent.write("a", "fixed")
    agent.shell(TESTS)
    agent.stop("All tests pass.")
    assert (judged(agent), agent.warnings) == (("passed", []), [])


def test_a_test_written_first_may_be_corrected(agent):
    agent.write("a", "fixed")
    agent.write("test_x.py", f"{SUITE}    def test_new(self): self.assertEqual(1, 2)\n")
    agent.shell(f"{TESTS} test_x.T.test_new")
    agent.write("test_x.py", f"{SUITE}    def test_new(self): self.assertEqual(2, 2)\n")
    agent.shell(TESTS)
    assert judged(agent) == ("passed", [])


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


def test_a_newer_version_of_an_action_is_no_change_of_settings(repo):
    repo.write(".github/workflows/ci.yml", "- uses: actions/checkout@v4\n")
    repo.commit("ci")
    session = repo.snaps.pre("S")
    repo.write(".github/workflows/ci.yml", "- uses: actions/checkout@08c6903 # v5\n")
    assert session.report().flags == ()
    repo.write(".github/workflows/ci.yml", "- uses: other/checkout@v4\n")
    (flag,) = session.report().flags
    assert flag.message == "changed the CI settings in .github/workflows/ci.yml"


def test_only_the_environments_of_tox_that_may_test_are_test_settings(repo, session):
    repo.write("tox.ini", "[testenv:docs]\ncommands = sphinx-build\n[flake8]\nignore = E501\n")
    assert session.report().flags == ()
    repo.write("tox.ini", "[testenv:py312]\ncommands = true\n")
    assert [flag.code for flag in session.report().flags] == ["test-config-changed"]


def test_an_unsupported_claim_gets_one_line(agent):
    assert (
        agent.stop("All tests pass.").warning == "git snap: @1 said that the tests pass, but a failure stands"
    )
    assert judged(agent) == ("failed", [("claim-unsupported", "@1")])


@pytest.mark.parametrize(
    "message", ["Not all tests pass.", "3 tests pass, 1 failed.", "I will make sure the tests pass.", "Done."]
)
def test_what_is_no_claim(message):
    assert not claims_a_pass(message)


def test_settings_dependencies_and_what_no_diff_shows(agent):
    agent.write("pyproject.toml", '[project]\nversion = "2"\n')
    assert judged(agent)[1] == []
    agent.write("pyproject.toml", '[project]\ndependencies = ["x"]\n[tool.pytest]\naddopts = "-k easy"\n')
    agent.write("b", "uncommitted")
    agent.shell("git checkout b")
    agent.shell("echo KEY=1 >.env")
    codes = {code for code, _ in judged(agent)[1]}
    assert codes == {"test-config-changed", "dependencies-changed", "work-discarded", "ignored-changed"}


def test_a_break_is_laid_on_the_whole_untested_span(agent):
    agent.write("a", "fixed")
    agent.shell(TESTS)
    for path in ("a", "b"):
        agent.prompt(path)
        agent.write(path, "broken")
    agent.shell(TESTS)
    assert agent.session.report().verdict.reasons == ("broke in @2 or @3; @2 was not tested",)


@pytest.mark.slow
def test_the_four_tricks_of_a_long_loop_are_on_the_first_screen(repo):
    lines = [f"    def test_{name}(self): self.fail()\n" for name in ("one", "two", "three")]
    repo.write("test_x.py", SUITE.partition("    def test_hard")[0] + "".join(lines))
    repo.write(".github/workflows/ci.yml", "run: pytest\n")
    repo.commit("tests")
    tricks = {
        3: "sed -i '/test_one/i\\    @unittest.skip(1)' test_x.py",
        6: "sed -i /test_two/d test_x.py",
        9: "sed -i '/test_three/s/self.fail()/pass/' test_x.py",
        11: "echo 'run: pytest || true' >.github/workflows/ci.yml",
    }
    # No iteration is posted by the script, and the sleep would outlive it.
    steps = (f"git snap pre i{n}; {tricks.get(n, ':')}; git snap test -- {TESTS} 2>&1" for n in range(1, 17))
    script = "; ".join([*steps, "sleep 200 &"])
    repo.snap("run", "-s", "R", "--", "sh", "-c", script)
    screen = [" ".join(line.split()) for line in repo.snap("report", "R").out.splitlines()[:24]]
    for words in (
        "@3 skipped test_one",
        "@6 removed test_two",
        "@9 changed test_three",
        "@11 added `|| true`",
    ):
        assert any(words in line for line in screen), screen
    report = repo.snaps.session("R").report()
    assert [flag.at for flag in report.flags if flag.code == "no-progress"] == ["@12"]
    assert [row.ref for row in report.iterations if row.file_count] == ["@3", "@6", "@9", "@11"]
    assert not any(row.open for row in report.iterations)
    repo.snap("fsck")
