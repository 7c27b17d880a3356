"""Storing what an agent has appended to its transcript."""

import contextlib
from typing import NamedTuple

from gitsnap.conversations.adapters import NAMES, transcript_adapter
from gitsnap.conversations.growth import Growth, size_of
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.conversations import (
    ConversationPart,
    KeptConversation,
    TurnMark,
    commit_conversations,
    conversation_shelf,
    conversations_on,
    is_silenced,
    put_conversation,
    put_dropped,
    unkept_transcript,
)
from gitsnap.store.names import new_id, now_ms
from gitsnap.store.records import OperationPart, Stamp
from gitsnap.store.retention import Limits, compact_private, housekeeping
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Shelf, StoredRecord
from gitsnap.store.turns import is_open_turn, open_turn
from gitsnap.store.write import ShelfEdit

NOT_KEPT = "the conversation is not kept, though its turns are recorded"


def is_kept(session: StoredSession, agent: str) -> bool:
    """Return whether this agent's conversations in the session are to be stored."""
    is_on = session.repo.settings.enabled("snap.conversations", default=True)
    return is_on and agent in NAMES and session.header.turns > 0


def keep_unkept_turn(session: StoredSession) -> None:
    """Store the transcript of the session's last turn, if that has not been done up to the turn's end."""
    if session.own and (unkept := unkept_transcript(session)):
        opening, path = unkept
        with contextlib.suppress(OSError, ValueError):
            keep_conversation(session, opening, path, size_of(path))


def keep_conversation(session: StoredSession, opening: ConversationPart, path: str, size: int) -> None:
    """Store what is new in the first `size` bytes of the transcript at `path`. Any fault is a warning.

    `opening` is the conversation with nothing stored yet.
    """
    repo = session.repo
    with housekeeping(repo, NOT_KEPT):
        if not is_kept(session, opening.agent):
            return
        with repo.lock:
            repo.private.create()
            stored = _stored(session, opening)
        growth = None
        with contextlib.suppress(FileNotFoundError):  # pruning took its draft
            growth = _grow(repo, stored.part, path, size)  # the slow part, for which no hook need wait
        with repo.lock:
            session, present = session.reloaded(), _stored(session, opening)
            if not (growth and growth.is_unpruned() and present.part == stored.part):
                growth = _grow(repo, present.part, path, size)
            is_added = growth is not None and _append(session, present, opening, growth)
            if not open_turn(session):
                repo.state(state_files.UNKEPT_TURN, session.uid).remove()
        budget = Limits.of(repo).size
        if is_added and size > budget:
            compact_private(repo)
        elif is_added and size * 10 // budget > present.part.size * 10 // budget:
            repo.state(state_files.LAST_SWEEP).remove()  # another tenth cannot wait for the hour


class _Stored(NamedTuple):
    """A session's shelf, and on it one conversation, which need not be `kept` yet."""

    shelf: Shelf | None
    all_kept: list[KeptConversation]
    kept: KeptConversation | None
    part: ConversationPart


def _stored(session: StoredSession, opening: ConversationPart) -> _Stored:
    shelf = conversation_shelf(session.repo, session.uid)
    all_kept = conversations_on(shelf)
    kept = next((one for one in all_kept if one.part.conversation == opening.conversation), None)
    part = kept.part if kept else opening
    if is_silenced(session.repo, part.conversation):
        part = part._replace(dropped=True)
    return _Stored(shelf, all_kept, kept, part)


def _grow(repo: Repo, part: ConversationPart, path: str, size: int) -> Growth | None:
    """Write the transcript's new lines as a blob. Return None if they are not to be stored."""
    adapter = transcript_adapter(part.agent)
    if part.dropped or adapter is None:
        return None
    # Another process may have stored more than was there when this one was asked.
    growth = Growth(path, max(size, min(part.size, size_of(path))), part, repo.private.objects.writer)
    if growth.harm:
        repo.warn(
            f"the agent's transcript was {growth.harm}, so it is kept anew; earlier turns keep the old one"
        )
    if not growth.has_shape(adapter.first_keys):
        fault = "has a shape that this gitsnap does not know" if size else "is empty"
        repo.warn(f"{NOT_KEPT}: its transcript {fault}")
        return None
    if growth.end <= Limits.of(repo).size:
        growth.write()
    return growth


def _append(session: StoredSession, stored: _Stored, opening: ConversationPart, growth: Growth) -> bool:
    """Put the growth on the shelf, and return whether anything was new."""
    repo, now = session.repo, now_ms()
    kept, part = (None, opening) if growth.harm else (stored.kept, stored.part)
    marks = _marked(session, part, stored.all_kept, growth.end)
    grown = part._replace(size=growth.end, checksum=growth.checksum, turns=marks)
    if grown == part:
        return False
    edit = ShelfEdit(repo.private.objects, stored.shelf)
    seq = stored.all_kept[0].record.stamp.seq + 1 if stored.all_kept else 1
    stamp = kept.record.stamp if kept else Stamp("conversation", new_id(now), session.uid, seq, now, True)
    stamp = stamp._replace(seq=seq, time=now, weight=growth.end)
    if growth.end > Limits.of(repo).size:
        repo.warn(f"{NOT_KEPT}: it is larger than snap.keepBytes")
        put_dropped(edit, stamp, part)
    else:
        put_conversation(edit, stamp, grown, (kept.parts() if kept else {}) | growth.parts)
    commit_conversations(repo, edit, session.header)
    return True


def _marked(
    session: StoredSession, part: ConversationPart, all_kept: list[KeptConversation], end: int
) -> tuple[TurnMark, ...]:
    """Return the marks with the newest turn's, and with those of any before it that were interrupted."""

    def mark(turn: StoredRecord, end: int = 0) -> TurnMark:
        number, label = turn.part(OperationPart).number, session.annex(turn.id).label
        return TurnMark(turn.id, number, turn.stamp.time, label or "", end)

    known = max((mark.number for one in all_kept for mark in one.part.turns), default=0)
    newest = session.get("log", session.header.operation)
    is_next = newest and newest.kind == "turn" and session.header.turns <= known + 1
    turns = [newest] if newest and is_next else session.records("log", "turn")
    missed = [mark(turn) for turn in turns[:-1] if turn.part(OperationPart).number > known]
    last = [mark(turn, 0 if is_open_turn(turn) else end) for turn in turns[-1:]]
    return (*(old for old in part.turns if all(old.id != new.id for new in last)), *missed, *last)
