"""What `status` says of each agent's hooks."""

import json
import shutil
from pathlib import Path

from gitsnap.agents.adapters import INSTALLABLE
from tests.agents.players import Claude, Codex
from tests.support import Repo


def states(repo):
    return [(hooks["agent"], hooks["state"]) for hooks in repo.snap("status", "--json").json["agents"]]


def test_every_agents_hooks_are_current_once_installed(repo):
    repo.snap("install", *INSTALLABLE)
    assert states(repo) == []
    repo.snap("install", *INSTALLABLE, "--hooks")
    repo.snap("install", *INSTALLABLE, "--hooks", "--project")
    assert states(repo) == [(name, "current") for name in INSTALLABLE for _ in range(2)]
    assert "pi (project): current, never fired here" in repo.snap("status").out


def test_codex_gets_its_hint_until_a_hook_has_fired(repo):
    agent = Codex(repo)
    shown = repo.snap("status").out
    assert "codex: current, never fired here" in shown and "/hooks" in shown
    agent.start()
    shown = repo.snap("status").out
    assert "codex: current, last fired just now" in shown and "/hooks" not in shown
    assert [(h.agent, h.state) for h in repo.snaps.status().agents if h.last_fired_at] == [
        ("codex", "current")
    ]
    repo.snap("uninstall", "codex")
    repo.snap("install", "codex", "--hooks")
    assert "/hooks" in repo.snap("status").out


def test_hooks_that_need_attention(repo, tmp_path):
    home, link = Repo(Path.home()), tmp_path / "it's gone/git-snap"
    link.parent.mkdir()
    link.symlink_to(shutil.which("git-snap"))
    repo.run(str(link), "install", "copilot", "pi", "--hooks")
    assert states(repo) == [("copilot", "current"), ("pi", "current")]
    link.unlink()
    repo.snap("install", "claude", "kilo", "qwen", "--hooks")
    settings = json.loads(home.read(".claude/settings.json"))
    settings["hooks"]["PostToolUse"][0]["matcher"] = "Bash"  # as in version 1.0
    home.write(".claude/settings.json", json.dumps(settings))
    home.sh("echo // older >> .config/kilo/plugins/git-snap.js; echo , >> .qwen/settings.json")
    assert dict(states(repo)) == {
        "claude": "outdated",
        "copilot": "broken",
        "kilo": "outdated",
        "qwen": "unreadable",
        "pi": "broken",
    }
    assert "git snap install claude --hooks" in repo.snap("status").out
    repo.snap("install", "claude", "copilot", "kilo", "pi", "--hooks")
    assert [name for name, state in states(repo) if state != "current"] == ["qwen"]


def test_with_hooks_the_first_step_is_to_start_the_agent(repo):
    def hints():
        results = (repo.snap(command, code=None) for command in ("status", "list", "report", "log"))
        return [result.out + result.err for result in results]

    assert all("git snap pre" in hint for hint in hints())
    repo.snap("install", "codex", "--hooks")
    assert all("start codex here" in hint and "git snap pre" not in hint for hint in hints())


def test_hooks_that_were_removed_are_not_listed(repo):
    Codex(repo).start()
    start = Claude(repo).payload("sessionStart", cursor_version="1")
    repo.snap("hook", "claude", stdin=start)
    assert states(repo) == [("claude", "current"), ("codex", "current"), ("cursor", None)]
    repo.snap("uninstall", "codex", "claude")
    assert states(repo) == []
