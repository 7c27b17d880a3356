"""Agents whose end is not told in every mode."""

from tests.real_agents.model import DONE
from tests.real_agents.rig import wait_until
from tests.real_agents.scenes import turn_ended


def test_qwen_posts_when_it_is_left_in_a_terminal(repo, hooked):
    rig = hooked("qwen")
    rig.model.script("Write it", rig.tools.write("new", "new\n"))
    rig.open_terminal("qwen", "--yolo", "-i", "Write it", ready=DONE)
    wait_until(lambda: turn_ended(rig))
    assert [session.state for session in repo.snaps.sessions()] == ["open"]
    rig.quit()
    assert repo.snaps.session().report().files_added == ("new",)


def test_opencodes_shared_server_posts_when_the_next_conversation_begins_or_it_stops(repo, hooked):
    rig = hooked("opencode2")
    rig.tools.command, rig.tools.tells_of_its_end = ("opencode", "run"), False
    rig.env["GIT_SNAP_SESSION"] = "of-the-first-run"
    for name in ("one", "two"):
        rig.ask(f"Write {name}", rig.tools.write(name, "new\n"))
        assert [turn.paths for turn in rig.turns()] == [(name,)]
    posted = [repo.snaps.session(info.name) for info in repo.snaps.sessions() if info.state == "closed"]
    assert [session.report().files_added for session in posted] == [("one",)]
    rig.run("opencode", "service", "stop")
    rig.wait_for_posts()
    assert [session.name[:9] for session in repo.snaps.sessions()] == ["opencode-"] * 2
