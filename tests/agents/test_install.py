import json
import os
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
import tomlkit

from gitsnap.agents import install as installer
from gitsnap.agents.adapters import ADAPTERS, INSTALLABLE
from tests.support import Repo, refusal

AGENTS = ("claude", "codex", "gemini")
SKILL = ".agents/skills/git-snap/SKILL.md"
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "git snap hook claude"}]}
needs_mcp = pytest.mark.skipif(not find_spec("mcp"), reason="the MCP SDK needs Python 3.11")


def install(*targets, hooks=True, mcp=False, project=False, dry_run=False):
    return installer.install(targets, hooks=hooks, mcp=mcp, project=project, dry_run=dry_run).changes


def uninstall(*targets, project=False):
    return installer.uninstall(targets, project=project, dry_run=False).changes


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_SNAP_DIR", str(tmp_path / "data"))
    return Repo(Path.home())


@needs_mcp
def test_everything_goes_in_once_and_comes_out_without_a_trace(home):
    before = set(home.path.rglob("*"))
    planned = install(*AGENTS, mcp=True, dry_run=True)
    assert set(home.path.rglob("*")) == before
    assert install(*AGENTS, mcp=True) == planned
    assert sorted(home.files()) == [
        ".agents/skills/git-snap/SKILL.md",
        ".claude.json",
        ".claude/settings.json",
        ".claude/skills/git-snap/SKILL.md",
        ".codex/config.toml",
        ".codex/hooks.json",
        ".gemini/settings.json",
        ".gemini/skills/git-snap/SKILL.md",
        ".gitconfig",
    ]
    server = {"git-snap": {"command": shutil.which("git-snap"), "args": ["mcp"]}}
    gemini = json.loads(home.read(".gemini/settings.json"))
    assert tomlkit.parse(home.read(".codex/config.toml"))["mcp_servers"] == gemini["mcpServers"] == server
    assert gemini["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"] == 60_000
    assert install(*AGENTS, mcp=True) == ()
    uninstall()
    assert set(home.path.rglob("*")) == before


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '\ufeff{\r\n    "model": "é",\r\n    "n": [1e3, 2]\r\n}\r\n',
        '{"hooks": {"Stop": []}, "z": 1}',
        json.dumps({"a": 1, "hooks": {"PreToolUse": [THEIRS]}}, indent="\t"),
    ],
)
def test_settings_as_people_save_them(home, text):
    home.write("dotfiles/claude.json", text)
    home.sh(
        "chmod 640 dotfiles/claude.json; mkdir .claude; ln -s ../dotfiles/claude.json .claude/settings.json"
    )
    before = home.files()
    backup = install("claude")[1].backup
    assert Path(backup).read_bytes() == text.encode()
    mode, content = home.files()["dotfiles/claude.json"]
    assert (mode, len(json.loads(content)["hooks"])) == (0o640, len(ADAPTERS["claude"].events))
    if "\r" in text:
        assert content.decode().startswith(
            text.removesuffix("\r\n}\r\n") + ',\r\n    "hooks": {\r\n        "'
        )
    uninstall("claude")
    assert home.files() == before


COMMENTED = """\
// mine: "hooks": {
{
  "url": "https://example.invalid/*", /* kept */
  "hooks": {
    // why it is here
    "SessionStart": [
      {"hooks": [{"type": "command", "command": "true"}]} // and this
    ]
  },
  "mcp": {
    // none yet
  },
  "model": "x"%s // the last
}
"""


@needs_mcp
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "path", "comma"),
    [
        ("gemini", ".gemini/settings.json", ""),
        ("qwen", ".qwen/settings.json", ""),
        ("opencode", ".config/opencode/opencode.json", ","),
    ],
)
def test_comments_stay_where_the_agent_allows_them(home, name, path, comma, newline):
    text = (COMMENTED % comma).replace("\n", newline)
    home.write(path, text)
    install(name, mcp=True)
    assert install(name, mcp=True) == ()
    assert all(comment in home.read(path) for comment in re.findall("// .*", text))
    home.write(path, home.read(path).replace('"x"', '"y"'))  # so that the backup cannot be used
    uninstall(name)
    assert home.read(path) == text.replace('"x"', '"y"')


def test_uninstall_keeps_what_the_user_had_and_added_since(home):
    home.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [THEIRS]}}))
    install("claude")
    settings = json.loads(home.read(".claude/settings.json"))
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    home.write(".claude/settings.json", json.dumps({**settings, "model": "x"}))
    uninstall("claude")
    hooks = {"PreToolUse": [THEIRS], "Stop": [{"hooks": THEIRS["hooks"]}]}
    assert json.loads(home.read(".claude/settings.json")) == {"hooks": hooks, "model": "x"}


@needs_mcp
def test_codex_config_keeps_its_comments_and_other_servers(home):
    text = (
        '# mine\r\nmodel = "x"\r\n\r\n[mcp_servers.other]\r\ncommand = "o"  # keep\r\n\r\n[tui]\r\na = 1\r\n'
    )
    home.write(".codex/config.toml", text)
    install("codex", mcp=True)
    installed = home.read(".codex/config.toml")
    assert list(tomlkit.parse(installed)["mcp_servers"]) == ["other", "git-snap"]
    home.write(".codex/config.toml", installed + "b = 2\r\n")
    uninstall("codex")
    assert home.read(".codex/config.toml") == text + "b = 2\r\n"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".gemini/settings.json", '{"a": 1,}'),
        (".claude/settings.json", "{} // Claude Code would not read this"),
        (".gemini/settings.json", "[]"),
        (".gemini/settings.json", '{"hooks": {"BeforeTool": 1}}'),
        (".gemini/settings.json", "{}".encode("utf-16")),
        (".gemini/skills/git-snap/SKILL.md", "someone else's"),
        (".copilot/hooks/git-snap.json", '{"version": 1}'),
        (".pi/agent/extensions/git-snap.js", "// someone else's"),
    ],
)
def test_one_file_that_cannot_be_edited_stops_every_write(home, path, content):
    home.write(path, content)
    before = home.files()
    assert path in refusal("bad-settings", install, *INSTALLABLE).message
    assert uninstall() == ()
    assert home.files() == before


def test_hooks_of_a_program_that_is_gone_warn_and_are_replaced(home, tmp_path):
    link = tmp_path / "it's gone/git-snap"
    link.parent.mkdir()
    link.symlink_to(shutil.which("git-snap"))
    assert home.run(str(link), "install", "gemini", "--hooks").code == 0
    link.unlink()
    hooks = json.loads(home.read(".gemini/settings.json"))["hooks"]
    assert (
        "could not start"
        in json.loads(home.sh(hooks["SessionStart"][0]["hooks"][0]["command"]))["systemMessage"]
    )
    assert home.sh(hooks["BeforeTool"][0]["hooks"][0]["command"]) == "{}"
    install("gemini")
    assert "gone" not in home.read(".gemini/settings.json")
    uninstall("gemini")
    assert not home.exists(".gemini")


def test_project_files_name_no_machine_and_a_teammate_can_remove_them(repo):
    planned = repo.snap("install", "claude", "--hooks", "--project", "-n", cwd="d").out
    assert "Would create" in planned and "git-snap hook claude" in planned
    result = repo.snap("install", "claude", "--hooks", "--project", "--json", cwd="d").json
    assert list(result) == ["dryRun", "changes", "notes"]
    assert list(result["changes"][0]) == ["target", "parts", "path", "action", "diff", "backup"]
    assert '"git-snap hook claude || ' in repo.read(".claude/settings.json")
    repo.commit("hooks")
    other = repo.clone("other", source=str(repo.path))
    other.snap("uninstall", "--project")
    assert other.git("diff", "--name-status", "HEAD~") == ""


def test_no_name_means_the_agents_that_are_set_up(home, monkeypatch):
    refusal("bad-usage", install)
    os.mkdir(home.path / "moved")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home.path / "moved"))
    install()
    assert sorted(home.files()) == [".gitconfig", "moved/settings.json", "moved/skills/git-snap/SKILL.md"]


def test_git_gets_the_notes_ref_and_keeps_what_it_had(repo, monkeypatch):
    refusal("no-work-tree", install, "git", hooks=False)
    monkeypatch.chdir(repo.path)
    repo.sh("git config notes.rewriteRef refs/notes/mine; git config notes.displayRef refs/notes/snapshots")
    before = repo.users_state()
    install("git", hooks=False)
    assert repo.git("config", "--get-all", "notes.rewriteRef") == "refs/notes/mine\nrefs/notes/snapshots"
    assert install("git", hooks=False) == ()
    uninstall("git")
    assert repo.users_state() == before


@needs_mcp
@pytest.mark.parametrize("project", [False, True])
@pytest.mark.parametrize("names", [[name] for name in INSTALLABLE] + [INSTALLABLE], ids=" ".join)
def test_each_agent_comes_and_goes(home, repo, monkeypatch, names, project):
    monkeypatch.chdir(repo.path)
    top = repo if project else home
    before = set(top.path.rglob("*"))
    changes = install(*names, mcp=True, project=project)
    assert {part for change in changes for part in change.parts} == {"skill", "hooks", "mcp"}
    assert install(*names, mcp=True, project=project) == ()
    uninstall(*names, project=project)
    assert set(top.path.rglob("*")) == before


def test_a_shared_skill_goes_with_its_last_agent(home):
    before = set(home.path.rglob("*"))
    install("codex", "pi", hooks=False)
    install("qwen", hooks=False)
    assert uninstall("kilo") == ()
    for name in ("pi", "qwen", "codex"):
        assert "installed-by: gitsnap" in home.read(SKILL)
        uninstall(name)
    assert set(home.path.rglob("*")) == before


def test_a_skill_that_names_no_agent_stays_for_codex(home):
    home.write(SKILL, "---\nmetadata:\n  installed-by: gitsnap\n---\nAs in version 1.0.\n")
    assert uninstall("pi") == ()
    install("pi", "qwen")
    uninstall("pi")
    assert home.read(SKILL).endswith("<!-- installed for: codex qwen -->\n")
    uninstall("qwen", "codex")
    assert not home.exists(SKILL)


def test_a_skill_folder_that_is_shared_through_a_link(home):
    home.sh("mkdir -p .agents/skills .claude; ln -s ../.agents/skills .claude/skills")
    install("claude", "pi")
    uninstall("claude")
    assert home.exists(SKILL)
    uninstall("pi")
    assert not home.exists(SKILL)


@needs_mcp
def test_opencode_keeps_its_other_servers(home):
    path, theirs = ".config/opencode/opencode.json", {"type": "remote", "url": "https://example.invalid"}
    home.write(path, json.dumps({"mcp": {"git-snap": theirs}}))
    refusal("bad-settings", lambda: install("opencode", mcp=True))
    assert uninstall("opencode") == ()
    home.write(path, json.dumps({"mcp": {"other": theirs}}))
    install("opencode", mcp=True)
    home.write(path, json.dumps({**json.loads(home.read(path)), "model": "x"}))
    uninstall("opencode")
    assert json.loads(home.read(path)) == {"mcp": {"other": theirs}, "model": "x"}


def test_the_help_names_every_agent(home):
    assert set(INSTALLABLE) <= set(re.findall(r"\w+", home.snap("install", "-h").out))
