"""OpenCode 1 and 2."""

import os

from gitsnap.agents.adapter import Placement, Scope, patched_paths, skill_in
from gitsnap.agents.json_text import COMMENTS, TRAILING_COMMAS
from gitsnap.agents.payload import Payload
from gitsnap.agents.plugin import PluginAdapter
from gitsnap.recorder.events import ToolCall


class OpenCode(PluginAdapter):
    name = "opencode"
    json_extras = (COMMENTS, TRAILING_COMMAS)
    plugin = "opencode"
    edit_tools = ("edit", "multiedit", "write", "apply_patch", "patch")
    removing_tools = ("apply_patch", "patch")
    shell_tools = ("bash", "shell")
    reading_tools = (
        *("read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch"),
        *("todoread", "todowrite", "question", "skill", "task", "subagent"),
    )

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        inner = payload.text("tool_input", "workdir").replace("\0", "")
        return super().tool_call(payload, kind, os.path.join(folder, inner))

    def edited_paths(self, payload: Payload) -> list[str]:
        named = [payload.text("tool_input", key) for key in ("filePath", "path")]
        return named + patched_paths(payload.text("tool_input", "patchText"))

    def settings_folder(self, scope: Scope) -> str:
        if scope.project:
            return f"{scope.project}/.{self.name}"
        return os.path.join(scope.variables.get("XDG_CONFIG_HOME") or f"{scope.home}/.config", self.name)

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        return [
            skill_in(f"{scope.top}/.agents"),
            Placement("hooks", f"{folder}/plugins/git-snap.js", "plugin"),
            Placement("mcp", f"{folder}/{self.name}.json", "local-servers"),
        ]


ADAPTER = OpenCode()
