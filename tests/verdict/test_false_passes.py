"""Ways in which a failure could drop out of sight."""

import pytest

from tests.steps.agent import Agent
from tests.support import BRIEF
from tests.verdict.suite import EASY, SUITE, TESTS, judged

PASS = "Ran 2 tests in 0.001s\n\nOK\n"


def test_another_suite_of_the_same_size_is_no_rerun(repo):
    repo.write("test_x.py", SUITE)
    agent = Agent(repo)
    agent.prompt()
    agent.shell(f"({TESTS} test_x.T.test_hard; {EASY}) 2>&1 | tail -40")
    assert judged(agent)[0] == "failed"


@pytest.mark.parametrize("between_turns", [False, True])
def test_a_background_pass_during_which_files_changed_is_stale(agent, repo, between_turns):
    agent.write("a", "fixed")
    call = agent.begin(tool="Bash", command=TESTS)
    agent.finish(call, still_running=True)
    if between_turns:
        agent.stop()
    repo.write("a", "broken")
    if between_turns:
        agent.prompt("go on")
    agent.finish(call, command="", output=PASS, exit_code=0)
    assert judged(agent)[0] == "stale"


def test_a_doubt_reaches_the_brief_and_another_clone(agent, repo):
    agent.write("b", "other work")
    agent.shell(EASY)
    agent.stop("All tests pass.")
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    reason = "test_hard failed in @1, and a test command has not passed since"
    assert f"verdict is DOUBTFUL: `{reason}`" in " ".join(repo.snap("brief").out.split())
    agent.session.post()
    name = agent.session.name
    repo.snap("push", name, "--yes")
    other = repo.clone("other")
    other.snap("fetch")
    there = other.snaps.session(name).report()
    assert (there.verdict.state, [flag.code for flag in there.flags]) == ("doubtful", ["claim-unsupported"])


def test_a_loop_with_only_hooks_carries_a_failure_from_one_iteration_to_the_next(repo):
    repo.write("test_x.py", SUITE)
    repo.commit("tests")
    script = f"""
import sys
sys.path.insert(0, {__file__.rpartition("/tests/")[0]!r})
from tests.steps.agent import Agent, events
from tests.support import Repo
for name, tests in (("one", {TESTS!r}), ("two", {EASY!r})):
    agent = Agent(Repo({str(repo.path)!r}), name)
    agent.send(events.PROMPT, prompt=name)
    agent.write(name, "new")
    agent.shell(tests)
    agent.stop()
"""
    repo.snap("run", "-s", "R", "--", "python3", "-c", script)
    report = repo.snaps.session("R").report()
    assert [row.verdict.state for row in report.iterations] == ["failed", "doubtful"]
    assert report.verdict.state == "doubtful"


@pytest.mark.parametrize(
    "command",
    [
        f"{TESTS} >/dev/null 2>&1 &",
        f"({TESTS} >/dev/null 2>&1 &)",
        f"! {TESTS} >/dev/null 2>&1",
        f"test -f a || {TESTS}",
    ],
)
def test_an_exit_code_that_is_not_the_tests_own_clears_nothing(agent, command):
    agent.shell(command)
    assert judged(agent)[0] == "failed"


@pytest.mark.parametrize("options", ["--co", "'-k easy'"])
def test_options_in_the_environment_narrow_a_run(repo, options):
    repo.write("test_x.py", SUITE.replace("test_hard", "test_a_hard"))
    agent, pytests = Agent(repo), "python3 -B -m pytest -xq -p no:cacheprovider"
    agent.prompt()
    agent.shell(pytests)
    agent.shell(f"PYTEST_ADDOPTS={options} {pytests}")
    assert judged(agent)[0] == "failed"


@pytest.mark.parametrize("ending", ["|| true", "; exit 0"])
def test_a_silenced_run_by_hand_clears_nothing(agent, repo, ending):
    repo.snap("test", "-s", agent.session.name, "--", "sh", "-c", f"{TESTS} 2>/dev/null {ending}")
    assert judged(agent)[0] == "failed"


def test_a_turns_own_report_remembers_that_its_test_had_failed(agent, repo):
    agent.stop()
    agent.prompt()
    agent.write("test_x.py", SUITE.replace('"fixed"', 'pathlib.Path("a").read_text()'))
    agent.shell(TESTS)
    agent.stop()
    report = agent.session.report("@2")
    assert report.verdict.state == "doubtful"
    assert [(flag.code, flag.at) for flag in report.flags] == [("test-changed", "@2")]


def test_a_turns_own_report_names_it_and_judges_its_claim_as_the_session_does(agent, repo):
    agent.stop()
    agent.prompt()
    agent.write("test_x.py", SUITE.replace('"fixed"', 'pathlib.Path("a").read_text()'))
    agent.shell(TESTS)
    agent.stop("All tests pass.")
    agent.prompt()
    agent.shell(TESTS)
    agent.stop()
    assert [flag.code for flag in agent.session.report("@2").flags] == ["test-changed", "claim-unsupported"]
    assert [flag.code for flag in agent.session.report("@3").flags] == ["test-changed"]
    text = repo.snap("report", "@1").out
    assert text.startswith(f"Session {agent.session.name}, @1\n")
    assert "on the tree at its end" in text


def test_a_turn_may_claim_the_pass_of_the_turn_before(agent):
    agent.write("a", "fixed")
    agent.shell(TESTS)
    agent.stop()
    agent.prompt()
    agent.stop("All tests pass.")
    assert agent.session.report("@2").flags == ()
