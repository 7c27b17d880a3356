"""Finding a turn in a stored conversation, and what was said in it."""

import contextlib
import math
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from gitsnap.conversations.adapters import transcript_adapter
from gitsnap.conversations.keeping import keep_unkept_turn
from gitsnap.conversations.transcript import USER, Line, Said, TranscriptAdapter, parsed
from gitsnap.errors import SnapError
from gitsnap.model.conversation import Message, TurnConversation
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.conversations import KeptConversation, TurnMark, conversation_shelf, conversations_on
from gitsnap.store.selectors import resolve
from gitsnap.store.session import StoredSession

_COMPARED_CHARS = 2000
# The prompt of an interrupted turn counts only if it was written this near to the turn's start.
_NEAR_MS = 60_000


class TurnInTranscript(NamedTuple):
    """The bytes from `start` to `end` of a conversation. It `is_first` if no prompt comes before it."""

    ref: str
    kept: KeptConversation
    start: int
    end: int
    is_first: bool
    own: bool
    began: int


class _Prompt(NamedTuple):
    """A line with words of the user's, at `offset`. The lines that belong with it begin at `start`."""

    start: int
    offset: int
    time: float | None
    text: str


def no_conversation(session: StoredSession, what: str) -> SnapError:
    """Return the error that says why `what` has no conversation."""
    agent = session.header.agent
    if agent and not transcript_adapter(agent):
        cause = f"{agent} keeps no conversation in a file that gitsnap can read"
    elif not session.own:
        cause = "a conversation comes along only with: git snap push --conversation"
    elif not session.repo.settings.enabled("snap.conversations", default=True):
        cause = "snap.conversations is off"
    else:
        cause = "one is kept when an agent's turn ends, for as long as snap.keepBytes and snap.keepDays allow"
    return SnapError(
        "no-conversation", f"{what} has no conversation here", f"{cause}\nleave out --conversation"
    )


def adapter_of(kept: KeptConversation) -> TranscriptAdapter:
    if adapter := transcript_adapter(kept.part.agent):
        return adapter
    raise SnapError(
        "newer-format", "the conversation is of an agent that this gitsnap does not know", "upgrade gitsnap"
    )


def _entries(kept: KeptConversation) -> Iterator[tuple[int, Line]]:
    offset = 0
    for line in kept.lines():
        if entry := parsed(line):
            yield offset, entry
        offset += len(line)


def _said(adapter: TranscriptAdapter, entry: Line) -> list[Said]:
    return [said._replace(text=said.text.strip()) for said in adapter.said(entry) if said.text.strip()]


def _time_of(entry: Line) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(entry.get("timestamp")).replace("Z", "+00:00")).timestamp() * 1000
    return None


def _prompts(kept: KeptConversation) -> list[_Prompt]:
    adapter, prompts, opened = adapter_of(kept), [], None
    for offset, entry in _entries(kept):
        opened = offset if adapter.opens_turn(entry) else opened
        for said in _said(adapter, entry):
            if said.role == USER:
                start = offset if opened is None else opened
                prompts.append(_Prompt(start, offset, _time_of(entry), said.text[:_COMPARED_CHARS]))
            opened = None
    return prompts


def _start_of(marks: tuple[TurnMark, ...], index: int, prompts: list[_Prompt]) -> int | None:
    """Return where a turn begins. Agents write late and stop unannounced, so its prompt is looked for."""
    mark = marks[index]
    low = max((earlier.end for earlier in marks[:index]), default=0)
    high = next((later.end for later in marks[index:] if later.end), math.inf)

    def distance(prompt: _Prompt) -> float:
        return 0 if prompt.time is None else abs(prompt.time - mark.began)

    within = [prompt for prompt in prompts if low <= prompt.offset < high]
    fitting = [prompt for prompt in within if mark.label and mark.label in prompt.text]
    if not mark.end:
        fitting = [prompt for prompt in fitting if distance(prompt) < _NEAR_MS]
    elif not fitting and index and marks[index - 1].end:
        return low  # a command that the agent expanded, or work without a prompt
    elif not fitting:
        fitting = [prompt for prompt in within if distance(prompt) < _NEAR_MS]
    return min(fitting, key=distance).start if fitting else None


def find_turn(repo: Repo, caller: Caller, spec: str) -> TurnInTranscript:
    """Return where a selected turn lies in its conversation. An iteration stands for its only turn."""
    selected = resolve(repo, caller, spec)
    session = selected.session
    turns = [selected.turn] if selected.turn else session.records("log", "turn")
    if not selected.is_change or selected.step or len(turns) != 1:
        raise SnapError(
            "bad-usage",
            f"--conversation goes with one whole turn, and {spec} is none",
            "name one of: git snap log",
        )
    keep_unkept_turn(session)
    marked = False
    for kept in conversations_on(conversation_shelf(repo, session.uid))[::-1]:
        marks = kept.part.turns
        for index in (index for index, mark in enumerate(marks) if mark.id == turns[0].id):
            kept.verify()
            marked, prompts = True, _prompts(kept)
            if (start := _start_of(marks, index, prompts)) is not None:
                later = (_start_of(marks, other, prompts) for other in range(index + 1, len(marks)))
                end = next((offset for offset in later if offset is not None), kept.part.size)
                is_first = all(prompt.offset >= start for prompt in prompts)
                ref = f"{session.name}/@{marks[index].number}"
                return TurnInTranscript(ref, kept, start, end, is_first, session.own, marks[index].began)
    if marked:
        raise SnapError(
            "no-conversation",
            f"the agent's transcript does not show where {spec} began",
            "name another turn, or leave out --conversation",
        )
    raise no_conversation(session, spec)


def turn_conversation(turn: TurnInTranscript) -> TurnConversation:
    adapter = adapter_of(turn.kept)
    newest: dict[object, Said] = {}
    for offset, entry in _entries(turn.kept):
        if offset >= turn.end:
            break
        for number, said in enumerate(_said(adapter, entry) if offset >= turn.start else ()):
            newest[said.key or (offset, number)] = said
    messages = tuple(Message(role=said.role, text=said.text, tool=said.tool) for said in newest.values())
    return TurnConversation(ref=turn.ref, agent=turn.kept.part.agent, messages=messages)
