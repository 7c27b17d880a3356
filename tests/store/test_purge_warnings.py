"""A purge says what it takes for good, and what it leaves."""

import pytest

from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


def test_it_names_the_backups_that_a_purged_file_still_has(repo):
    session = repo.snaps.pre("S")
    repo.sh("echo private >notes; git snap checkpoint -m in; git snap backup notes a; rm notes")
    record = repo.snap("show", "last", "--json").json["id"]
    repo.sh("git snap checkpoint -m out")
    plan = session.plan_purge(records=[record])
    (warning,) = plan.warnings
    assert warning.startswith("backups of notes stay")
    repo.snaps.apply(plan)
    repo.sh(f"{warning.partition(': ')[2]} --yes")
    assert repo.snaps.plan_push().backups == ("a",)


def test_it_names_uncommitted_work_that_a_rewind_took_away(repo):
    session = repo.snaps.pre("S")
    repo.sh("echo kept >kept; git add kept; git commit -qm kept; echo work >work")
    repo.sh("git snap test --at pre --yes -- true")
    assert not session.plan_purge().warnings
    repo.sh("git snap rewind pre --yes")
    (warning,) = session.plan_purge().warnings
    assert "took away, in work;" in warning
    repo.sh(f"{warning.partition(': ')[2]} --yes")
    assert repo.read("work") == "work\n" and not session.plan_purge().warnings


@pytest.mark.parametrize(
    "script",
    [
        "git config snap.maxFileSize 1k; seq 999 >a; echo work >>a; git snap rewind pre --yes",
        "echo work >a; git add a; git show HEAD:a >a; git snap rewind pre --index --yes",
        "git snap test --at pre --yes -- sh -c 'echo work >a'",
        "echo other >b; git snap test --at pre --yes -- sh -c 'echo work >a'",
        "echo other >a; git snap test --at pre --yes -- sh -c 'echo work >a'",
        "echo work >a; echo other >b; git snap rewind pre --yes; git snap undo --yes -- b",
        "echo work >a; git snap rewind pre --yes; $(git snap undo --yes | tail -1) --yes",
    ],
)
def test_it_names_that_work_however_it_went(repo, script):
    session = repo.snaps.pre("S")
    repo.sh(script)
    (warning,) = session.plan_purge().warnings
    assert "took away, in a;" in warning
    repo.sh(warning.partition(": ")[2].replace("undo", "undo --yes").replace("PATH...", "a"))
    assert "work" in repo.read("a") + repo.git("show", ":a")


def test_an_edit_that_conflicts_with_the_way_back_from_a_killed_visit_is_named(repo):
    session = repo.snaps.pre("S")
    repo.sh("echo present >a; seq 9 >new; git snap test --at pre --yes -- sh -c 'kill -9 $PPID' || true")
    repo.sh("echo work >a; echo other >b")
    undone = repo.snap("undo", "--yes")
    assert "the edit to a conflicts" in undone.out + undone.err
    assert (repo.read("a"), repo.read("b")) == ("present\n", "other\n")
    (warning,) = session.plan_purge().warnings
    assert "took away, in a;" in warning
    repo.sh(f"{undone.out.splitlines()[-1]} --yes -- a")
    assert repo.read("a") == "work\n"


@pytest.mark.parametrize("command", ["git restore a", "git checkout -q .", "git reset -q --hard"])
def test_it_names_uncommitted_work_that_an_agents_command_discarded(repo, command):
    agent = Agent(repo)
    agent.prompt()
    agent.write("a", "work\n")
    agent.shell(command)
    agent.stop()
    (warning,) = agent.session.plan_purge().warnings
    assert "@1.2 took away, in a;" in warning
    assert agent.session.plan_purge(records=["@1"]).warnings == (warning,)
    repo.sh(f"{warning.partition(': ')[2]} --yes")
    assert repo.read("a") == "work\n"
    repo.sh("echo more >>a")
    assert not agent.session.plan_purge().warnings


def test_discarded_work_that_a_commit_or_a_remaining_snapshot_has_is_not_named(repo):
    repo.write("a", "work\n")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("git restore a")
    agent.stop()
    assert agent.session.plan_purge().warnings and not agent.session.plan_purge(records=["@1"]).warnings
    repo.sh("echo work >a; git commit -qam work; echo more >>a")
    assert not agent.session.plan_purge().warnings
