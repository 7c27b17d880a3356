"""Work that the agent hands to a subagent or leaves in the background belongs to its turn."""

import pytest

from tests.real_agents.model import Call
from tests.real_agents.scenes import TEST_FILE, background_tests, idling

SUBAGENTS = {
    "copilot": ("task", {"name": "helper", "agent_type": "general-purpose"}),
    "opencode": ("task", {"subagent_type": "general"}),
    "opencode2": ("subagent", {"agent": "general"}),
    "qwen": ("agent", {"subagent_type": "general-purpose", "run_in_background": False}),
}


@pytest.mark.parametrize("name", SUBAGENTS)
def test_a_subagents_work_is_undone_with_the_turn(name, repo, hooked):
    rig, before = hooked(name), repo.files()
    tool, arguments = SUBAGENTS[name]
    rig.model.script("Do the errand", rig.tools.write("theirs", "x\n"))
    errand = Call(tool, {"description": "An errand", "prompt": "Do the errand", **arguments})
    rig.ask("Delegate it", errand, rig.tools.write("mine", "x\n"))
    assert len(repo.snaps.sessions()) == 1
    assert [(turn.message, turn.paths) for turn in rig.turns()] == [("Delegate it", ("mine", "theirs"))]
    repo.snap("undo", "--yes")
    assert repo.files() == before


@pytest.mark.parametrize(
    ("name", "option", "code"),
    [("opencode2", "background", 1), ("qwen", "background", 1), ("gemini", "is_background", None)],
)
def test_tests_in_the_background(name, option, code, repo, hooked):
    repo.write("test_a.py", TEST_FILE)
    rig = hooked(name)
    rig.ask(
        "Run the tests", background_tests(rig, **{option: True}), idling(rig, "Run the tests", rig.test_runs)
    )
    assert [(run.summary.failed, run.exit_code) for run in rig.test_runs()] == [(1, code)]
    assert len(rig.turns()) == 1
