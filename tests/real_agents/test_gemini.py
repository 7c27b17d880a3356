import json

from tests.real_agents.rig import wait_until
from tests.real_agents.scenes import GOAL, labels, save_brief, turn_ended


def test_the_brief_comes_after_a_clear_and_a_failed_compression_is_not_called_one(repo, hooked):
    save_brief(repo)
    rig = hooked("gemini")

    def say(prompt):
        rig.model.script(prompt, f"Heard: {prompt}")
        rig.type(prompt)
        rig.wait_for(f"Heard: {prompt}")
        wait_until(lambda: turn_ended(rig))

    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    say("First thing")
    rig.type("/clear")
    wait_until(lambda: "First thing" not in rig.screen() and "/clear" not in rig.screen(), rig.screen)
    say("Second thing")
    assert [rig.model.heard(text) for text in ("First thing", GOAL, "compacted")] == [0, 1, 0]
    rig.type("/compress")
    wait_until(lambda: any(text in rig.screen() for text in ("not beneficial", "Nothing to")), rig.screen)
    say("Third thing")
    assert [rig.model.heard(text) for text in ("just compacted", "may have been compacted")] == [0, 1]
    assert labels(rig) == ["First thing", "Second thing", "Third thing"]


def test_no_hook_runs_for_a_model_request_or_a_read(repo, hooked):
    rig = hooked("gemini")
    file = rig.home / ".gemini/settings.json"
    settings = json.loads(file.read_text())
    for event, (group,) in settings["hooks"].items():
        group["hooks"][0]["command"] = f"echo {event} >> ~/fired; {group['hooks'][0]['command']}"
    file.write_text(json.dumps(settings))
    rig.ask("Look", rig.tools.read("a"), rig.tools.shell("true"))
    fired = (rig.home / "fired").read_text().split()
    assert fired == ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"]
