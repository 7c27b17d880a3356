"""The events that the recorder takes, and its replies. Nothing in them is particular to one agent."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gitsnap.model.brief import Brief
    from gitsnap.model.records import Operation
    from gitsnap.model.snapshot import Record

START = "start"
PROMPT = "prompt"
BEFORE_TOOL = "before-tool"
AFTER_TOOL = "after-tool"
TURN_END = "turn-end"
COMPACT = "compact"
END = "end"
# The name of an event that could not even be read.
UNREADABLE_EVENT = "input"


class ToolCall(NamedTuple):
    """One call of an edit tool, which names `paths`, or of a shell, which runs `command` in `folder`.

    `may_remove` is set if the tool can delete or move a path, and not only write to it. `output` is empty
    before the call, and if it was cut short.
    """

    paths: tuple[str, ...] = ()
    may_remove: bool = False
    command: str = ""
    folder: str = ""
    output: str = ""
    exit_code: int | None = None


class Event(NamedTuple):
    """Something that happened in a conversation. `name` is what the agent calls it.

    `launch_folder` is where the agent was started, if it says. `cause` is why a conversation starts or ends:
    clear, resume, compact or anything else. A compaction that is `unannounced` has no event after it.
    """

    kind: str
    name: str
    agent: str
    conversation: str
    folder: str
    launch_folder: str = ""
    cause: str = ""
    prompt: str = ""
    call: ToolCall = ToolCall()
    unannounced: bool = False


class PutBack(NamedTuple):
    """A rewind or an undo, with the record that it took back, if any."""

    restore: Operation
    undone: Record | None


class Reply(NamedTuple):
    """What the model should learn, and a `warning` for the user. `put_back` is oldest first."""

    brief: Brief | None = None
    compacted: bool = False
    put_back: tuple[PutBack, ...] = ()
    warning: str = ""
