"""Qwen Code."""

import os
import re
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.recorder.events import AFTER_TOOL, PROMPT, Event, ToolCall

_NOT_TYPED = ("<task-notification>", "<system-reminder>")


class Qwen(Adapter):
    name = "qwen"
    edit_tools = ("edit", "write_file", "notebook_edit")
    shell_tools = ("run_shell_command",)
    reading_tools = (
        *("read_file", "grep_search", "glob", "list_directory", "lsp", "web_fetch", "web_search"),
        *("todo_write", "ask_user_question", "tool_search", "skill", "agent"),
    )
    events: ClassVar[Mapping[str, str]] = {**Adapter.events, "PostToolUseFailure": AFTER_TOOL}

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        if event is None:
            return None
        typed = payload.text("submitted_prompt")  # not every interface gives it
        if event.kind == PROMPT and not (typed or event.prompt.strip()):
            return None  # each tool result is announced as an empty prompt
        return event._replace(
            prompt=typed or event.prompt,
            continues=not typed and event.prompt.lstrip().startswith(_NOT_TYPED),
            message=payload.text("last_assistant_message"),
            transcript=payload.text("transcript_path"),
        )

    def launch_folder(self, payload: Payload) -> str:
        return payload.variables.get("QWEN_PROJECT_DIR", "")

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        inner = payload.text("tool_input", "directory").replace("\0", "")
        call = super().tool_call(payload, kind, os.path.join(folder, inner))
        result = payload.text("tool_response", "llmContent")
        return call._replace(still_running=bool(call.command) and result.startswith("Background shell "))

    def output(self, payload: Payload) -> str:
        result = payload.text("tool_response", "llmContent") or payload.text("error")
        return "" if payload.get("is_interrupt") else result.partition("\nOutput: ")[2]

    def exit_code(self, payload: Payload, output: str) -> int | None:
        codes = re.findall(r"(?m)^Exit Code: (\d{1,3})$", output)
        return int(codes[-1]) if codes else None

    def settings_folder(self, scope: Scope) -> str:
        return (not scope.project and scope.variables.get("QWEN_HOME")) or f"{scope.top}/.qwen"

    def placements(self, scope: Scope) -> list[Placement]:
        settings = f"{self.settings_folder(scope)}/settings.json"
        return [
            skill_in(f"{scope.top}/.agents"),
            Placement("hooks", settings, "hook-groups"),
            Placement("mcp", settings, "json-servers"),
        ]


ADAPTER = Qwen()
