"""What install writes is read by the real programs."""

import json
import re

import pytest

from tests.support import BRIEF

NAMES = ["copilot", "opencode", "opencode2", "kilo", "qwen", "pi"]


@pytest.mark.parametrize("name", NAMES)
def test_the_users_and_the_projects_hooks_together_count_once(name, repo, hooked):
    repo.snap("pre", "earlier")
    repo.snap("save", "--yes", "-", stdin=BRIEF)
    rig = hooked(name)
    rig.install("--project")
    repo.write("test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n")
    rig.ask("Write it", rig.tools.write("new", "new\n"), rig.tools.shell("python -B -m unittest test_a"))
    assert rig.model.heard("Make login survive a lost token.") == 1
    assert [len(repo.snaps.session().records(kind=kind)) for kind in ("turn", "backup", "test")] == [1, 1, 1]
    hooks = repo.snap("status", "--json").json["agents"]
    assert [(each["state"], bool(each["lastFiredAt"])) for each in hooks] == [("current", True)] * 2


@pytest.mark.parametrize("scope", [[], ["--project"]], ids=["user", "project"])
@pytest.mark.parametrize("name", NAMES)
def test_the_hooks_the_skill_and_the_server_are_found(name, scope, repo, start):
    pytest.importorskip("mcp")
    rig = start(name)
    rig.install("--mcp", *scope)
    rig.ask("Wait a little", rig.tools.shell("sleep 8"))
    request = json.dumps(rig.model.requests[-1])
    assert len(rig.turns()) == 1
    assert "brief me" in request
    assert re.search(r"git.snap\W{0,4}_*checkpoint|mcp__git.snap", request), re.findall(r".{60}git.snap.{60}", request)
