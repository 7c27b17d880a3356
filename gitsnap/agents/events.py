"""An agent's payload as an event, and the reply in that agent's shape."""

from __future__ import annotations

import json
import os
import re
from typing import IO, Any

from gitsnap.agents.protocols import CURSOR, EDIT, PROMPT, PROTOCOLS, START
from gitsnap.errors import SnapError

MAX_PAYLOAD = 64 << 20
_PATH_KEYS = ("file_path", "notebook_path", "path", "target_file")
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


def read_payload(stream: IO[bytes]) -> dict[str, Any]:
    data = stream.read(MAX_PAYLOAD + 1)
    if len(data) > MAX_PAYLOAD:
        while stream.read(1 << 20):  # an agent whose write fails may treat that as a refusal
            pass
        raise SnapError("bad-payload", f"the event is over {MAX_PAYLOAD >> 20} MiB")
    try:
        payload = json.loads(data.decode(errors="replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise SnapError("bad-payload", "the event is not a JSON object", "see: git snap hook -h")
    return payload


def text_at(value: object, *keys: str) -> str:
    """Empty where a field is missing or is no string."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


class Event:
    """`kind` is None for an event or a tool that is not recorded."""

    def __init__(self, agent: str, payload: dict[str, Any]) -> None:
        self.payload = payload
        self.agent = "cursor" if "cursor_version" in payload else agent
        self.protocol = PROTOCOLS.get(self.agent, CURSOR)
        self.name = self.text("hook_event_name")
        self.conversation = self.text("conversation_id") or self.text("session_id") or self.agent
        kind = self.protocol.events.get(self.name)
        tools = self.protocol.tools.get(kind or "")
        self.kind = kind if tools is None or self.text("tool_name") in tools else None

    def text(self, *keys: str) -> str:
        return text_at(self.payload, *keys)

    @property
    def launch_folder(self) -> str:
        """Where the agent was started, for those whose `cwd` wanders or is empty."""
        if self.agent == "cursor":
            roots = self.payload.get("workspace_roots")
            return text_at(roots[0]) if isinstance(roots, list) and roots else ""
        return os.environ.get("CLAUDE_PROJECT_DIR", "") if self.agent == "claude" else ""

    @property
    def folder(self) -> str:
        return self.text("cwd") or self.launch_folder or os.curdir

    def edited_paths(self) -> list[str]:
        if self.text("tool_name") == "apply_patch":
            paths = [path.strip() for path in re.findall(_PATCH_HEADER, self.text("tool_input", "command"))]
        else:
            paths = [self.text("tool_input", key) for key in _PATH_KEYS]
        return list(dict.fromkeys(os.path.join(self.folder, p) for p in paths if p and "\0" not in p))

    def reply(self, context: str, warning: str) -> dict[str, Any]:
        """`context` is for the model and `warning` for the user."""
        if self.agent == "cursor":
            if self.protocol.events.get(self.name) == EDIT:
                return {"permission": "allow"}  # it has no neutral answer, and refuses the tool without one
            if self.kind == PROMPT:
                return {"continue": True}
            return {"additional_context": context} if context and self.kind == START else {}
        reply: dict[str, Any] = {"systemMessage": warning} if warning else {}
        if context:
            reply["hookSpecificOutput"] = {"hookEventName": self.name, "additionalContext": context}
        return reply
