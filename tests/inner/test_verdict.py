"""A change that the outer tree does not show never leaves a verdict at `passed` in silence."""

import pytest

from tests.inner.test_workspace import with_projects
from tests.steps.agent import Agent


def run_tests(agent, command="pytest -q"):
    agent.finish(agent.begin(tool="Bash", command=command), output="2 passed in 0.01s\n", exit_code=0)


def test_a_workspaces_verdict_says_what_it_covers(tmp_path):
    above = with_projects(tmp_path / "projects")
    agent = Agent(above)
    agent.prompt()
    run_tests(agent, "cd api && pytest -q")
    above.write("far/down/below/a", "broken\n")
    assert "tree; changes outside api/, group/web/ are not seen" in above.snap("report").out


def test_an_excluded_folder_that_is_too_large_to_look_at_is_named(repo, snaps):
    repo.sh("git config snap.exclude nest; seq 1001 | split -l1 -a3 - nest/")
    session = snaps.pre("S")
    repo.snap("test", "--", "true")
    assert session.report().verdict.reasons == ("changes in nest/ are not seen",)


@pytest.mark.parametrize("path", ["sub/a", "excluded/a"])
def test_an_earlier_turn_is_stale_too(repo, path):
    repo.sh("git config snap.exclude excluded; mkdir excluded; echo a >excluded/a")
    agent = Agent(repo)
    agent.prompt()
    run_tests(agent)
    agent.stop()
    for edited in (path, "a"):
        agent.prompt()
        agent.write(edited, "broken\n")
        agent.stop()
    rows = repo.snap("log", "--json").json
    assert [row["verdict"]["state"] for row in rows] == ["stale", "stale", "passed"]
