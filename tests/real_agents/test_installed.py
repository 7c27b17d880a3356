"""What install writes is read by the real programs."""

import json
import re

import pytest

from tests.real_agents.scenes import TEST_FILE, TESTS, idling
from tests.support import BRIEF


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("name", ["copilot", "opencode", "opencode2", "kilo", "qwen", "pi"])
def test_the_hooks_the_skill_and_the_server_are_found(name, scope, repo, start):
    pytest.importorskip("mcp")
    repo.write("test_a.py", TEST_FILE)
    repo.snap("pre", "earlier")
    repo.snap("save", "--yes", "-", stdin=BRIEF)
    rig = start(name)
    if scope == "user":  # with the project's hooks too, so that each event comes twice
        rig.install("--project")
        repo.sh("rm -r .agents")
    rig.install("--mcp", *["--project"] * (scope == "project"))

    def has_the_server():
        return re.search(r"git.snap\W{0,4}_*checkpoint|mcp__git.snap", json.dumps(rig.model.requests[-1]))

    while_the_server_starts = idling(rig, "Write it", has_the_server)
    rig.ask("Write it", rig.tools.write("new", "new\n"), while_the_server_starts, rig.tools.shell(TESTS))

    assert rig.model.heard("Make login survive a lost token.") == 1
    assert [len(repo.snaps.session().records(kind=kind)) for kind in ("turn", "backup", "test")] == [1, 1, 1]
    hooks = [(h["state"], bool(h["lastFiredAt"])) for h in repo.snap("status", "--json").json["agents"]]
    assert hooks == [("current", True)] * (2 if scope == "user" else 1)
    assert rig.model.heard("Saves and reads briefs with git snap")
    assert has_the_server()
