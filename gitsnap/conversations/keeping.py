"""Storing what an agent has appended to its transcript."""

import contextlib
import threading
from collections.abc import Iterator

from gitsnap.conversations.adapters import NAMES, transcript_adapter
from gitsnap.conversations.growth import Growth
from gitsnap.repo import state_files
from gitsnap.store.conversations import (
    ConversationPart,
    KeptConversation,
    TurnMark,
    commit_conversations,
    conversation_shelf,
    conversations_on,
    put_conversation,
    put_dropped,
    unkept_transcript,
)
from gitsnap.store.names import new_id, now_ms
from gitsnap.store.records import OperationPart, Stamp
from gitsnap.store.retention import Limits, compact_private, housekeeping, sweep
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import is_open_turn, open_turn
from gitsnap.store.write import ShelfEdit

_NOT_KEPT = "the conversation is not kept, though its turns are recorded"


def is_kept(session: StoredSession, agent: str) -> bool:
    """Return whether this agent's conversations in the session are to be stored."""
    return agent in NAMES and session.repo.settings.enabled("snap.conversations", default=True)


@contextlib.contextmanager
def keeping_conversation(
    session: StoredSession, opening: ConversationPart, path: str, *, must_exist: bool
) -> Iterator[None]:
    """Store the new part of the transcript at `path` after the block. Any fault is a warning.

    `opening` is the conversation with nothing stored yet. A thread compares and compresses during the block.
    """
    repo, keeping = session.repo, None
    with housekeeping(repo, _NOT_KEPT):
        if session.header.turns and is_kept(session, opening.agent):
            keeping = _Keeping(session, opening, path)
    if keeping is None:
        yield
        return
    thread = threading.Thread(target=keeping.write_ahead)
    thread.start()
    try:
        yield
    finally:
        thread.join()
    with housekeeping(repo, _NOT_KEPT):
        keeping.finish(must_exist=must_exist)


def keep_unkept_turn(session: StoredSession) -> None:
    """Store the transcript of the session's last turn, if its agent never told of that turn's end."""
    if session.own and (unkept := unkept_transcript(session)):
        with keeping_conversation(session, *unkept, must_exist=False):
            pass


class _Keeping:
    """One addition to a stored conversation."""

    def __init__(self, session: StoredSession, opening: ConversationPart, path: str) -> None:
        self._session, self._opening, self._path = session, opening, path
        self._repo = repo = session.repo
        if not repo.private.exists:
            with repo.lock:
                repo.private.create()
        adapter = transcript_adapter(opening.agent)
        self._first_keys = adapter.first_keys if adapter else ()
        self._writer, self._budget = repo.private.objects.writer, Limits.of(repo).size
        self._ahead: Growth | None = None
        self._read_shelf()

    def _read_shelf(self) -> None:
        self._shelf = conversation_shelf(self._repo, self._session.uid)
        self._all_kept = conversations_on(self._shelf)
        same = (one for one in self._all_kept if one.part.conversation == self._opening.conversation)
        self._kept = next(same, None)
        self._part = self._kept.part if self._kept else self._opening

    def write_ahead(self) -> None:
        """Do the slow part, without the lock. If that fails, `finish` tries again and says why."""
        with contextlib.suppress(OSError, ValueError):
            if not self._part.dropped:
                growth = Growth(self._path, self._part.size, self._part.checksum)
                end = growth.end_of_last_line()
                if end <= self._budget and growth.has_shape(end, self._first_keys):
                    growth.write_up_to(end, self._writer)
                self._ahead = growth

    def _growth(self, *, must_exist: bool) -> Growth | None:
        """Return what was written ahead if it still holds, else compare anew. Hold the store's lock."""
        compared_with, ahead = self._part, self._ahead
        self._read_shelf()
        if self._part.dropped:
            return None
        unpruned = ahead and all(self._writer.freshen(oid.decode()) for _, oid in ahead.parts.values())
        if unpruned and self._part == compared_with:
            return ahead
        try:
            return Growth(self._path, self._part.size, self._part.checksum)
        except (OSError, ValueError) as error:
            if must_exist:
                self._repo.warn(f"{_NOT_KEPT}: cannot read {self._path}: {getattr(error, 'strerror', error)}")
            return None

    def finish(self, *, must_exist: bool) -> None:
        repo = self._repo
        with repo.lock:
            session = self._session.reloaded()
            growth = self._growth(must_exist=must_exist)
            end = self._append(session, growth) if growth else 0
            if not open_turn(session):
                repo.state(state_files.UNKEPT_TURN, session.uid).remove()
        if end > self._budget:
            compact_private(repo)
        elif end * 10 // self._budget > self._part.size * 10 // self._budget:
            repo.state(state_files.LAST_SWEEP).remove()  # another tenth cannot wait for the hour
            sweep(repo)

    def _append(self, session: StoredSession, growth: Growth) -> int:
        """Put all the transcript's whole lines on the shelf. Return their size, or 0 if none were new."""
        repo, now = self._repo, now_ms()
        kept, part = (None, self._opening) if growth.harm else (self._kept, self._part)
        if growth.harm:
            outcome = "so it is kept anew; earlier turns keep the old one"
            repo.warn(f"the agent's transcript was {growth.harm}, {outcome}")
        end = growth.end_of_last_line()  # agents write late
        if not growth.has_shape(end, self._first_keys):
            fault = "has a shape that this gitsnap does not know" if growth.file_size else "is empty"
            repo.warn(f"{_NOT_KEPT}: its transcript {fault}")
            return 0
        marks = _marked(session, part, self._all_kept, end)
        if (end, marks) == (part.size, part.turns):
            return 0
        edit = ShelfEdit(repo.private.objects, self._shelf)
        seq = self._all_kept[0].record.stamp.seq + 1 if self._all_kept else 1
        stamp = kept.record.stamp if kept else Stamp("conversation", new_id(now), session.uid, seq, now, True)
        stamp = stamp._replace(seq=seq, time=now, weight=end)
        if end > self._budget:
            repo.warn(f"{_NOT_KEPT}: it is larger than snap.keepBytes")
            put_dropped(edit, stamp, part)
        else:
            growth.write_up_to(end, self._writer)
            grown = part._replace(size=end, checksum=growth.checksum, turns=marks)
            put_conversation(edit, stamp, grown, (kept.parts() if kept else {}) | growth.parts)
        commit_conversations(repo, edit, session.header)
        return end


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
