"""Qwen Code's chat file."""

from collections.abc import Iterator

from gitsnap.conversations.transcript import (
    AGENT,
    USER,
    Line,
    Place,
    Said,
    TranscriptAdapter,
    call,
    dashed,
    field,
    function_results,
    items,
    text_of,
)
from gitsnap.system.environment import Environment


class QwenTranscript(TranscriptAdapter):
    program = "qwen"

    def said(self, entry: Line) -> Iterator[Said]:
        parts = field(entry, "message", "parts")
        if entry.get("type") in ("user", "assistant"):
            yield Said(USER if entry["type"] == "user" else AGENT, text_of(parts))
        for made in filter(None, (part.get("functionCall") for part in items(parts))):
            yield call(field(made, "name"), field(made, "args"))
        yield from function_results(parts)

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        variables = environment.variables
        own = variables.get("QWEN_RUNTIME_DIR") or variables.get("QWEN_HOME") or f"{environment.home}/.qwen"
        return Place(f"{own}/projects/{dashed(folder)}/chats/{new_id}.jsonl", ("--resume", new_id))


ADAPTER = QwenTranscript()
