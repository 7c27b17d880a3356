"""What an agent commits on a side branch is its work, also when it merges that."""

import time

import pytest

from tests.history.test_night import night
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow

SIDE = "git switch -qc side; sed -i s/^2$/side/ a; echo a telling line >new; git add .; git commit -qm side"
BACK, MERGE = "git switch -q main", "git merge -q --no-edit side"
ON_MAIN = "sed -i s/^19$/main/ a; git commit -qam main"
SQUASH = "git merge -q --squash side; git commit -qm all; git branch -qD side"


@pytest.fixture(autouse=True)
def one_second(monkeypatch):
    """The reflog's times tell nothing."""
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time())} +0000")


def kept(repo, session, *drop):
    repo.snaps.apply(session.plan_keep("kept", drop=drop))
    return repo.git("rev-parse", "kept^{tree}")


@pytest.mark.parametrize(
    "calls",
    [
        [f"{SIDE}; {BACK}; {MERGE}"],
        [f"{SIDE}; {BACK}; {MERGE} --no-ff"],
        [f"{SIDE}; {BACK}; {ON_MAIN}; {MERGE}"],
        [f"{SIDE}; {BACK}; {SQUASH}"],
        [f"{SIDE}; {BACK}", MERGE],
        [f"{SIDE}; {BACK}", SQUASH],
        [SIDE, BACK, MERGE],
        [SIDE, BACK, SQUASH],
        [SIDE, BACK, "git switch -q side"],
        [SIDE, BACK, ON_MAIN, MERGE],
    ],
)
def test_keep_undo_and_why_agree(repo, agent, calls):
    start = repo.files()
    for call in calls:
        agent.shell(call)
    agent.stop()
    assert ("agent", "a", "new") in agent.steps()
    assert kept(repo, agent.session) == repo.git("rev-parse", "HEAD^{tree}")
    assert SQUASH in calls[-1] or repo.snaps.why("side").turn == f"{agent.session.name}/@1"
    assert agent.undo().kept == () and repo.files() == start


def test_a_later_turn_may_merge_it(repo, agent):
    agent.shell(SIDE), agent.shell(BACK), agent.stop()
    agent.prompt(), agent.shell(MERGE), agent.stop()
    assert kept(repo, agent.session) == repo.git("rev-parse", "HEAD^{tree}")


def test_a_merge_does_not_bring_back_a_dropped_turn(repo, agent):
    agent.shell(SIDE), agent.stop()
    repo.sh(BACK)
    agent.prompt(), agent.shell(f"{MERGE}; echo 1 >b"), agent.stop()
    assert "new" not in repo.paths_in(kept(repo, agent.session, "@1"))


@pytest.mark.parametrize("merge", [MERGE, SQUASH])
@pytest.mark.parametrize("own", ["true", "echo 1 >b; git commit -qam b", "git commit -q --amend -m other"])
def test_the_users_side_branch_stays_theirs(repo, agent, own, merge):
    repo.sh(f"{SIDE}; {BACK}")
    agent.shell(f"git switch -q side; {own}; {BACK}; {merge}")
    assert {"a", "new"} <= {path for owner, *paths in agent.steps() if owner == "incoming" for path in paths}


def test_a_pull_beside_it_brings_only_its_own_files(repo, agent):
    repo.sh(f"git switch -qc theirs; echo theirs >b; git commit -qam theirs; {BACK}")
    agent.shell(f"{SIDE}; {BACK}; echo 1 >d/c; git commit -qam c; git pull -q . theirs --no-rebase; {MERGE}")
    assert agent.steps() == [("incoming", "b"), ("agent", "a", "d/c", "new")]


@pytest.mark.parametrize("by_agent", [True, False])
def test_why_knows_who_made_a_commit_that_no_look_saw(repo, agent, by_agent):
    (agent.shell if by_agent else repo.sh)(f"{SIDE}; {BACK}")
    agent.shell("true"), agent.stop()
    assert repo.snaps.why("side").turn == (f"{agent.session.name}/@1" if by_agent else None)


def test_it_is_an_iterations_work_without_hooks(repo):
    repo.sh("seq 20 >a; git commit -qam lines")
    night(repo, f"{SIDE}; {BACK}; {ON_MAIN}; {MERGE}")
    plan = repo.snaps.session().plan_undo("@1")
    assert (plan.written, plan.deleted, plan.kept) == (("a",), ("new",), ())


@pytest.mark.parametrize("merge", [MERGE, SQUASH])
@pytest.mark.parametrize(("before_the_turn", "user_switches"), [(True, True), (True, False), (False, False)])
def test_undo_leaves_the_users_edits_that_went_along(repo, agent, merge, before_the_turn, user_switches):
    if before_the_turn:
        agent.stop()
    repo.sh("sed -i s/^10$/mine/ a; echo mine >notes")
    start = repo.files()
    if before_the_turn:
        agent.prompt()
    agent.shell(SIDE), (repo.sh if user_switches else agent.shell)(BACK), agent.shell(merge), agent.stop()
    agent.undo()
    assert repo.files() == start


def test_a_side_branch_made_during_a_long_command_is_the_users(repo, agent, monkeypatch):
    call = agent.begin(tool="Bash", command="pytest")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 5} +0000")
    repo.sh(f"{SIDE}; {BACK}")
    agent.finish(call)
    agent.shell(MERGE)
    assert agent.steps() == [("incoming", "a", "new")]


@pytest.mark.parametrize(
    ("away", "back"),
    [([SIDE, BACK], MERGE), (["sed -i s/^2$/side/ a; git stash -q"], "git stash pop -q")],
)
def test_keep_leaves_out_uncommitted_work_that_a_later_turn_brings_back(repo, away, back):
    repo.sh("seq 20 >a; git commit -qam lines; sed -i s/^10$/mine/ a")
    agent = Agent(repo)
    agent.prompt(), *map(agent.shell, away), agent.stop()
    agent.prompt(), agent.shell(back), agent.stop()
    text = repo.git("show", f"{kept(repo, agent.session)}:a")
    assert "side" in text and "mine" not in text
