"""The skill, the hooks and the MCP entry, each as a change to the text of a file.

With `program` they add or update what is ours, and with None they remove it. A file that cannot take the
change raises ValueError.
"""

import json
import os
import re
import shlex
from collections.abc import MutableMapping
from importlib.resources import files
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gitsnap.agents.adapter import Adapter
from gitsnap.agents.json_text import read_member, with_member
from gitsnap.recorder.events import START

NAME = "git-snap"
_SKILL_MARK = "installed-by: gitsnap"
_MISSING = "git snap could not start, so nothing is recorded. Run git snap install again, with --hooks."


def _skill(text: str, adapter: Adapter, program: str | None) -> str:
    if text and _SKILL_MARK not in text:
        if program:
            raise ValueError("it is a skill that gitsnap did not write")
        return text
    ours = files("gitsnap.agents").joinpath("SKILL.md").read_text(encoding="utf-8") if program else ""
    return text if text.replace("\r\n", "\n") == ours else ours


def _hook_group(adapter: Adapter, kind: str, program: str) -> dict[str, Any]:
    # Agents read a failing command as a veto, and Cursor an empty reply too. A teammate who gets a
    # project's hooks may not use gitsnap at all, so only the user's own hooks complain.
    fallback = json.dumps({"systemMessage": _MISSING} if kind == START and os.path.isabs(program) else {})
    handler = {
        "type": "command",
        "command": f"{shlex.quote(program)} hook {adapter.name} || echo '{fallback}'",
        "timeout": adapter.timeout(kind),
    }
    matcher = adapter.matcher(kind)
    return {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}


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


def _hook_groups(text: str, adapter: Adapter, program: str | None) -> str:
    events = read_member(text, "hooks")
    for name, kind in adapter.events.items():
        groups = events.get(name, [])
        if not isinstance(groups, list):
            raise ValueError(f'"hooks.{name}" is not a list')
        wanted = [_hook_group(adapter, kind, program)] if program else []
        others = _without_our_handlers(groups, adapter.name)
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


def _json_servers(text: str, adapter: Adapter, program: str | None) -> str:
    servers = read_member(text, "mcpServers")
    _set_server(servers, program)
    return with_member(text, "mcpServers", servers)


def _toml_servers(text: str, adapter: Adapter, program: str | None) -> str:
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise ValueError(error) from None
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


EDITORS = {
    "skill": _skill,
    "hook-groups": _hook_groups,
    "json-servers": _json_servers,
    "toml-servers": _toml_servers,
}
