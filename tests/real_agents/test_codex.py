from tests.real_agents.rig import wait_until
from tests.real_agents.scenes import TESTS, add_test, labels, turn_ended
from tests.support import Repo


def test_a_calls_workdir_opens_no_other_session(repo, hooked):
    add_test(repo, "d")
    other, linked = Repo.create(repo.path.parent / "other"), repo.path.parent / "linked"
    add_test(other)
    repo.git("worktree", "add", "-q", str(linked))
    rig = hooked("codex")
    folders = (other.path, linked / "d", repo.path / "d")
    rig.ask("Test all", [rig.tools.shell(TESTS, workdir=str(folder)) for folder in folders])
    assert (len(repo.snaps.sessions()), other.snaps.sessions(), len(rig.test_runs())) == (1, [], 1)


def test_a_session_name_that_the_daemon_kept_is_not_believed(repo, hooked):
    rig = hooked("codex")
    rig.model.script("Make one", rig.tools.write("one", "1\n"))
    shared = ("codex", "--dangerously-bypass-approvals-and-sandbox")
    rig.open_terminal("env", "GIT_SNAP_SESSION=earlier", *shared, ready="Trust all and continue")
    rig.press("2")
    rig.press("Enter")
    rig.wait_for(rig.tools.ready)
    rig.open_terminal(*shared, ready=rig.tools.ready)
    rig.type("Make one")
    rig.wait_for("codex --no-daemon")
    wait_until(lambda: turn_ended(rig), rig.screen)
    assert [session.name[:6] for session in repo.snaps.sessions()] == ["codex-"]
    assert labels(rig) == ["Make one"]


def test_without_the_daemon_the_environment_names_the_session(repo, hooked):
    rig = hooked("codex")
    rig.model.script("Make one", rig.tools.write("one", "1\n"))
    rig.open_terminal("env", "GIT_SNAP_SESSION=named", *rig.tools.interactive, ready=rig.tools.ready)
    rig.type("Make one")
    wait_until(lambda: turn_ended(rig), rig.screen)
    assert [session.name for session in repo.snaps.sessions()] == ["named"]
