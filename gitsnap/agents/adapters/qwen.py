"""Qwen Code."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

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
from gitsnap.agents.payload import Payload, is_running, paths_in, read_fields
from gitsnap.errors import SnapError
from gitsnap.recorder.events import AFTER_TOOL, END, FAILURE, PROMPT, TURN_END, Event, ToolCall

_NOT_TYPED = ("<task-notification>", "<system-reminder>")


class _Shell(NamedTuple):
    """A background command, from its status file. `ended` is empty while it runs."""

    started: str
    ended: str
    call_id: str
    output_file: str
    exit_code: int | None


def _shells(runtime_folder: str, conversation: str) -> Iterator[_Shell]:
    folders = [f"{project}/background-shells/{conversation}" for project in paths_in(f"{runtime_folder}/tmp")]
    for path in (path for folder in folders for path in paths_in(folder) if path.endswith(".status")):
        with contextlib.suppress(SnapError, OSError), open(path, "rb") as file:
            status = Payload(read_fields(file), {})
            failure = re.fullmatch(r"exited with code (\d{1,3})", status.text("error"))
            yield _Shell(
                status.text("startTime"),
                status.text("endTime"),
                input_id(status.text("command")),
                path.removesuffix("status") + "output",
                int(failure[1]) if failure else 0 if status.text("status") == "completed" else None,
            )


def _has_terminal(transcript: str) -> bool:
    """Return whether the conversation is open in a terminal, whose process leaves a note beside it."""
    with contextlib.suppress(SnapError, OSError, ValueError):
        with open(f"{transcript.removesuffix('.jsonl')}.runtime.json", "rb") as file:
            pid = read_fields(file).get("pid")
        return isinstance(pid, int) and is_running(pid)
    return False


class Qwen(Adapter):
    name = "qwen"
    json_extras = (COMMENTS,)
    edit_tools = ("edit", "write_file", "notebook_edit")
    shell_tools = ("run_shell_command",)
    reading_tools = (
        *("read_file", "grep_search", "glob", "list_directory", "lsp", "web_fetch", "web_search"),
        *("todo_write", "ask_user_question", "tool_search", "skill", "agent"),
    )
    events: ClassVar[Mapping[str, str]] = {
        **Adapter.events,
        "PostToolUseFailure": AFTER_TOOL,
        "StopFailure": TURN_END,
    }

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        if event is None:
            return None
        if event.name == "StopFailure":
            return event._replace(cause=FAILURE)
        typed = payload.text("submitted_prompt")  # not every interface gives it
        if event.kind == PROMPT and not (typed or event.prompt.strip()):
            return None  # each tool result is announced as an empty prompt
        return event._replace(
            prompt=typed or event.prompt,
            continues=not typed and event.prompt.lstrip().startswith(_NOT_TYPED),
            request=payload.text("prompt_id") if event.kind == PROMPT else "",
        )

    def implied(self, payload: Payload, event: Event) -> list[Event]:
        """Return the ends that no event tells of: those of background commands, and of a headless run."""
        if event.kind not in POLLING_KINDS or not event.transcript:
            return []
        shells = _shells(event.transcript.rpartition("/projects/")[0], event.conversation)
        newest = {shell.call_id: shell for shell in sorted(shells, key=lambda s: s.started)}
        ended = [shell for shell in newest.values() if shell.ended and shell.call_id != event.call.id]
        events = [
            ended_call(
                event, shell.call_id, shell.output_file * (shell.exit_code is not None), shell.exit_code
            )
            for shell in sorted(ended, key=lambda s: s.ended)[-MOST_ENDED:]
        ]
        if event.kind == TURN_END and not _has_terminal(event.transcript):
            events.append(event._replace(kind=END, cause=""))  # more work would reopen the session
        return events

    def launch_folder(self, payload: Payload) -> str:
        return payload.variables.get("QWEN_PROJECT_DIR", "")

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        inner = payload.text("tool_input", "directory").replace("\0", "")
        call = super().tool_call(payload, kind, os.path.join(folder, inner))
        if payload.get("tool_input", "is_background") is not True:
            return call
        started = payload.text("tool_response", "llmContent").startswith("Background shell ")
        return call._replace(id=input_id(call.command), still_running=started)  # as its status file has it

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
