"""Where each agent reads its skills, hooks and MCP servers."""

from __future__ import annotations

import os
from pathlib import Path


def user_folder(agent: str) -> Path:
    if agent == "gemini":
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    moved = os.environ.get("CLAUDE_CONFIG_DIR" if agent == "claude" else "CODEX_HOME")
    return Path(moved) if moved else Path.home() / f".{agent}"


def files_of(agent: str, project: Path | None) -> dict[str, Path]:
    """By part."""
    top = project or Path.home()
    folder = project / f".{agent}" if project else user_folder(agent)
    skills = top / ".agents" if agent == "codex" else folder
    if agent == "codex":
        hooks, mcp = folder / "hooks.json", folder / "config.toml"
    elif agent == "gemini":
        hooks = mcp = folder / "settings.json"
    else:
        own = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else top) / ".claude.json"
        hooks, mcp = folder / "settings.json", project / ".mcp.json" if project else own
    return {"skill": skills / "skills/git-snap/SKILL.md", "hooks": hooks, "mcp": mcp}
