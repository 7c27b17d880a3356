"""Conversations between the private store here and `refs/snapshots/<session>/conversations` elsewhere."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gitsnap.conversations.turns import no_conversation
from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.git.outlines import packed_outline, unpack_outline
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move
from gitsnap.git.transport import Progress, Remote, download
from gitsnap.model.conversation import SharedConversation
from gitsnap.model.sharing import Transfer
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.share.gate import Contents, Origin
from gitsnap.share.push_set import Destination, PushSet
from gitsnap.share.secrets import Match, scan
from gitsnap.store.catalog import load_readable
from gitsnap.store.codec import encode
from gitsnap.store.conversations import (
    CONVERSATIONS,
    KeptConversation,
    commit_conversations,
    conversation_shelf,
    conversations_on,
    lines_of_blob,
    put_conversation,
)
from gitsnap.store.names import now_ms, session_ref
from gitsnap.store.retention import Limits
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import HEADER_NAME, Shelf
from gitsnap.store.write import ShelfEdit

_IN_STEP = ("new", "updated", "up-to-date")
_FETCHED_FROM = "fetched"  # the entry with the commit that a fetched shelf was made from
# A tool's input is often JSON inside JSON, so an escape may have several backslashes.
_ESCAPE = rb'\\{1,8}(u00[0-7][0-9a-fA-F]|[nrt"/])'
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b'"': b'"', b"/": b"/"}


def _copy_parts(kept: KeptConversation, target: Objects) -> None:
    """Verify a conversation's parts, and copy those that the target lacks, in flat memory."""
    kept.verify()
    source, present = kept.record.shelf.objects, target.sizes(kept.blobs())
    for oid, size in source.sizes(set(kept.blobs()) - present.keys()).items():
        if target.writer.add_stream(size, source.reader.stream(oid)) != oid:
            raise damaged(f"part of conversation {kept.record.id} is corrupt")


def _outline(session: StoredSession, commit: str | None) -> StateFile:
    return session.repo.state(state_files.SENT_CONVERSATIONS, f"{session.uid}-{commit}")


class OutgoingConversations:
    """The conversations that one attempt to push adds to its push set, in the throwaway layer.

    They never enter the repository, where no purge could remove them.
    """

    def __init__(self) -> None:
        self.described: list[SharedConversation] = []
        self.shelves: set[str] = set()
        self._moves: dict[Move, StoredSession] = {}
        self._origins: dict[str, Origin] = {}

    def add(
        self, scratch: Objects, push_set: PushSet, sessions: Mapping[str, StoredSession], theirs: Destination
    ) -> None:
        """Add the conversations of the sessions that go or are there. Raise if none has any."""
        for index, transfer in enumerate(push_set.transfers):
            session = sessions[transfer.session]
            shelf = conversation_shelf(session.repo, session.uid)
            all_kept = [kept for kept in conversations_on(shelf) if kept.part.size]
            if not shelf or not all_kept:
                continue
            self.shelves.add(shelf.commit)
            old = theirs.sessions.get(transfer.remote_name, {}).get(CONVERSATIONS)
            if transfer.status not in _IN_STEP or (old and not session.own):  # its writer's may be newer
                continue
            if (new := self._copy(scratch, shelf, all_kept)) == old:
                continue
            self._describe(session.name, all_kept)
            push_set.moves.append(Move(session_ref(transfer.remote_name, CONVERSATIONS), old, new))
            self._moves[push_set.moves[-1]] = session
            unpack_outline(scratch, _outline(session, old).read())
            if there := old and scratch.commit(old):
                push_set.known.add(there.tree)
                push_set.grafts[new] = (there.oid,)
            if transfer.status == "up-to-date":
                push_set.transfers[index] = replace(transfer, status="updated")
        if sessions and not self.shelves:
            first = next(iter(sessions.values()))
            raise no_conversation(first, f"session {first.name!r}")

    def note_sent(self, scratch: Objects) -> None:
        """Keep the outline of each shelf that was pushed, so that the next push sends only what is new."""
        for move, session in self._moves.items():
            with contextlib.suppress(SnapError, OSError):
                if sent := move.new and scratch.commit(move.new):
                    _outline(session, sent.oid).write(packed_outline(scratch, sent.oid, sent.tree))
                _outline(session, move.old).remove()

    def _copy(self, scratch: Objects, shelf: Shelf, all_kept: list[KeptConversation]) -> str:
        edit = ShelfEdit(scratch, None)
        for kept in all_kept:
            _copy_parts(kept, scratch)
            put_conversation(edit, kept.record.stamp, kept.part, kept.parts())
        edit.put(HEADER_NAME, encode(shelf.header))
        commit = edit.commit(CONVERSATIONS, shelf.header)
        scratch.flush()
        for _, oid in edit.listing.values():
            self._origins[oid.decode()] = Origin(CONVERSATIONS, "a conversation's record", is_file=False)
        return commit

    def _describe(self, name: str, all_kept: list[KeptConversation]) -> None:
        for kept in all_kept:
            agent, marks = kept.part.agent, kept.part.turns
            self.described.append(
                SharedConversation(session=name, agent=agent, turns=len(marks), size_bytes=kept.part.size)
            )
            for offset, (_, oid) in kept.parts().items():
                turn = next((f" at @{mark.number}" for mark in marks if mark.end > int(offset)), "")
                self._origins[oid.decode()] = Origin(
                    CONVERSATIONS, f"what was said in {name}{turn}", is_file=False
                )

    def show_to_gate(
        self, scratch: Objects, contents: Contents, blobs: Mapping[str, int], scanned: dict[str, list[Match]]
    ) -> None:
        """Name their objects, and scan them as the text that their JSON stands for."""
        contents.ours.update({move.new: [] for move in self._moves if move.new})
        for oid in self._origins.keys() & blobs.keys():
            contents.origins.setdefault(oid, []).append(self._origins[oid])
            if oid not in scanned:
                scanned[oid] = scan(scratch.reader.stream(oid)) + scan(_unescaped(scratch, oid))


def _unescaped(objects: Objects, oid: str) -> Iterator[bytes]:
    def meant(escape: re.Match[bytes]) -> bytes:
        return _ESCAPED.get(escape[1]) or bytes([int(escape[1][1:], 16)])

    return (re.sub(_ESCAPE, meant, line) for line in lines_of_blob(objects, oid))


def fetch_conversations(
    repo: Repo, remote: Remote, transfer: Transfer, tip: str | None, progress: Progress
) -> Transfer:
    """Take a fetched session's conversations into the private store, and return the transfer that says so."""
    session = load_readable(repo, transfer.session) if tip and transfer.status in _IN_STEP else None
    if session is None or tip is None or session.own:
        return transfer
    try:
        held = conversation_shelf(repo, session.uid)
        entry = held.listing.get(_FETCHED_FROM.encode()) if held else None
        if entry and entry[1].decode() == repo.private.objects.blob_id(tip.encode()):
            return transfer
        with repo.shared.objects.scratch() as scratch:
            download(scratch, remote, {session_ref(transfer.remote_name, CONVERSATIONS): tip}, progress)
            _take(session, Shelf.open(scratch, tip), tip)
        status, note = (
            "new" if transfer.status == "new" else "updated",
            "with its conversation, for resume --conversation",
        )
    except SnapError as error:
        status, note = transfer.status, f"without its conversation: {error.message}"
    return replace(transfer, status=status, detail="; ".join(filter(None, (transfer.detail, note))))


def _take(session: StoredSession, shelf: Shelf | None, tip: str) -> None:
    """Build a shelf of our own from the checked records of a fetched one."""
    repo = session.repo
    if shelf is None or shelf.header.uid != session.uid:
        raise damaged("it did not arrive, or is another session's")
    all_kept = conversations_on(shelf)
    if sum(kept.part.size for kept in all_kept) > Limits.of(repo).size:
        raise SnapError("too-large", "it is larger than snap.keepBytes")
    with repo.lock:
        repo.private.create()
    with contextlib.suppress(FileNotFoundError):  # no hook need wait; what pruning takes is copied again
        for kept in all_kept:
            _copy_parts(kept, repo.private.objects)
    with repo.lock:
        edit = ShelfEdit(repo.private.objects, conversation_shelf(repo, session.uid))
        edit.listing.clear()
        for kept in all_kept:
            _copy_parts(kept, edit.objects)
            stamp = kept.record.stamp._replace(time=now_ms(), weight=kept.part.size)
            put_conversation(edit, stamp, kept.part, kept.parts())
        edit.put(_FETCHED_FROM, tip.encode())
        commit_conversations(repo, edit, session.header)
