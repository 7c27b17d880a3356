"""The brief reaches the model again after a compaction and after a clear."""

import pytest

from tests.real_agents.rig import wait_until
from tests.real_agents.scenes import GOAL, labels, save_brief, say

# Its command to compact, what its screen then shows, and its command to clear.
COMMANDS = {
    "copilot": ("/compact", "Compaction completed", "/clear"),
    "kilo": ("/compact", "Compaction ·", "/new"),
    "opencode": ("/compact", "Compaction ·", "/new"),
    "opencode2": ("/compact", "Compaction ·", "/new"),
    "pi": ("/compact", "Compacted from", "/new"),
    "qwen": ("/compress", "compressed from", "/clear"),
}
REMINDER = "git snap has a checkpoint"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_compaction_and_a_clear(name, repo, hooked):
    save_brief(repo)
    rig, (compact, compacted, clear) = hooked(name), COMMANDS[name]
    rig.model.tokens = 50_000  # or a summary saves nothing
    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    say(rig, "First thing")
    say(rig, "Second thing")
    rig.type(compact, until=lambda: compacted in rig.screen())
    say(rig, "Third thing")
    assert rig.model.heard("Nothing much.") and rig.model.heard(GOAL) and rig.model.heard(REMINDER) == 1
    assert labels(rig) == ["First thing", "Second thing", "Third thing"]
    rig.type(clear, until=lambda: "Third thing" not in rig.screen())
    say(rig, "Fourth thing")
    assert [rig.model.heard(text) for text in ("Third thing", GOAL, REMINDER)] == [0, 1, 0]
    wait_until(lambda: [session.state for session in repo.snaps.sessions()].count("open") == 1)
