"""Codex."""

import re

from gitsnap.agents.adapter import Adapter, Placement, Scope, patched_paths, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.recorder.events import END

_EXIT_LINE = r"(?:.*\n){0,3}?(?:Process exited with code|Exit code:) (\d{1,3})\b"
_LONGEST_END_SECONDS = 3


class Codex(Adapter):
    name = "codex"
    edit_tools = removing_tools = ("apply_patch",)
    shell_tools = ("Bash",)
    after_installing_hooks = "Codex skips new or changed hooks until you trust them with /hooks."

    def edited_paths(self, payload: Payload) -> list[str]:
        return patched_paths(payload.text("tool_input", "command"))

    def exit_code(self, payload: Payload, output: str) -> int | None:
        found = re.match(_EXIT_LINE, output)
        return int(found[1]) if found else super().exit_code(payload, output)

    def settings_folder(self, scope: Scope) -> str:
        return (not scope.project and scope.variables.get("CODEX_HOME")) or f"{scope.top}/.codex"

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        return [
            skill_in(f"{scope.top}/.agents"),
            Placement("hooks", f"{folder}/hooks.json", "hook-groups"),
            Placement("mcp", f"{folder}/config.toml", "toml-servers"),
        ]

    def timeout(self, kind: str) -> int:
        return _LONGEST_END_SECONDS if kind == END else super().timeout(kind)


ADAPTER = Codex()
