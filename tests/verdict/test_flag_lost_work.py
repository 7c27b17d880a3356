"""`work-discarded` and `ignored-changed`."""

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
