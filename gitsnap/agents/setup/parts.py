"""The skill, the hooks and the MCP entry, each as a change to the text of a file.

With `program` they add or update what is ours, and with None they remove it. A file that cannot take the
change raises ValueError.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import MutableMapping
from importlib.resources import files
from typing import Any

import tomlkit

from gitsnap.agents.protocols import END, PROTOCOLS, START
from gitsnap.agents.setup.json_text import read_member, with_member

NAME = "git-snap"
_SKILL_MARK = "installed-by: gitsnap"
_TIMEOUT_SECONDS = 60
_CODEX_LONGEST_END = 3
_MISSING = "git snap could not start, so nothing is recorded. Run git snap install again, with --hooks."


def skill(text: str, agent: str, program: str | None) -> str:
    if text and _SKILL_MARK not in text:
        if program:
            raise ValueError("it is a skill that gitsnap did not write")
        return text
    ours = files("gitsnap.agents").joinpath("SKILL.md").read_text(encoding="utf-8") if program else ""
    return text if text.replace("\r\n", "\n") == ours else ours


def _hook_group(agent: str, kind: str, program: str) -> dict[str, Any]:
    # Agents read a failing command as a veto, and Cursor an empty reply too. A teammate who gets a
    # project's hooks may not use gitsnap at all, so only the user's own hooks complain.
    fallback = json.dumps({"systemMessage": _MISSING} if kind == START and os.path.isabs(program) else {})
    seconds = _CODEX_LONGEST_END if (agent, kind) == ("codex", END) else _TIMEOUT_SECONDS
    handler = {
        "type": "command",
        "command": f"{shlex.quote(program)} hook {agent} || echo '{fallback}'",
        "timeout": seconds * 1000 if agent == "gemini" else seconds,
    }
    tools = "|".join(PROTOCOLS[agent].tools.get(kind, ()))
    matcher = tools if agent == "claude" else f"^({tools})$"
    return {"matcher": matcher, "hooks": [handler]} if tools else {"hooks": [handler]}


def _without_our_handlers(groups: list[Any], agent: str) -> list[Any]:
    def is_ours(handler: object) -> bool:
        command = str(handler.get("command")) if isinstance(handler, dict) else ""
        return bool(re.search(rf"(?:^|/){NAME}'? hook {agent} \|\| echo '\{{.*\}}'$", command))

    kept = []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(is_ours, handlers)):
            kept.append(group)
        elif others := [handler for handler in handlers if not is_ours(handler)]:
            kept.append({**group, "hooks": others})
    return kept


def hooks(text: str, agent: str, program: str | None) -> str:
    events = read_member(text, "hooks")
    for name, kind in PROTOCOLS[agent].events.items():
        groups = events.get(name, [])
        if not isinstance(groups, list):
            raise ValueError(f'"hooks.{name}" is not a list')
        wanted = [_hook_group(agent, kind, program)] if program else []
        others = _without_our_handlers(groups, agent)
        if [group for group in groups if group not in wanted] == others and all(g in groups for g in wanted):
            continue  # Codex ties its trust in a hook to its position, so nothing is moved needlessly
        events[name] = others + wanted
        if not events[name]:
            del events[name]
    return with_member(text, "hooks", events)


def _set_server(servers: MutableMapping[str, Any], program: str | None) -> None:
    entry = servers.get(NAME)
    ours = (
        isinstance(entry, dict)
        and os.path.basename(str(entry.get("command"))) == NAME
        and entry.get("args") == ["mcp"]
    )
    if program is None:
        if ours:
            del servers[NAME]
    elif entry is None:
        servers[NAME] = {"command": program, "args": ["mcp"]}
    elif not ours:
        raise ValueError(f"it has another MCP server named {NAME}")
    elif entry["command"] != program:
        entry["command"] = program


def mcp(text: str, agent: str, program: str | None) -> str:
    if agent == "codex":
        return _toml_mcp(text, program)
    servers = read_member(text, "mcpServers")
    _set_server(servers, program)
    return with_member(text, "mcpServers", servers)


def _toml_mcp(text: str, program: str | None) -> str:
    document = tomlkit.parse(text)
    before = document.unwrap()
    if not isinstance(before.get("mcp_servers", {}), dict):
        raise ValueError("mcp_servers is not a table")
    if program and "mcp_servers" not in document:
        document["mcp_servers"] = tomlkit.table(is_super_table=True)
    _set_server(document.get("mcp_servers", {}), program)
    if document.unwrap() == before:
        return text
    changed = document.as_string()
    return re.sub(r"\r?\n", "\r\n", changed) if "\r\n" in text else changed
