"""A step, or a range of steps, in `report` and `undo`."""

import pytest

from tests.steps.agent import Agent
from tests.verdict.suite import SUITE, TESTS

pytestmark = pytest.mark.slow


def test_steps_have_their_own_commits(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo 1 >>a; git commit -qam one")
    agent.shell("echo 2 >>a")
    agent.shell("git commit -qam two")
    agent.shell("echo 3 >>a")
    agent.stop()
    agent.prompt()
    agent.shell("echo 4 >>a; git commit -qam three; echo 5 >>a; git commit -qam four")
    for ends, subjects in (
        (["@1.1"], ["one"]),
        (["@1.2"], ["two"]),
        (["@1.3"], []),
        (["@1.2", "@2.1"], ["four", "three", "two"]),
    ):
        assert [commit.split()[1] for commit in agent.session.report(*ends).commits] == subjects


def test_steps_name_the_turn_in_which_a_test_began_to_fail(repo):
    repo.write("test_x.py", SUITE)
    agent = Agent(repo)
    agent.prompt()
    agent.write("b", "one")
    agent.write("b", "two")
    agent.shell(TESTS)
    agent.stop()
    agent.prompt()
    agent.write("test_x.py", SUITE.replace("def test_hard", "@unittest.skip('')\n    def test_hard"))
    agent.stop()
    for ends in (["@1.2", "@2.1"], ["@2.1"]):
        flags = agent.session.report(*ends).flags
        assert [(flag.at, flag.message) for flag in flags] == [("@2", "skipped test_hard, failing since @1")]


@pytest.mark.parametrize("selector", ["@1", "@1.1"])
def test_undo_refuses_a_new_file_that_was_renamed(repo, selector):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("seq 20 >new")
    agent.stop()
    repo.sh("mv new moved")
    assert "renamed to moved since" in repo.sh(f"git snap undo {selector} --yes 2>&1 || true")
