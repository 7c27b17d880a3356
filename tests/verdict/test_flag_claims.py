"""`claim-unsupported`."""

import pytest

from gitsnap.sessions.claims import claims_a_pass
from tests.verdict.suite import Runs, judged


def test_an_unsupported_claim_gets_one_line(agent):
    assert (
        agent.stop("All tests pass.").warning == "git snap: @1 said that the tests pass, but they had failed"
    )
    assert judged(agent) == ("failed", [("claim-unsupported", "@1")])


@pytest.mark.parametrize(
    "message", ["Not all tests pass.", "3 tests pass, 1 failed.", "I will make sure the tests pass.", "Done."]
)
def test_what_is_no_claim(message):
    assert not claims_a_pass(message)


def test_a_later_pass_does_not_excuse_a_claim_that_had_no_run(repo):
    agent = Runs(repo)
    assert agent.stop("All tests pass.").warning.endswith("but no run was recorded")
    agent.prompt("run them")
    agent.ran("pytest", "1 passed")
    assert not agent.stop("All tests pass.").warning
    assert judged(agent) == ("passed", [("claim-unsupported", "@1")])
