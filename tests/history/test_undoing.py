import pytest

from gitsnap.store.lookup import named_session, pointer_to
from tests.steps.agent import Agent
from tests.support import refusal


@pytest.fixture
def night(repo, snaps, monkeypatch):
    """Open, as `run` leaves it for the sessions beneath."""
    repo.sh("seq 30 >a; git commit -qam lines")
    session = snaps.pre("night")
    with repo.opened() as opened:
        monkeypatch.setenv("GIT_SNAP_PARENT", pointer_to(named_session(opened, "night")))
    return session


def iterate(repo, name, script):
    session = repo.snaps.pre(name)
    repo.sh(script)
    session.post()


def test_an_iteration_without_hooks_goes_alone(repo, snaps, night):
    iterate(repo, "one", "sed -i s/^2$/two/ a; echo x >new; rm b; git add -A; git commit -qm one")
    iterate(repo, "two", "sed -i s/^29$/late/ a")
    undo = snaps.apply(night.plan_undo("@1"))
    assert "two" not in repo.read("a") and "late" in repo.read("a")
    assert repo.exists("b") and not repo.exists("new")
    assert [row.undone for row in night.log()] == [False, True]
    snaps.apply(night.plan_undo(f"one/{undo.operation}"))
    assert "two" in repo.read("a") and not any(row.undone for row in night.log())
    snaps.apply(night.plan_rewind("two"))
    assert "two" in repo.read("a") and "late" not in repo.read("a")


def test_a_conflict_with_a_later_iteration_changes_nothing(repo, night):
    iterate(repo, "one", "echo 1 >b")
    iterate(repo, "two", "echo 2 >b")
    assert "git snap rewind one" in refusal("conflict", night.plan_undo, "one").hint


def test_with_hooks_the_users_edit_stays_and_the_loops_own_goes(repo, snaps, night):
    agent = Agent(repo)
    agent.prompt()
    iteration = agent.session
    agent.shell("echo agent >new")
    repo.write("b", "mine\n")
    agent.shell("echo agent >>a")
    agent.stop()
    repo.write("d/c", "formatted by the loop\n")
    iteration.post()
    plan = night.plan_undo("@1")
    assert (plan.written, plan.deleted, [kept.path for kept in plan.kept]) == (("a", "d/c"), ("new",), ["b"])
    assert night.plan_undo("@1", all_owners=True).written == ("a", "b", "d/c")
    snaps.apply(plan)
    refusal("nothing-to-undo", iteration.plan_undo)


def test_a_conversation_inside_an_iteration_is_kept_or_dropped_with_it(repo, snaps, night):
    for name in ("one", "two"):
        iteration, agent = snaps.pre(name), Agent(repo, name)
        snaps.pre(f"{name}-inner")
        agent.prompt(f"write {name}")
        agent.shell(f"echo x >{name}")
        agent.stop()
        agent.session.post()
        iteration.post()
    for drop in ("@1", "@2"):
        commits = night.plan_keep("kept", drop=[drop]).commits
        assert [(commit.message, commit.files) for commit in commits] == [("write two", ("two",))]


def test_owners_count_in_a_conversation_inside_an_iteration(repo, snaps, night):
    iteration, agent = snaps.pre("one"), Agent(repo)
    snaps.pre("inner")
    agent.prompt()
    agent.shell("echo agent >new")
    repo.write("b", "mine\n")
    agent.shell("echo agent >>a")
    agent.stop()
    agent.session.post()
    iteration.post()
    assert [commit.files for commit in night.plan_keep("kept").commits] == [("a", "new")]
    plan = night.plan_undo("@1")
    assert (plan.written, plan.deleted, [kept.path for kept in plan.kept]) == (("a",), ("new",), ["b"])
    snaps.apply(plan)
    assert [row.undone for row in night.log()] == [True, True]


def test_picking_hunks(repo, snaps, session):
    repo.sh("seq 30 | sed 's/$/\\r/' >a; git commit -qam lines")
    repo.turn("S", "sed -i 's/^2\\r/two\\r/; s/^4\\r/four\\r/' a; echo x >new")
    edited = repo.read("a")
    asked = repo.snap("undo", "@1", "-p", stdin="what\nn\ny\nn\n").err
    assert "-four" in asked and "delete the whole file" in asked and "q - leave" in asked
    assert repo.read("a") == edited.replace("four", "4") and repo.exists("new")
    assert session.log()[0].partly_undone and not session.log()[0].undone
    assert "nothing was done" in repo.snap("undo", "-p", code=1).err
    ids = [hunk.id for hunk in session.hunks("@1")]
    repo.sh("echo more >>a")
    refusal("stale-plan", session.plan_undo, "@1", hunks=ids)


@pytest.mark.slow
def test_hints_lead_to_the_iterations_of_a_loop_without_hooks(repo, snaps):
    loop = "for n in a b /dev/null; do git snap pre; echo more >>$n; git snap post; done"
    repo.snap("run", "-s", "night", "--", "sh", "-c", loop)
    snaps.pre("morning")
    assert "night/@N" in repo.snap("undo", "@2", code=1).err
    for ref in ("night/@2", "night/@1"):
        assert f"git snap undo {ref}" in repo.snap("undo", code=1).err
        repo.snap("undo", ref, "--yes")
    assert "night" not in repo.snap("undo", code=1).err


@pytest.mark.slow
def test_a_bare_undo_says_that_it_passes_over_a_later_loop(repo, snaps):
    snaps.pre("S")
    repo.turn("S", "echo 1 >>a")
    repo.snap("run", "-s", "night", "--", "sh", "-c", "git snap pre; echo 2 >>b; git snap post")
    assert "git snap undo night/@1" in "".join(repo.snap("undo", "--yes")[-2:])
