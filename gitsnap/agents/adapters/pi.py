"""pi."""

import re

from gitsnap.agents.adapter import Placement, Scope, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.agents.plugin import PluginAdapter

_FAILURE = r"Command exited with code (\d{1,3})\s*\Z"


class Pi(PluginAdapter):
    name = "pi"
    plugin = "pi"
    edit_tools = ("edit", "write")
    shell_tools = ("bash",)
    reading_tools = ("read", "grep", "find", "ls")

    def edited_paths(self, payload: Payload) -> list[str]:
        path = payload.text("tool_input", "path").removeprefix("@")
        return [payload.variables.get("HOME", "~") + path[1:] if path.startswith("~/") else path]

    def output(self, payload: Payload) -> str:
        output = super().output(payload)
        cut_short = payload.get("tool_response", "failed") and not re.search(_FAILURE, output)
        return "" if cut_short else output

    def exit_code(self, payload: Payload, output: str) -> int | None:
        if payload.get("tool_response", "failed") is False:
            return 0
        return int(found[1]) if (found := re.search(_FAILURE, output)) else None

    def settings_folder(self, scope: Scope) -> str:
        if scope.project:
            return f"{scope.project}/.pi"
        return scope.variables.get("PI_CODING_AGENT_DIR") or f"{scope.home}/.pi/agent"

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        return [
            skill_in(f"{scope.top}/.agents"),
            Placement("hooks", f"{folder}/extensions/git-snap.js", "plugin"),
            Placement("mcp", f"{folder}/mcp.json", "json-servers"),
        ]


ADAPTER = Pi()
