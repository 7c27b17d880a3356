"""Codex."""

import re

from gitsnap.agents.adapter import Adapter, Placement, Scope, patched_paths, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.recorder.events import END, Event

_EXIT_LINE = r"(?:.*\n){0,3}?(?:Process exited with code|Exit code:) (\d{1,3})\b"
# A namespace may be glued to the front.
_SUBAGENT_TOOL = (
    r"(?:multi_agent_v\d|collaboration)?"
    r"(?:(?:spawn|wait|resume|close|interrupt)_agent|list_agents|send_input|send_message|followup_task)"
)
_LONGEST_END_SECONDS = 3


class Codex(Adapter):
    name = "codex"
    edit_tools = removing_tools = ("apply_patch",)
    shell_tools = ("Bash",)
    reading_tools = ("view_image", "update_plan", "request_user_input", "list_agent_models", "tool_search")
    daemon_argument = "--managed-daemon"
    without_daemon = "codex --no-daemon"
    after_installing_hooks = "Codex skips new or changed hooks until you trust them with /hooks."

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        if event is None or re.fullmatch(_SUBAGENT_TOOL, event.call.tool):
            return None
        if turn := payload.text("turn_id"):
            # In a turn, `cwd` can be a call's `workdir`. Hooks are started in the session's own folder.
            event = event._replace(folder=payload.folder or event.folder, request=turn)
        if event.call.command:  # only polling it to its end brings a second event
            event = event._replace(call=event.call._replace(may_linger=True))
        is_subagents = bool(payload.text("agent_id"))
        return event._replace(continues=True, request="") if is_subagents else event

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

    def matcher(self, kind: str) -> str:
        return ""  # its patterns cannot say "every tool but these"

    def timeout(self, kind: str) -> int:
        return _LONGEST_END_SECONDS if kind == END else super().timeout(kind)


ADAPTER = Codex()
