"""Codex's rollout file."""

import time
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

_NOT_TYPED = ("<environment_context>", "<turn_aborted>", "# AGENTS.md instructions")


class CodexTranscript(TranscriptAdapter):
    program = "codex"
    first_keys = ("type", "payload")

    def said(self, entry: Line) -> Iterator[Said]:
        item = entry.get("payload") if entry.get("type") == "response_item" else None
        kind, role, text = str(field(item, "type")), field(item, "role"), text_of(field(item, "content"))
        if role == "assistant":
            yield Said(AGENT, text)
        elif role == "user" and not text.startswith(_NOT_TYPED):
            yield Said(USER, text)
        elif kind.endswith("_call"):
            yield call(field(item, "name") or kind, field(item, "arguments") or field(item, "input"))
        elif kind.endswith("_call_output"):
            yield Said(RESULT, text_of(field(item, "output")))

    def opens_turn(self, entry: Line) -> bool:
        return field(entry, "payload", "type") == "task_started"

    def interrupts(self, entry: Line) -> bool:
        return field(entry, "payload", "type") == "turn_aborted"

    def travels(self, entry: Line) -> bool:
        return (
            entry.get("type") != "turn_context"
            and field(entry, "payload", "type") != "thread_settings_applied"
        )

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        own = environment.variables.get("CODEX_HOME") or f"{environment.home}/.codex"
        name = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S")
        return Place(f"{own}/sessions/{name}-{new_id}.jsonl", ("-C", folder, "resume", new_id))


ADAPTER = CodexTranscript()
