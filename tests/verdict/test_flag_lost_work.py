"""`work-discarded` and `ignored-changed`."""

import time

import pytest

from tests.verdict.suite import Runs, judged


def test_a_checkout_over_uncommitted_work_is_named_with_its_step(repo):
    agent = Runs(repo)
    agent.write("b", "uncommitted")
    assert judged(agent)[1] == []
    agent.shell("git checkout b")
    assert [(f.code, f.at, f.paths) for f in agent.session.report().flags] == [
        ("work-discarded", "@1.2", ("b",))
    ]


def test_a_protected_file_counts_only_if_the_agent_changed_it(repo):
    agent = Runs(repo)
    repo.write(".env.local", "THE_USERS=1")
    agent.shell("echo KEY=1 >.env")
    assert [(f.code, f.paths) for f in agent.session.report().flags] == [("ignored-changed", (".env",))]


@pytest.mark.slow
@pytest.mark.parametrize("way_back", ["stash", "undo"])
def test_a_protected_file_that_is_put_back_has_not_changed(repo, way_back):
    repo.write(".env", "KEY=1")
    time.sleep(0.1)  # a look does not trust the time of a file that is brand new
    agent = Runs(repo)
    agent.ran("pytest", "1 passed")
    for command in ("git stash -u", "git stash pop") if way_back == "stash" else ("rm .env",):
        agent.shell(command)
    agent.stop()
    if way_back == "undo":
        agent.undo()
    report = agent.session.report()
    assert (report.verdict.state, report.skipped_changed) == ("passed", ())
    assert way_back == "undo" or not report.flags

    repo.write(".env", "KEY=2")
    agent.prompt()
    agent.shell("git stash -u; git stash pop")
    report = agent.session.report()
    assert (report.verdict.state, report.skipped_changed) == ("stale", (".env",))
