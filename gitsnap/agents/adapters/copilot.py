"""GitHub Copilot CLI, which runs hooks of its own and also a project's hooks for Claude Code."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, patched_paths, skill_in
from gitsnap.agents.payload import Payload
from gitsnap.recorder.events import AFTER_TOOL, COMPACT, Event, ToolCall

_COMPLETED = r"<(?:detached command with )?shellId: \S+ completed with exit code (\d{1,3})>\s*\Z"
_RUNNING = r"<command (?:with shellId: \S+ is still running|started in (?:detached )?background)[^\n]*>\s*\Z"
_SAVED = r"Output too large to read at once \(.*?\)\. Saved to: (.*copilot-tool-output-.*)"
_SHELL_FOLLOW_UPS = ("read_bash", "write_bash", "stop_bash")
_MOST_READ = 8 << 20


def _tail(path: str) -> str:
    """Return the end of a regular file, or "" if there is none."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _MOST_READ))
                return file.read(_MOST_READ).decode(errors="replace")
    return ""


def _result(payload: Payload) -> str:
    return payload.text("tool_result", "text_result_for_llm") or payload.text("error")


class Copilot(Adapter):
    name = "copilot"
    edit_tools = removing_tools = ("Edit", "Write")
    shell_tools = ("Bash",)
    reading_tools = (
        *("Read", "Glob", "Grep", "WebFetch", "WebSearch", "TodoWrite", "AskUserQuestion", "Agent", "Task"),
        *("task", "skill", "sql", "report_intent", "list_bash", "read_agent", "list_agents"),
    )
    context_bytes = 9500
    events: ClassVar[Mapping[str, str]] = {**Adapter.events, "PostToolUseFailure": AFTER_TOOL}

    def sent(self, payload: Payload) -> bool:
        # Another agent that runs in its shell inherits COPILOT_CLI, but only hooks get the folder.
        return "COPILOT_PROJECT_DIR" in payload.variables and "timestamp" in payload.fields

    def parse(self, payload: Payload) -> Event | None:
        if payload.text("tool_name") in _SHELL_FOLLOW_UPS:
            command = self._command_that_ended(payload)
            if not command:
                return None
            as_first_call = {**payload.fields, "tool_name": "Bash", "tool_input": {"command": command}}
            payload = payload._replace(fields=as_first_call)
        event = super().parse(payload)
        return event and event._replace(
            unannounced=event.kind == COMPACT,
            continues=event.prompt.lstrip().startswith("<system_notification>"),
            transcript=payload.text("transcript_path"),
        )

    def _command_that_ended(self, payload: Payload) -> str:
        """Return the background command whose end this call saw. Only the transcript ties it to its shell."""
        if not _result(payload) or re.search(_RUNNING, _result(payload)):
            return ""
        home = self.settings_folder(Scope(None, payload.variables.get("HOME", ""), payload.variables))
        transcript = _tail(f"{home}/session-state/{payload.text('session_id')}/events.jsonl")
        shell = rf"shellId: {re.escape(payload.text('tool_input', 'shellId'))}[ >]"
        commands, command = {}, ""
        for line in transcript.split("\n"):
            if '"tool.execution_' in line:
                with contextlib.suppress(ValueError, RecursionError):
                    entry = Payload({"entry": json.loads(line)}, {})
                    call = entry.text("entry", "data", "toolCallId")
                    result = entry.text("entry", "data", "result", "content")
                    if started := entry.text("entry", "data", "arguments", "command"):
                        commands[call] = started
                    elif call in commands and (running := re.search(_RUNNING, result)):
                        command = commands[call] if re.search(shell, running[0]) else command
        return command

    def launch_folder(self, payload: Payload) -> str:
        return payload.variables.get("COPILOT_PROJECT_DIR", "")

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        call = super().tool_call(payload, kind, folder)
        if not call.command:
            return call
        # It gives calls no id, and the end of a background command shares only the command with its start.
        running = bool(re.search(_RUNNING, _result(payload)))
        return call._replace(id=f"{zlib.crc32(call.command.encode()):x}", still_running=running)

    def edited_paths(self, payload: Payload) -> list[str]:
        patch = payload.text("tool_input") or payload.text("tool_input", "input")
        return super().edited_paths(payload) + patched_paths(patch)

    def output(self, payload: Payload) -> str:
        result = _result(payload)
        if saved := re.match(_SAVED, result):
            return _tail(saved[1])
        return result if re.search(_COMPLETED, result) else ""

    def exit_code(self, payload: Payload, output: str) -> int | None:
        found = re.search(_COMPLETED, _result(payload)) or re.search(_COMPLETED, output)
        return int(found[1]) if found else None

    def reply(self, payload: Payload, context: str, warning: str) -> dict[str, object]:
        return {**super().reply(payload, "", warning), **({"additionalContext": context} if context else {})}

    def settings_folder(self, scope: Scope) -> str:
        if scope.project:
            return f"{scope.project}/.github"
        return scope.variables.get("COPILOT_HOME") or f"{scope.home}/.copilot"

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        return [
            skill_in(f"{scope.top}/.agents"),
            Placement("hooks", f"{folder}/hooks/git-snap.json", "hook-file"),
            Placement("mcp", f"{folder}/{'mcp' if scope.project else 'mcp-config'}.json", "json-servers"),
        ]


ADAPTER = Copilot()
