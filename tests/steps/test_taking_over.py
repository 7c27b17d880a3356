"""What the next agent is told of work that was cut off."""

from tests.agents.players import FAILING
from tests.steps.agent import Agent


def test_a_prompt_whose_turn_was_undone_says_so(repo, agent):
    agent.write("one", "1\n")
    agent.stop()
    agent.undo()
    agent.prompt("again")
    agent.write("two", "2\n")
    assert '@1 (undone) "go"\n  @2 "again"' in repo.snap("brief").out


def test_a_failure_outlasts_a_session_that_ran_no_tests(repo, agent):
    agent.finish(agent.begin(tool="Bash", command="pytest"), output=FAILING, exit_code=1)
    agent.session.post()
    second = Agent(repo, "second")
    second.prompt("go on")
    second.write("one", "1\n")
    told = repo.snap("brief").out
    assert f"Tests, last run in session {agent.session.name}: failed" in told
