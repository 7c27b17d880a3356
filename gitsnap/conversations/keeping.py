"""Storing what an agent has appended to its transcript."""

import zlib
from collections.abc import Iterator

from gitsnap.conversations.adapters import transcript_adapter
from gitsnap.conversations.transcript import TranscriptAdapter, parsed
from gitsnap.git.objects import FILE
from gitsnap.repo import state_files
from gitsnap.store.conversations import (
    ConversationPart,
    KeptConversation,
    TurnMark,
    commit_conversations,
    conversation_shelf,
    conversations_on,
    part_name,
    put_conversation,
    put_dropped,
)
from gitsnap.store.names import new_id, now_ms
from gitsnap.store.records import OperationPart, Stamp
from gitsnap.store.retention import Limits, compact_private, housekeeping, sweep
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import ShelfEdit
from gitsnap.system.ranges import read_range
from gitsnap.system.reading import CHUNK_BYTES

_EDGE_BYTES = 16 << 10
_NOT_KEPT = "the conversation is not kept, though its turns are recorded"


class _Transcript:
    """The agent's file as it was at the first look. It lies where no watcher may read."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.inode, self.size, self._head = read_range(path, 0, _EDGE_BYTES)

    def read(self, start: int, end: int) -> bytes:
        data = (
            self._head[start:end] if end <= len(self._head) else read_range(self._path, start, end - start)[2]
        )
        if len(data) != end - start:
            raise OSError(0, "it shrank while it was read")
        return data

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        return (self.read(at, min(end, at + CHUNK_BYTES)) for at in range(start, end, CHUNK_BYTES))

    def edges(self, size: int) -> int:
        return zlib.crc32(self.read(0, min(size, _EDGE_BYTES)) + self.read(max(0, size - _EDGE_BYTES), size))

    def continues(self, part: ConversationPart) -> bool:
        """Return whether it begins with what is stored. Of a large file that stayed, the edges must do."""
        if self.size < part.size or self.edges(part.size) != part.edges:
            return False
        if self.inode == part.inode and part.size > CHUNK_BYTES:
            return True
        checksum = 0
        for chunk in self.chunks(0, part.size):
            checksum = zlib.crc32(chunk, checksum)
        return checksum == part.checksum

    def end_of_last_line(self, start: int) -> int:
        """Return where its last whole line ends, but at least `start`."""
        for end in range(self.size, start, -_EDGE_BYTES):
            begin = max(start, end - _EDGE_BYTES)
            if found := self.read(begin, end).rfind(b"\n") + 1:
                return begin + found
        return start

    def has_shape(self, start: int, end: int, keys: tuple[str, ...]) -> bool:
        """Return whether the line at `start` is a JSON object with these keys. A huge one need only open."""
        for most in (_EDGE_BYTES, CHUNK_BYTES):
            line, ended, _ = self.read(start, min(end, start + most)).lstrip().partition(b"\n")
            if ended:
                return (entry := parsed(line)) is not None and all(key in entry for key in keys)
        return line.startswith(b"{") or not line


def keep_conversation(session: StoredSession, opening: ConversationPart, path: str, *, ended: bool) -> None:
    """Store the new part of the transcript at `path`. Any fault is a warning.

    `opening` is the conversation with nothing stored yet. `ended` says that a turn has just come to its end.
    """
    repo, adapter = session.repo, transcript_adapter(opening.agent)
    if not (
        adapter
        and path
        and session.header.turns
        and repo.settings.enabled("snap.conversations", default=True)
    ):
        return
    with housekeeping(repo, _NOT_KEPT), repo.lock:
        try:
            transcript = _Transcript(path)
        except (OSError, ValueError) as error:
            if ended:
                repo.warn(f"{_NOT_KEPT}: cannot read {path}: {getattr(error, 'strerror', error)}")
            return
        _append(session, adapter, transcript, opening)


def _append(
    session: StoredSession, adapter: TranscriptAdapter, transcript: _Transcript, opening: ConversationPart
) -> None:
    repo, now = session.repo, now_ms()
    shelf = conversation_shelf(repo, session.uid)
    all_kept = conversations_on(shelf)
    kept = next((one for one in all_kept if one.part.conversation == opening.conversation), None)
    if kept and kept.part.dropped:
        return
    if kept and not transcript.continues(kept.part):
        how = "truncated" if transcript.size < kept.part.size else "rewritten"
        repo.warn(f"the agent's transcript was {how}, so it is kept anew; earlier turns keep the old one")
        kept = None
    part = kept.part if kept else opening
    end = transcript.end_of_last_line(part.size)
    is_sound = (
        transcript.has_shape(part.size, end, () if kept else adapter.first_keys) if end > part.size else kept
    )
    if not is_sound:
        fault = "has a shape that this gitsnap does not know" if transcript.size else "is empty"
        repo.warn(f"{_NOT_KEPT}: its transcript {fault}")
        return
    if kept and end == part.size:
        return
    repo.private.create()
    edit = ShelfEdit(repo.private.objects, shelf)
    oid, checksum = _store_range(edit, transcript, part, end)
    weight = end - part.size
    seq = all_kept[0].record.stamp.seq + 1 if all_kept else 1
    stamp = kept.record.stamp if kept else Stamp("conversation", new_id(now), session.uid, seq, now, True)
    stamp = stamp._replace(seq=seq, time=now, weight=stamp.weight + weight)
    grown = part._replace(
        size=end,
        checksum=checksum,
        edges=transcript.edges(end),
        inode=transcript.inode,
        turns=_marked(session, part, all_kept, end),
    )
    budget = Limits.of(repo).size
    if stamp.weight > budget:
        repo.warn(f"{_NOT_KEPT}: it is larger than snap.keepBytes")
        put_dropped(edit, stamp, part)
    else:
        put_conversation(
            edit, stamp, grown, (kept.parts() if kept else {}) | {part_name(part.size): (FILE, oid.encode())}
        )
    commit_conversations(repo, edit, session.header)
    if stamp.weight > budget:
        compact_private(repo)
    elif stamp.weight * 10 // budget > part.size * 10 // budget:  # another tenth cannot wait for the hour
        repo.state(state_files.LAST_SWEEP).remove()
        sweep(repo)


def _store_range(
    edit: ShelfEdit, transcript: _Transcript, part: ConversationPart, end: int
) -> tuple[str, int]:
    """Write what follows the stored part as one blob, and return its id and the checksum of the whole."""
    checksum = part.checksum

    def counted() -> Iterator[bytes]:
        nonlocal checksum
        for chunk in transcript.chunks(part.size, end):
            checksum = zlib.crc32(chunk, checksum)
            yield chunk

    return edit.objects.writer.add_stream(end - part.size, counted()), checksum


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
    last = [mark(turn, end) for turn in turns[-1:]]
    return (*(old for old in part.turns if all(old.id != new.id for new in last)), *missed, *last)
