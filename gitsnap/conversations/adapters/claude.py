"""Claude Code's transcript."""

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
    dashed,
    field,
    items,
    text_of,
)
from gitsnap.system.environment import Environment

_LONGEST_SLUG = 200  # it shortens a longer one with a hash of its own
_OWN_COMMANDS = ("<command-name>/compact<", "<local-command-stdout>")  # stored as if the user had said them


class ClaudeTranscript(TranscriptAdapter):
    program = "claude"

    def said(self, entry: Line) -> Iterator[Said]:
        is_aside = entry.get("isSidechain") or entry.get("isMeta") or entry.get("isCompactSummary")
        if is_aside or entry.get("type") not in ("user", "assistant"):
            return
        content = field(entry, "message", "content")
        if entry["type"] == "user" and text_of(content).startswith(_OWN_COMMANDS):
            return
        yield Said(USER if entry["type"] == "user" else AGENT, text_of(content))
        for block in items(content):
            if block.get("type") == "tool_use":
                yield call(block.get("name"), block.get("input"))
            elif block.get("type") == "tool_result":
                yield Said(RESULT, text_of(block.get("content")))

    def opens_turn(self, entry: Line) -> bool:
        return entry.get("type") == "queue-operation" and entry.get("operation") == "enqueue"

    def interrupts(self, entry: Line) -> bool:
        texts = (said.text for said in self.said(entry) if said.role == USER)
        return any(text.startswith("[Request interrupted by user") for text in texts)

    def travels(self, entry: Line) -> bool:
        return entry.get("type") in ("user", "assistant", "attachment", "system", "progress", "summary")

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        own, slug = (
            environment.variables.get("CLAUDE_CONFIG_DIR") or f"{environment.home}/.claude",
            dashed(folder),
        )
        path = f"{own}/projects/{slug[:_LONGEST_SLUG]}/{new_id}.jsonl"
        return Place(path, ("--resume", new_id if len(slug) <= _LONGEST_SLUG else path))


ADAPTER = ClaudeTranscript()
