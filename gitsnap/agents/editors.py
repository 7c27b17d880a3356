"""The hooks and the MCP entry, each as a change to the text of a file.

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

from gitsnap.agents.adapter import Adapter
from gitsnap.agents.json_text import read_member, with_member, without_comments
from gitsnap.agents.plugin import PluginAdapter
from gitsnap.recorder.events import START

NAME = "git-snap"
_MISSING = "git snap could not start, so nothing is recorded. Run git snap install again, with --hooks."
_OUR_COMMAND = r"((?:.*/)?git-snap'?) hook %s \|\| echo '\{.*\}'"
_PLUGIN_HEADER = (
    "// Written by `git snap install`, which replaces any change. Remove it with `git snap uninstall`.\n"
)


def _if_missing(program: str) -> str:
    """Return the reply at a start if the program is gone. A project's hooks reach people who never had it."""
    return json.dumps({"systemMessage": _MISSING} if os.path.isabs(program) else {})


def _hook_command(adapter: Adapter, kind: str, program: str) -> str:
    # Agents read a failing command as a veto, and Cursor an empty reply too.
    fallback = _if_missing(program) if kind == START else "{}"
    return f"{shlex.quote(program)} hook {adapter.name} || echo '{fallback}'"


def program_in(text: str, adapter: Adapter) -> str | None:
    """Return the program that our hooks in a file call, or None if it has none of ours."""
    if found := re.search(r'(?m)^const COMMAND = \[(".*"), "hook", ', text):
        return str(json.loads(found[1]))
    for string in re.findall(r'"(?:[^"\\\n]|\\.)*"', without_comments(text)):
        if NAME in string and (found := re.fullmatch(_OUR_COMMAND % adapter.name, json.loads(string))):
            return shlex.split(found[1])[0]
    return None


def _whole_file(text: str, adapter: Adapter, ours: str) -> str:
    """Return `ours` in place of a file that holds nothing but our hooks."""
    if text and program_in(text, adapter) is None:
        if ours:
            raise ValueError("gitsnap did not write it")
        return text
    return text if text.replace("\r\n", "\n") == ours else ours


def _hook_file(text: str, adapter: Adapter, program: str | None) -> str:
    if program is None:
        return _whole_file(text, adapter, "")
    hooks = {
        name: [
            {
                "type": "command",
                "bash": _hook_command(adapter, kind, program),
                "timeoutSec": adapter.timeout(kind),
            }
        ]
        for name, kind in adapter.events.items()
    }
    return _whole_file(text, adapter, json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n")


def _plugin(text: str, adapter: Adapter, program: str | None) -> str:
    assert isinstance(adapter, PluginAdapter)
    if program is None:
        return _whole_file(text, adapter, "")
    constants = {
        "COMMAND": [program, "hook", adapter.name],
        "IF_MISSING": _if_missing(program),
        "READING_TOOLS": adapter.reading_tools,
    }
    head = _PLUGIN_HEADER + "".join(
        f"const {name} = {json.dumps(value)}\n" for name, value in constants.items()
    )
    folder = files("gitsnap.agents") / "plugins"
    sources = [(folder / f"{name}.js").read_text(encoding="utf-8") for name in ("send", adapter.plugin)]
    return _whole_file(text, adapter, "\n".join([head, *sources]))


def _hook_group(adapter: Adapter, kind: str, program: str) -> dict[str, Any]:
    handler = {
        "type": "command",
        "command": _hook_command(adapter, kind, program),
        "timeout": adapter.timeout(kind),
    }
    matcher = adapter.matcher(kind)
    return {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}


def _without_our_handlers(groups: list[Any], agent: str) -> list[Any]:
    def is_ours(handler: object) -> bool:
        command = str(handler.get("command")) if isinstance(handler, dict) else ""
        return bool(re.fullmatch(_OUR_COMMAND % agent, command))

    kept = []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(is_ours, handlers)):
            kept.append(group)
        elif others := [handler for handler in handlers if not is_ours(handler)]:
            kept.append({**group, "hooks": others})
    return kept


def _hook_groups(text: str, adapter: Adapter, program: str | None) -> str:
    events = read_member(text, "hooks", adapter.json_extras)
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
    servers = read_member(text, "mcpServers", adapter.json_extras)
    _set_server(servers, program)
    return with_member(text, "mcpServers", servers)


def _local_servers(text: str, adapter: Adapter, program: str | None) -> str:
    servers = read_member(text, "mcp", adapter.json_extras)
    entry = servers.get(NAME, {"type": "local", "command": [NAME, "mcp"]})
    command = entry.get("command") if isinstance(entry, dict) else None
    if not (
        isinstance(command, list) and command[1:] == ["mcp"] and os.path.basename(str(command[0])) == NAME
    ):
        if program:
            raise ValueError(f"it has another MCP server named {NAME}")
    elif program:
        servers[NAME] = {**entry, "command": [program, "mcp"]}
    else:
        servers.pop(NAME, None)
    return with_member(text, "mcp", servers)


def _toml_servers(text: str, adapter: Adapter, program: str | None) -> str:
    import tomlkit  # loads a parser that `status` does not need

    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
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


# The layouts of files that hold nothing of anyone else's.
OWN_FILES = ("skill", "plugin", "hook-file")
EDITORS = {
    "plugin": _plugin,
    "hook-file": _hook_file,
    "hook-groups": _hook_groups,
    "json-servers": _json_servers,
    "local-servers": _local_servers,
    "toml-servers": _toml_servers,
}
