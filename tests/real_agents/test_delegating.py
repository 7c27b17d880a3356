"""Work that the agent hands to a subagent or leaves in the background belongs to its turn."""

import pytest

from tests.real_agents.model import Call
from tests.real_agents.scenes import TEST_FILE, TESTS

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


@pytest.mark.parametrize("name", ["opencode2", "qwen"])
def test_tests_in_the_background(name, repo, hooked):
    repo.write("test_a.py", TEST_FILE)
    rig = hooked(name)
    wait = rig.tools.shell("python -c 'import time; time.sleep(3)'")
    rig.ask("Run the tests", rig.tools.shell(f"sleep 1; {TESTS}", background=True), wait, wait)
    assert [(run.summary.failed, run.exit_code) for run in rig.test_runs()] == [(1, 1)]
    assert len(rig.turns()) == 1
