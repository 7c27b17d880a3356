"""Gemini CLI."""

import os
import re
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.recorder import events as kinds
from gitsnap.recorder.events import Event, ToolCall

_START_CONTEXT = r"(?s)\A\s*<hook_context>.*?</hook_context>\s*"  # a headless run puts it before the prompt


class Gemini(Adapter):
    name = "gemini"
    edit_tools = ("write_file", "replace")
    shell_tools = ("run_shell_command",)
    events: ClassVar[Mapping[str, str]] = {
        "SessionStart": kinds.START,
        "BeforeAgent": kinds.PROMPT,
        "BeforeTool": kinds.BEFORE_TOOL,
        "AfterTool": kinds.AFTER_TOOL,
        "AfterAgent": kinds.TURN_END,
        "PreCompress": kinds.COMPACT,
        "SessionEnd": kinds.END,
    }

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        prompt = re.sub(_START_CONTEXT, "", payload.text("prompt"))
        # No event follows a compression, and the automatic ones also come when nothing is compressed.
        return event and event._replace(prompt=prompt, unannounced=payload.text("trigger") == "manual")

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        inner = payload.text("tool_input", "dir_path").replace("\0", "")
        return super().tool_call(payload, kind, os.path.join(folder, inner))

    def output(self, payload: Payload) -> str:
        return payload.text("tool_response", "llmContent").partition("Output: ")[2]

    def exit_code(self, payload: Payload, output: str) -> int | None:
        return int([0, *re.findall(r"(?m)^Exit Code: (\d{1,3})$", output)][-1])  # a success names none

    def settings_folder(self, scope: Scope) -> str:
        return f"{scope.project or scope.variables.get('GEMINI_CLI_HOME') or scope.home}/.gemini"

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        return [
            skill_in(folder),
            Placement("hooks", f"{folder}/settings.json", "hook-groups"),
            Placement("mcp", f"{folder}/settings.json", "json-servers"),
        ]

    def timeout(self, kind: str) -> int:
        return super().timeout(kind) * 1000


ADAPTER = Gemini()
