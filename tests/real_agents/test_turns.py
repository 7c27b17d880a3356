"""All that an agent does for one prompt is one turn, and none of it is lost."""

import json
import time

import pytest

from tests.real_agents.model import Call
from tests.real_agents.rig import wait_until
from tests.real_agents.scenes import block_first_stop, labels, turn_ended

HOOKS = {
    "codex": ".codex/hooks.json",
    **{name: f".{name}/settings.json" for name in ("claude", "gemini", "qwen")},
}
both = pytest.mark.parametrize("name", ["claude", "codex"])


@both
def test_a_file_that_the_agent_wrote_and_then_cleaned_away_comes_back(name, repo, hooked):
    rig = hooked(name)
    repo.write("a", "the user's unsaved work\n")
    rig.ask(
        "Tidy up", rig.tools.write("new", "an hour\n"), rig.tools.shell("git reset --hard; git clean -fd")
    )
    assert (repo.read("a"), repo.exists("new")) == ("a\n", False)
    repo.snap("undo", "@1.2", "--yes")
    assert (repo.read("a"), repo.read("new")) == ("the user's unsaved work\n", "an hour\n")


@pytest.mark.parametrize("name", HOOKS)
def test_work_after_a_blocked_stop_is_in_the_turn(name, repo, hooked):
    rig, before = hooked(name), repo.files()
    block_first_stop(rig.home / HOOKS[name])
    rig.ask("Do both", rig.tools.write("one", "1\n"), "Half is enough.", rig.tools.shell("echo 2 > two"))
    assert [(turn.message, turn.paths) for turn in rig.turns()] == [("Do both", ("one", "two"))]
    repo.snap("undo", "--yes")
    assert repo.files() == before


@both
def test_a_subagent_that_outlasts_the_stop_works_in_the_turn(name, repo, hooked):
    rig, before = hooked(name), repo.files()
    tools = rig.tools
    if name == "claude":
        delegate = Call(
            "Agent", {"description": "Help", "prompt": "Be the helper", "run_in_background": True}
        )
    else:
        delegate = Call("spawn_agent", {"message": "Be the helper"}, "multi_agent_v1")
    rig.model.script("Delegate it", tools.write("one", "1\n"), delegate, "It is under way.")
    rig.model.script(
        "Be the helper",
        lambda: wait_until(lambda: turn_ended(rig)) and tools.write("two", "2\n"),
        tools.shell("echo 3 > three"),
        lambda: repo.write("../helped", "") or "Helped.",
    )
    rig.open_terminal(*tools.interactive, ready=tools.ready)
    rig.type("Delegate it")
    wait_until(lambda: repo.exists("../helped"), rig.screen)
    if name == "claude":  # it would ask before leaving a subagent at work
        wait_until(lambda: rig.model.heard("<task-notification>") and turn_ended(rig), rig.screen)
    rig.quit()
    assert [(turn.message, turn.paths) for turn in rig.turns()] == [("Delegate it", ("one", "three", "two"))]
    repo.snap("undo", "--yes")
    assert repo.files() == before


@both
def test_typing_in_mid_turn_does_not_split_it(name, repo, hooked):
    rig, before = hooked(name), repo.files()
    tools = rig.tools
    waiting = tools.shell("echo 1 > one; until [ -e ../typed ]; do sleep 0.1; done")
    rig.model.script(
        "Begin it", waiting, lambda: wait_until(lambda: repo.exists("../typed")) and tools.shell("true")
    )
    rig.model.script("And another thing", tools.write("two", "2\n"), "Both are made.")
    rig.open_terminal(*tools.interactive, ready=tools.ready)
    rig.type("Begin it")
    wait_until(lambda: repo.exists("one"), rig.screen)
    rig.type("And another thing", until=lambda: tools.queued in rig.screen())
    repo.write("../typed", "")
    rig.wait_for("Both are made.")
    wait_until(lambda: turn_ended(rig))
    rig.quit()
    assert labels(rig) == ["Begin it"]
    assert repo.exists("two")
    repo.snap("undo", "--yes")
    assert repo.files() == before


@pytest.mark.parametrize(("name", "question"), [("claude", "Do you want"), ("opencode", "Allow once")])
def test_what_the_user_saves_before_approving_a_command_stays(name, question, repo, hooked):
    rig = hooked(name)
    rig.model.script("Build it", rig.tools.shell("touch built"))
    if name == "claude":
        rig.open_terminal("claude", "--permission-mode", "default", "Build it", ready=question)
    else:
        asking = {**rig.tools.configuration(), "permission": {"bash": "ask"}}
        (rig.home / ".config/opencode/opencode.json").write_text(json.dumps(asking))
        rig.open_terminal("opencode", "--prompt", "Build it", ready=question)
    repo.write("mine", "1\n")
    time.sleep(6)
    rig.press("Enter")
    wait_until(lambda: turn_ended(rig), rig.screen)
    repo.snap("undo", "--yes")
    assert (repo.exists("mine"), repo.exists("built")) == (True, False)
