"""pi's session file."""

import re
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
    items,
    text_of,
)
from gitsnap.system.environment import Environment

_ROLES = {"user": USER, "assistant": AGENT, "toolResult": RESULT}


class PiTranscript(TranscriptAdapter):
    program = "pi"

    def said(self, entry: Line) -> Iterator[Said]:
        content = field(entry, "message", "content")
        if role := _ROLES.get(str(field(entry, "message", "role"))):
            yield Said(role, text_of(content))
        for block in items(content):
            if block.get("type") == "toolCall":
                yield call(block.get("name"), block.get("arguments"))

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        own = environment.variables.get("PI_CODING_AGENT_DIR") or f"{environment.home}/.pi/agent"
        project = re.sub(r"[/\\:]", "-", folder.removeprefix("/"))
        began = time.strftime("%Y-%m-%dT%H-%M-%S-000Z", time.gmtime())
        path = f"{own}/sessions/--{project}--/{began}_{new_id}.jsonl"
        return Place(path, ("--session", path))


ADAPTER = PiTranscript()
