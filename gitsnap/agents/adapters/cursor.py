"""Cursor, which runs the hooks in Claude Code's settings and sends them payloads of its own."""

import contextlib
import json
import sys
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter
from gitsnap.agents.payload import Payload
from gitsnap.recorder import events as kinds
from gitsnap.recorder.events import ToolCall


class Cursor(Adapter):
    name = "cursor"
    borrows = "claude"
    edit_tools = ("Write", "Delete")
    shell_tools = ("Shell",)
    removing_tools = ("Delete",)
    reading_tools = ("Read", "Grep", "Task")
    installable = False
    events: ClassVar[Mapping[str, str]] = {
        "sessionStart": kinds.START,
        "beforeSubmitPrompt": kinds.PROMPT,
        "preToolUse": kinds.BEFORE_TOOL,
        "postToolUse": kinds.AFTER_TOOL,
        "postToolUseFailure": kinds.AFTER_TOOL,
        "stop": kinds.TURN_END,
        "preCompact": kinds.COMPACT,
        "sessionEnd": kinds.END,
    }

    def sent(self, payload: Payload) -> bool:
        return "cursor_version" in payload.fields

    def launch_folder(self, payload: Payload) -> str:
        roots = payload.get("workspace_roots")
        return roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        response = payload.text("tool_output")
        with contextlib.suppress(ValueError, RecursionError):
            response = json.loads(response)
        usual = payload._replace(fields={**payload.fields, "tool_response": response})
        return super().tool_call(usual, kind, folder)

    def reply(self, payload: Payload, context: str, warning: str) -> dict[str, object]:
        if warning:  # its replies have no field for one
            print(warning, file=sys.stderr)
        kind = self.events.get(payload.text("hook_event_name"))
        if kind == kinds.BEFORE_TOOL:
            return {"permission": "allow"}  # it has no neutral answer, and refuses the tool without one
        if kind == kinds.PROMPT:
            return {"continue": True}
        return {"additional_context": context} if context and kind == kinds.START else {}


ADAPTER = Cursor()
