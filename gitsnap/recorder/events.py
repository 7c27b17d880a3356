"""The events that the recorder takes, and its replies. Nothing in them is particular to one agent."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gitsnap.model.base import Record
    from gitsnap.model.brief import Brief, SinceBrief
    from gitsnap.model.records import Operation

START = "start"
PROMPT = "prompt"
BEFORE_TOOL = "before-tool"
AFTER_TOOL = "after-tool"
TURN_END = "turn-end"
COMPACT = "compact"
END = "end"
# The cause of an end that concerns only the linked work tree in which it happens.
LEFT_WORK_TREE = "left-work-tree"
# The cause of a turn's end that a usage limit or an error brought about.
FAILURE = "failure"
# The name of an event that could not even be read.
UNREADABLE_EVENT = "input"
# The name of one that is unknown or lacks a field. That it came is kept until a new conversation starts.
ODD_EVENT = "an event"


class ToolCall(NamedTuple):
    """One call of a tool that may write: an edit tool, which names absolute `paths`, a shell, or any other.

    `id` is the same before and after it. `may_remove` is set if the tool can delete or move a path. A shell
    starts its `command` in `folder`; `output` is empty before the call, and if it was cut short. A command
    that is `still_running` after its call goes on in the background, until another such event with its `id`,
    which need not repeat the command. `shortened` output may lack its end. One that `may_linger` can go on
    in the background with no event to say so. `duration_ms` is how long it ran, without a wait for approval.
    """

    paths: tuple[str, ...] = ()
    may_remove: bool = False
    command: str = ""
    folder: str = ""
    output: str = ""
    exit_code: int | None = None
    id: str = ""
    tool: str = ""
    still_running: bool = False
    shortened: bool = False
    may_linger: bool = False
    duration_ms: int | None = None


class Event(NamedTuple):
    """Something that happened in a conversation. `name` is what the agent calls it.

    `launch_folder` is where the agent was started, if it says. `cause` is why a conversation starts or ends:
    clear, resume, compact or anything else. A compaction that is `unannounced` has no event after it.
    A prompt that `continues` the last turn is no new request: a notification, a blocked stop, or typing in
    mid-turn. `message` is the agent's last one at a turn's end, and `transcript` the conversation's file.
    A prompt with the last one's `request` id continues it too; if the `request_is_guess`, only between a
    start's `started_at` and an end.
    If a start's `reply_is_lost`, the next prompt brings the brief. So does a prompt whose
    conversation was `compacted_at` a time, in milliseconds, after the prompt before.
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
    continues: bool = False
    message: str = ""
    transcript: str = ""
    request: str = ""
    reply_is_lost: bool = False
    request_is_guess: bool = False
    compacted_at: int = 0
    started_at: int = 0


class PutBack(NamedTuple):
    """A rewind or an undo, with the record that it took back, if any."""

    restore: Operation
    undone: Record | None


class Reply(NamedTuple):
    """What the model should learn, and a `warning` for the user. `put_back` is oldest first.

    A compaction is `unconfirmed` if the agent only said that it would try one. `since` tells of work that
    was cut off, and `other_briefs` that there are briefs, but only of other work.
    """

    brief: Brief | None = None
    compacted: bool = False
    put_back: tuple[PutBack, ...] = ()
    warning: str = ""
    unconfirmed: bool = False
    since: SinceBrief | None = None
    other_briefs: bool = False
