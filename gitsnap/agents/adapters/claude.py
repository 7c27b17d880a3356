"""Claude Code."""

import re
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.recorder.events import AFTER_TOOL, TURN_END


class Claude(Adapter):
    name = "claude"
    edit_tools = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    shell_tools = ("Bash",)
    reading_tools = ("Read", "Glob", "Grep", "WebFetch", "WebSearch", "TodoWrite")
    context_bytes = 9500
    events: ClassVar[Mapping[str, str]] = {
        **Adapter.events,
        "PostToolUseFailure": AFTER_TOOL,
        "StopFailure": TURN_END,
    }

    def launch_folder(self, payload: Payload) -> str:
        return payload.variables.get("CLAUDE_PROJECT_DIR", "")

    def exit_code(self, payload: Payload, output: str) -> int | None:
        if payload.text("hook_event_name") == "PostToolUse":  # a failure has an event of its own
            return 0
        return int(found[1]) if (found := re.match(r"Exit code (\d{1,3})\b", output)) else None

    def settings_folder(self, scope: Scope) -> str:
        return (not scope.project and scope.variables.get("CLAUDE_CONFIG_DIR")) or f"{scope.top}/.claude"

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        own = f"{folder if scope.variables.get('CLAUDE_CONFIG_DIR') else scope.home}/.claude.json"
        return [
            skill_in(folder),
            Placement("hooks", f"{folder}/settings.json", "hook-groups"),
            Placement("mcp", f"{scope.project}/.mcp.json" if scope.project else own, "json-servers"),
        ]


ADAPTER = Claude()
