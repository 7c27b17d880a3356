"""GitHub Copilot CLI's file of events."""

from collections.abc import Iterator

from gitsnap.conversations.transcript import (
    AGENT,
    RESULT,
    USER,
    Line,
    Place,
    Said,
    TranscriptAdapter,
    call,
    field,
    text_of,
)
from gitsnap.system.environment import Environment


class CopilotTranscript(TranscriptAdapter):
    program = "copilot"
    first_keys = ("type", "data")

    def said(self, entry: Line) -> Iterator[Said]:
        kind, data = entry.get("type"), entry.get("data")
        if kind in ("user.message", "assistant.message"):
            yield Said(USER if kind == "user.message" else AGENT, text_of(field(data, "content")))
        elif kind == "tool.execution_start":
            yield call(field(data, "toolName"), field(data, "arguments"))
        elif kind == "tool.execution_complete":
            yield Said(RESULT, text_of(field(data, "result", "content") or field(data, "error", "message")))

    def opens_turn(self, entry: Line) -> bool:
        return entry.get("type") == "hook.start" and field(entry, "data", "hookType") == "userPromptSubmitted"

    def travels(self, entry: Line) -> bool:
        return not str(entry.get("type")).startswith(("permission.", "session.permissions", "session.mode_"))

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        own = environment.variables.get("COPILOT_HOME") or f"{environment.home}/.copilot"
        return Place(f"{own}/session-state/{new_id}/events.jsonl", (f"--resume={new_id}",))


ADAPTER = CopilotTranscript()
