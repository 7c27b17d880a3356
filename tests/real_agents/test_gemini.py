import json

from tests.real_agents.scenes import GOAL, block_first_stop, labels, save_brief, say


def test_the_brief_comes_after_a_clear_and_a_failed_compression_is_not_called_one(repo, hooked):
    save_brief(repo)
    rig = hooked("gemini")
    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    say(rig, "First thing")
    rig.type("/clear", until=lambda: "First thing" not in rig.screen() and "/clear" not in rig.screen())
    say(rig, "Second thing")
    assert [rig.model.heard(text) for text in ("First thing", GOAL, "compacted")] == [0, 1, 0]
    rig.type(
        "/compress", until=lambda: any(text in rig.screen() for text in ("not beneficial", "Nothing to"))
    )
    say(rig, "Third thing")
    assert not rig.model.heard("compacted")
    assert labels(rig) == ["First thing", "Second thing", "Third thing"]


def test_the_brief_comes_once_after_a_compression_that_nobody_asked_for(repo, hooked):
    def of_length(tokens):
        return lambda: setattr(rig.model, "tokens", tokens) or rig.tools.shell(f"echo {tokens}")

    save_brief(repo)
    rig = hooked("gemini")
    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    say(rig, "First thing")
    say(rig, "Second thing", of_length(900_000), of_length(9))
    assert rig.model.heard("Nothing much.") and not rig.model.heard(GOAL)
    for prompt in ("Third thing", "Fourth thing"):
        say(rig, prompt)
        assert [rig.model.heard(text) for text in (GOAL, "was just compacted")] == [1, 1]


def test_in_a_terminal_a_blocked_stop_begins_no_turn_and_a_prompt_does(repo, hooked):
    rig = hooked("gemini")
    block_first_stop(rig.home / ".gemini/settings.json")
    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    say(rig, "Do both", rig.tools.write("one", "1\n"), "Half is enough.", rig.tools.write("two", "2\n"))
    say(rig, "One more", rig.tools.write("three", "3\n"))
    assert [(t.message, t.paths) for t in rig.turns()] == [
        ("Do both", ("one", "two")),
        ("One more", ("three",)),
    ]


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
