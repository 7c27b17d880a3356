"""Gemini CLI."""

import contextlib
import os
import re
import time
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import (
    MOST_ENDED,
    POLLING_KINDS,
    Adapter,
    Placement,
    Scope,
    ended_call,
    input_id,
    skill_in,
)
from gitsnap.agents.json_text import COMMENTS
from gitsnap.agents.payload import Payload, entries_with, is_running, paths_in
from gitsnap.recorder import events as kinds
from gitsnap.recorder.events import Event, ToolCall

_IN_BACKGROUND = r"(?:<untrusted_context>\s*)?Command (?:moved to|is running in) background"
_START_CONTEXT = r"(?s)\A\s*<hook_context>.*?</hook_context>\s*"  # a headless run puts it before the prompt
_SUMMARY_ACCEPTED = '"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'
_RECENT_SECONDS = 86400


def _last_typed(transcript: str) -> str:
    """Return an id for what the user typed last. A hook that blocks a stop sends a prompt, too."""
    try:
        return str(os.stat(f"{transcript.rpartition('/chats/')[0]}/logs.json").st_mtime_ns)
    except (OSError, ValueError):
        return "nothing"  # a headless run has one prompt, and keeps no history of it


def _time_of(entry: Payload) -> int:
    """Return the time of an event or of a transcript's line, in milliseconds, or 0."""
    from datetime import datetime  # loads a module that most events do not need

    with contextlib.suppress(ValueError):
        return int(datetime.fromisoformat(entry.text("timestamp").replace("Z", "+00:00")).timestamp() * 1000)
    return 0


def _last_compression(transcript: str) -> int:
    """Return when a summary last replaced the conversation, or 0."""
    return max(map(_time_of, entries_with(transcript, _SUMMARY_ACCEPTED)), default=0)


def _ended_logs(transcript: str) -> dict[str, str]:
    """Return, by pid, the logs of any conversation's background commands that have ended of late."""
    logs = {}
    for path in paths_in(os.path.normpath(f"{transcript}/../../../background-processes")):
        named = re.search(r"/background-(\d{1,9})\.log$", path)
        with contextlib.suppress(OSError):
            if (
                named
                and os.path.getmtime(path) > time.time() - _RECENT_SECONDS
                and not is_running(int(named[1]))
            ):
                logs[named[1]] = path
    return logs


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
            return event._replace(
                transcript="", reply_is_lost=event.cause == "clear", started_at=_time_of(payload)
            )
        if event.kind == kinds.PROMPT and event.transcript:
            event = event._replace(
                request=_last_typed(event.transcript),
                request_is_guess=True,
                compacted_at=_last_compression(event.transcript),
            )
        return event._replace(
            prompt=re.sub(_START_CONTEXT, "", event.prompt),
            message=payload.text("prompt_response"),
            unannounced=event.kind == kinds.COMPACT and not event.transcript,
        )

    def implied(self, payload: Payload, event: Event) -> list[Event]:
        """Return the ends of background commands. No event tells of them, but each has a log and a pid."""
        logs = _ended_logs(event.transcript) if event.kind in POLLING_KINDS and event.transcript else {}
        newest: dict[str, str] = {}
        for entry in entries_with(event.transcript, '"name":"run_shell_command"') if logs else ():
            calls = entry.get("toolCalls")
            for call in (Payload(call, {}) for call in (calls if isinstance(calls, list) else ())):
                moved = re.search(rf"{_IN_BACKGROUND}\W+PID: (\d+)", str(call.get("result")))
                newest[input_id(call.get("args"))] = moved[1] if moved else ""
        ended = [call for call, pid in newest.items() if pid in logs and call != event.call.id]
        return [ended_call(event, call, logs[newest[call]], None) for call in ended[-MOST_ENDED:]]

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
