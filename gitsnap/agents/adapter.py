"""What an adapter says of its agent. The defaults are Claude Code's hook protocol, which most others copy."""

import os
import re
import zlib
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from gitsnap.agents.payload import Payload, file_end
from gitsnap.recorder import events as kinds
from gitsnap.recorder.events import Event, ToolCall

TOOL_KINDS = (kinds.BEFORE_TOOL, kinds.AFTER_TOOL)
# Where no event tells of a background command's end, these look for it.
POLLING_KINDS = (kinds.PROMPT, *TOOL_KINDS, kinds.TURN_END)
MOST_ENDED = 4  # each is told of again at every call, and the recorder ignores one that it has ended
_PATH_KEYS = ("file_path", "notebook_path", "path", "target_file")
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Scope(NamedTuple):
    """Whose settings are meant: those of the `project` with this top folder, or with None the user's."""

    project: str | None
    home: str
    variables: Mapping[str, str]

    @property
    def top(self) -> str:
        return self.project or self.home


class Placement(NamedTuple):
    """The file that takes one part (skill, hooks or mcp), and its `layout`, a key of `editors.EDITORS`."""

    part: str
    path: str
    layout: str


def skill_in(folder: str) -> Placement:
    return Placement("skill", f"{folder}/skills/git-snap/SKILL.md", "skill")


def input_id(tool_input: object) -> str:
    """Return an id for a call that has none. Its input is what its events have in common."""
    return f"{zlib.crc32(ascii(tool_input).encode()):x}"


def ended_call(event: Event, call_id: str, output_file: str, exit_code: int | None) -> Event:
    """Return the end of a background command that was found to be over at this event."""
    # Once its turn is over, nobody knows which files a command tested.
    output = file_end(output_file) if event.kind != kinds.PROMPT else ""
    call = ToolCall(id=call_id, output=output, exit_code=exit_code)
    return event._replace(kind=kinds.AFTER_TOOL, prompt="", request="", message="", call=call)


def patched_paths(patch: str) -> list[str]:
    """Return the paths that a patch in OpenAI's `*** Begin Patch` format names."""
    return [path.strip() for path in re.findall(_PATCH_HEADER, patch)]


class Adapter:
    """Translates between one agent and the recorder, and says where its settings are.

    `events` maps the agent's names to the recorder's kinds. Any tool but the `reading_tools` may write; those
    include the tools that only wait or start a subagent. `context_bytes` leaves a margin below its limit on
    context. One that is not `installable` only ever runs another agent's hooks. `daemon_argument` marks a
    process that runs hooks for many runs of the agent, all with the environment of the first, and
    `without_daemon` is the command that avoids it. `json_extras` is what its settings may hold beyond JSON.
    """

    name: ClassVar[str]
    edit_tools: ClassVar[tuple[str, ...]]
    shell_tools: ClassVar[tuple[str, ...]]
    reading_tools: ClassVar[tuple[str, ...]] = ()
    removing_tools: ClassVar[tuple[str, ...]] = ()
    json_extras: ClassVar[tuple[str, ...]] = ()
    context_bytes = 8000
    installable = True
    borrows = ""  # the agent whose hooks it runs too
    after_installing_hooks = ""
    daemon_argument = ""
    without_daemon = ""
    events: ClassVar[Mapping[str, str]] = {
        "SessionStart": kinds.START,
        "UserPromptSubmit": kinds.PROMPT,
        "PreToolUse": kinds.BEFORE_TOOL,
        "PostToolUse": kinds.AFTER_TOOL,
        "Stop": kinds.TURN_END,
        "PreCompact": kinds.COMPACT,
        "SessionEnd": kinds.END,
    }

    def sent(self, payload: Payload) -> bool:
        """Return whether the payload is this agent's although it came through another agent's hook."""
        return False

    def parse(self, payload: Payload) -> Event | None:
        """Return the payload as an event, or None if it is not recorded."""
        name = payload.text("hook_event_name")
        kind = self.events.get(name)
        if kind is None or (kind in TOOL_KINDS and payload.text("tool_name") in self.reading_tools):
            return None
        launch_folder = self.launch_folder(payload)
        folder = payload.text("cwd") or launch_folder or os.curdir
        conversation = payload.text("conversation_id") or payload.text("session_id") or self.name
        cause = payload.text("reason" if kind == kinds.END else "source")
        call = self.tool_call(payload, kind, folder) if kind in TOOL_KINDS else ToolCall()
        event = Event(kind, name, self.name, conversation, folder, launch_folder, cause, call=call)
        return event._replace(
            prompt=payload.text("prompt"),
            message=payload.text("last_assistant_message"),
            transcript=payload.text("transcript_path"),
        )

    def implied(self, payload: Payload, event: Event) -> list[Event]:
        """Return the further events that a payload tells of, such as the end of a background command."""
        return []

    def flaw(self, payload: Payload, event: Event) -> str:
        """Return what an event lacks, which a new version of the agent may have renamed, or ""."""
        if event.conversation == self.name:
            return "names no conversation"
        if event.kind not in TOOL_KINDS:
            return ""
        if not event.call.tool:
            return "names no tool"
        if event.kind == kinds.BEFORE_TOOL and event.call.tool in self.edit_tools and not event.call.paths:
            return f"names no file for {event.call.tool}"
        if event.kind == kinds.BEFORE_TOOL and event.call.tool in self.shell_tools and not event.call.command:
            return f"has no command for {event.call.tool}"
        return ""

    def launch_folder(self, payload: Payload) -> str:
        """Return where the agent was started, if its `cwd` can wander or be empty."""
        return ""

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        tool = payload.text("tool_name")
        call_id = payload.text("tool_use_id") or input_id(payload.get("tool_input"))
        took = payload.get("duration_ms")
        call = ToolCall(id=call_id, tool=tool, folder=folder, duration_ms=took if type(took) is int else None)
        if tool in self.edit_tools:
            named = (path for path in self.edited_paths(payload) if path and "\0" not in path)
            paths = tuple(dict.fromkeys(os.path.join(folder, path) for path in named))
            return call._replace(paths=paths, may_remove=tool in self.removing_tools)
        if tool not in self.shell_tools:
            return call
        call = call._replace(command=payload.text("tool_input", "command"))
        output = self.output(payload) if kind == kinds.AFTER_TOOL else ""
        return call._replace(output=output, exit_code=self.exit_code(payload, output))

    def edited_paths(self, payload: Payload) -> list[str]:
        return [payload.text("tool_input", key) for key in _PATH_KEYS]

    def output(self, payload: Payload) -> str:
        """Return what a shell command printed, or "" if it was cut short."""
        if payload.get("is_interrupt") or payload.get("tool_response", "interrupted"):
            return ""
        streams = (payload.text("tool_response", name) for name in ("stdout", "stderr", "output"))
        errors = payload.text("error"), payload.text("error_message")
        return "\n".join(filter(None, (payload.text("tool_response"), *streams, *errors)))

    def exit_code(self, payload: Payload, output: str) -> int | None:
        code = payload.get("tool_response", "exitCode")
        return code if type(code) is int and 0 <= code < 256 else None

    def reply(self, payload: Payload, context: str, warning: str) -> dict[str, object]:
        """Return the hook's answer, with `context` for the model and `warning` for the user."""
        reply: dict[str, object] = {"systemMessage": warning} if warning else {}
        if context:
            event = payload.text("hook_event_name")
            reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
        return reply

    def settings_folder(self, scope: Scope) -> str:
        return f"{scope.top}/.{self.name}"

    def placements(self, scope: Scope) -> list[Placement]:
        """Return the files that `install` edits."""
        return []

    def matcher(self, kind: str) -> str:
        """Return the pattern that limits an installed hook to the events that are recorded, if any."""
        if kind in TOOL_KINDS and self.reading_tools:
            return f"^(?!({'|'.join(self.reading_tools)})$).*"  # as JavaScript reads it
        return ""

    def timeout(self, kind: str) -> int:
        """Return how long a hook may take, in the agent's own unit."""
        return 60
