"""Gemini CLI."""

import os
import re
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, skill_in
from gitsnap.agents.json_text import COMMENTS
from gitsnap.agents.payload import Payload
from gitsnap.recorder import events as kinds
from gitsnap.recorder.events import Event, ToolCall

_IN_BACKGROUND = r"(?:<untrusted_context>\s*)?Command (?:moved to|is running in) background"
_START_CONTEXT = r"(?s)\A\s*<hook_context>.*?</hook_context>\s*"  # a headless run puts it before the prompt


class Gemini(Adapter):
    name = "gemini"
    json_extras = (COMMENTS,)
    edit_tools = ("write_file", "replace")
    shell_tools = ("run_shell_command",)
    reading_tools = (
        *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"),
        *("web_fetch", "google_web_search", "list_background_processes", "read_background_output"),
        *("write_todos", "update_topic", "activate_skill", "ask_user", "enter_plan_mode", "exit_plan_mode"),
        "invoke_agent",
    )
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
        if event is None or payload.text("trigger") == "auto":  # sent before every request to the model
            return None
        if event.kind == kinds.START:  # on resuming, it names a file that the conversation does not use
            return event._replace(transcript="", reply_is_lost=event.cause == "clear")
        return event._replace(
            prompt=re.sub(_START_CONTEXT, "", event.prompt),
            message=payload.text("prompt_response"),
            unannounced=event.kind == kinds.COMPACT,
        )

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        inner = payload.text("tool_input", "dir_path").replace("\0", "")
        call = super().tool_call(payload, kind, os.path.join(folder, inner))
        if call.command and re.match(_IN_BACKGROUND, payload.text("tool_response", "llmContent")):
            return call._replace(output="", exit_code=None, still_running=True)
        return call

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

    def matcher(self, kind: str) -> str:
        return "manual" if kind == kinds.COMPACT else super().matcher(kind)

    def timeout(self, kind: str) -> int:
        return super().timeout(kind) * 1000


ADAPTER = Gemini()
