"""GitHub Copilot CLI, which runs hooks of its own and also a project's hooks for Claude Code."""

import re
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, input_id, patched_paths, skill_in
from gitsnap.agents.payload import Payload, entries_with, file_end
from gitsnap.recorder.events import AFTER_TOOL, COMPACT, PROMPT, TURN_END, Event, ToolCall

_COMPLETED = r"<(?:detached command with )?shellId: \S+ completed with exit code (\d{1,3})>\s*\Z"
_RUNNING = r"<command (?:with shellId: \S+ is still running|started in (?:detached )?background)[^\n]*>\s*\Z"
_SAVED = r"Output too large to read at once \(.*?\)\. Saved to: (.*copilot-tool-output-.*)"
_SHELL_FOLLOW_UPS = ("read_bash", "write_bash", "stop_bash")
_TRANSCRIPT_LAG_SECONDS = 20


def _result(payload: Payload) -> str:
    return payload.text("tool_result", "text_result_for_llm") or payload.text("error")


def _entries(transcript: str, kind: str) -> Iterator[Payload]:
    """Yield the data of a transcript's latest entries whose type starts with `kind`."""
    for entry in entries_with(transcript, f'{{"type":"{kind}'):
        if entry.text("type").startswith(kind) and isinstance(data := entry.get("data"), dict):
            yield Payload(data, {})


def _as_shell_call(payload: Payload, command: str, result: str) -> Payload:
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return payload._replace(fields={**payload.fields, **call, "tool_result": {"text_result_for_llm": result}})


class Copilot(Adapter):
    name = "copilot"
    borrows = "claude"
    edit_tools = removing_tools = ("Edit", "Write")
    shell_tools = ("Bash",)
    reading_tools = (
        *("Read", "Glob", "Grep", "WebFetch", "WebSearch", "TodoWrite", "AskUserQuestion", "Agent", "Task"),
        *(
            "task",
            "skill",
            "sql",
            "report_intent",
            "list_bash",
            "read_agent",
            "write_agent",
            "list_agents",
            "session_store_sql",
        ),
    )
    context_bytes = 9500
    events: ClassVar[Mapping[str, str]] = {
        **Adapter.events,
        "PostToolUseFailure": AFTER_TOOL,
        "Notification": AFTER_TOOL,
    }

    def sent(self, payload: Payload) -> bool:
        # Another agent that runs in its shell inherits COPILOT_CLI, but only hooks get the folder.
        return "COPILOT_PROJECT_DIR" in payload.variables and "timestamp" in payload.fields

    def parse(self, payload: Payload) -> Event | None:
        if parent := payload.text("parent_agent_id"):  # a subagent's calls belong to its parent's turn
            if not payload.text("tool_name"):
                return None
            payload = payload._replace(fields={**payload.fields, "session_id": parent})
        is_notification = payload.text("hook_event_name") == "Notification"
        if is_notification or payload.text("tool_name") in _SHELL_FOLLOW_UPS:
            ended = self._as_notified(payload) if is_notification else self._as_followed_up(payload)
            event = super().parse(ended) if ended else None
            # Without a command, the recorder reckons with what changed while it ran.
            return event._replace(call=event.call._replace(command="")) if event else None
        event = super().parse(payload)
        if event is None:
            return None
        entries = (
            _entries(payload.text("transcript_path"), "assistant.message") if event.kind == TURN_END else ()
        )
        return event._replace(
            unannounced=event.kind == COMPACT,
            request=payload.text("timestamp") if event.kind == PROMPT else "",  # alike in each set of hooks
            continues=event.prompt.lstrip().startswith("<system_notification>"),
            message="".join(entry.text("content") for entry in deque(entries, maxlen=1)),
        )

    def _as_notified(self, payload: Payload) -> Payload | None:
        """Return the end of the background command that a notification tells of, if any."""
        shell = re.search(r"\(shellId: (\S+)\)", payload.text("message"))
        if shell is None:
            return None
        payload = payload._replace(fields={**payload.fields, "session_id": payload.text("sessionId")})
        # It writes the result down a moment later, and does not wait for this hook.
        deadline = time.monotonic() + _TRANSCRIPT_LAG_SECONDS
        command, result = self._background_command(payload, shell[1])
        while not result and time.monotonic() < deadline:
            time.sleep(0.05)
            command, result = self._background_command(payload, shell[1])
        return _as_shell_call(payload, command, result) if command else None

    def _as_followed_up(self, payload: Payload) -> Payload | None:
        """Return the end of the background command that this call is the first to see, if any."""
        if not _result(payload) or re.search(_RUNNING, _result(payload)):
            return None
        command, seen = self._background_command(payload, payload.text("tool_input", "shellId"))
        return _as_shell_call(payload, command, _result(payload)) if command and not seen else None

    def _background_command(self, payload: Payload, shell: str) -> tuple[str, str]:
        """Return a shell's last background command, and its result if it has one. No event has both."""
        home = self.settings_folder(Scope(None, payload.variables.get("HOME", ""), payload.variables))
        transcript = f"{home}/session-state/{payload.text('session_id')}/events.jsonl"
        commands, command, ending = {}, "", ""
        for entry in _entries(transcript, "tool.execution_"):
            call, result = entry.text("toolCallId"), entry.text("result", "content")
            if started := entry.text("arguments", "command"):
                commands[call] = started
            elif re.search(rf"shellId: {re.escape(shell)}[ >]", result.rstrip().rpartition("\n")[2]):
                if re.search(_COMPLETED, result):
                    ending = result
                elif call in commands:
                    command, ending = commands[call], ""
        return command, ending

    def launch_folder(self, payload: Payload) -> str:
        return payload.variables.get("COPILOT_PROJECT_DIR", "")

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        call = super().tool_call(payload, kind, folder)
        if not call.command:
            return call
        # It gives calls no id, and the end of a background command shares only the command with its start.
        running = bool(re.search(_RUNNING, _result(payload)))
        return call._replace(id=input_id(call.command), still_running=running)

    def edited_paths(self, payload: Payload) -> list[str]:
        patch = payload.text("tool_input") or payload.text("tool_input", "input")
        return super().edited_paths(payload) + patched_paths(patch)

    def output(self, payload: Payload) -> str:
        result = _result(payload)
        if saved := re.match(_SAVED, result):
            return file_end(saved[1])
        return result if re.search(_COMPLETED, result) else ""

    def exit_code(self, payload: Payload, output: str) -> int | None:
        found = re.search(_COMPLETED, _result(payload))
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
