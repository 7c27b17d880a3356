"""A session's conversations: one shelf in the private store, with a record and its parts for each.

`<id>.parts` is a tree of blobs, named by their offset, which in that order make up the transcript.
"""

import contextlib
import glob
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.objects import FILE, TREE, Listing, Objects
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move, list_refs
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.store.codec import Path, RecordId, Time, encode
from gitsnap.store.lookup import follow
from gitsnap.store.pointers import conversation_key
from gitsnap.store.records import Header, Stamp
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import HEADER_NAME, Shelf, StoredRecord
from gitsnap.store.write import ShelfEdit

CONVERSATIONS = "conversations"
CONVERSATION_REFS = "refs/conversations/"


class TurnMark(NamedTuple):
    """A turn, and the transcript's size at its `end`. That is 0 if the agent never told of the end."""

    id: RecordId
    number: int
    began: Time
    label: str
    end: int = 0


class ConversationPart(NamedTuple):
    """One transcript, for as long as its agent only appended to it.

    The agent ran in `folder`, which is `below` the work tree's top. `checksum` covers all `size` bytes.
    One that was `dropped` has no parts, and gets no more.
    """

    agent: str
    conversation: str
    folder: Path
    below: Path
    size: int = 0
    checksum: int = 0
    turns: tuple[TurnMark, ...] = ()
    dropped: bool = False


class KeptConversation(NamedTuple):
    """A conversation's record. Its stamp's `weight` is the transcript's size."""

    record: StoredRecord
    part: ConversationPart

    def parts(self) -> Listing:
        listing = self.record.listing_of("parts")
        return {name: listing[name] for name in sorted(listing) if name.isdigit()}

    def blobs(self) -> list[str]:
        return [oid.decode() for _, oid in self.parts().values()]

    def lines(self) -> Iterator[bytes]:
        """Yield the transcript's lines with their ends. Memory grows only with the longest."""
        for oid in self.blobs():
            yield from lines_of_blob(self.record.shelf.objects, oid)

    def verify(self) -> None:
        """Raise SnapError unless all its parts are there, in their places."""
        parts, offset = self.parts(), 0
        sizes = self.record.shelf.objects.sizes(self.blobs())
        for name, (mode, oid) in parts.items():
            if (name, mode) != (part_name(offset), FILE) or oid.decode() not in sizes:
                break
            offset += sizes[oid.decode()]
        else:
            if offset == self.part.size:
                return
        raise damaged(f"part of conversation {self.record.id} is missing")


def lines_of_blob(objects: Objects, oid: str) -> Iterator[bytes]:
    begun: list[bytes] = []
    for chunk in objects.reader.stream(oid):
        *ended, rest = chunk.split(b"\n")
        for line in ended:
            yield b"".join((*begun, line, b"\n"))
            begun = []
        begun.append(rest)
    if any(begun):
        yield b"".join(begun)


def part_name(offset: int) -> bytes:
    return b"%012d" % offset


def conversation_shelf(repo: Repo, uid: str) -> Shelf | None:
    return Shelf.open(repo.private.objects, CONVERSATION_REFS + uid) if repo.private.exists else None


def conversations_on(shelf: Shelf | None) -> list[KeptConversation]:
    """Return a shelf's conversations, the last one written first."""
    records = sorted(shelf.read() if shelf else (), key=lambda record: -record.stamp.seq)
    return [KeptConversation(record, record.part(ConversationPart)) for record in records]


def conversation_refs(repo: Repo) -> dict[str, str]:
    """Return the commit of each session's shelf, by uid."""
    refs = list_refs(repo.private.git, CONVERSATION_REFS) if repo.private.exists else {}
    return {ref.removeprefix(CONVERSATION_REFS): commit for ref, commit in refs.items()}


def known_transcript(repo: Repo, key: str) -> str:
    """Return the path that hooks last gave for the transcript of a `conversation_key`, or ""."""
    return repo.state(state_files.CONVERSATION_TRANSCRIPT, key).text().partition(" ")[2]


def note_unkept_transcript(session: StoredSession, opening: ConversationPart, path: str) -> None:
    """Note where the turn that has begun is written down, in case its end never comes."""
    note = {"session": session.name, "opening": opening[:4], "path": path}
    Cache(session.repo.state(state_files.UNKEPT_TURN, session.uid)).save(note)


def unkept_transcript(session: StoredSession) -> tuple[ConversationPart, str] | None:
    """Return what `note_unkept_transcript` was told, unless that turn has been stored to its end."""
    note = Cache(session.repo.state(state_files.UNKEPT_TURN, session.uid)).old
    return (ConversationPart(*note["opening"]), note["path"]) if note else None


def sessions_with_unkept_turns(repo: Repo) -> Iterator[StoredSession]:
    for uid in glob.glob("*", root_dir=repo.state(state_files.UNKEPT_TURN).path):
        name = Cache(repo.state(state_files.UNKEPT_TURN, uid)).old.get("session", "")
        if session := follow(repo, f"{name} {uid}"):
            yield session


def put_conversation(edit: ShelfEdit, stamp: Stamp, part: ConversationPart, parts: Listing) -> None:
    """Add or replace a record, with its parts."""
    earlier = edit.old.get(stamp.id) if edit.old else None
    edit.put(f"{stamp.id}.msgpack", encode(stamp, part, keeping=earlier.fields if earlier else None))
    name = f"{stamp.id}.parts".encode()
    old = edit.listing.pop(name, None)
    if parts:
        # With the id in it, no other record has the same tree, so it can be deleted once it is replaced.
        own = {f"of-{stamp.uid}-{stamp.id}".encode(): (FILE, edit.objects.add_blob(b"").encode())}
        edit.listing[name] = (TREE, edit.objects.add_tree(parts | own).encode())
    if old and old != edit.listing.get(name):
        edit.replaced.append(old[1].decode())


def put_dropped(edit: ShelfEdit, stamp: Stamp, part: ConversationPart) -> None:
    """Leave only the note that a conversation is not kept, so that its next turn does not bring it back."""
    note = ConversationPart(part.agent, part.conversation, "", "", dropped=True)
    put_conversation(edit, stamp._replace(weight=0), note, {})


def commit_conversations(repo: Repo, edit: ShelfEdit, header: Header) -> None:
    """Move the session's ref to the edited shelf. Call with the store's lock held."""
    old = edit.old
    new = edit.build(CONVERSATIONS, header) if edit.listing.keys() - {HEADER_NAME.encode()} else None
    repo.move_refs(repo.private, [Move(CONVERSATION_REFS + header.uid, old.commit if old else None, new)])
    # Each turn replaces these, and the lists in them grow with the turns.
    for oid in (old.commit, old.tree, old.header_oid, *edit.replaced) if old else ():
        edit.objects.delete(oid)


def _all_conversations(repo: Repo) -> Iterator[KeptConversation]:
    for uid in conversation_refs(repo):
        with contextlib.suppress(SnapError):  # it is being written, or is for fsck
            yield from conversations_on(conversation_shelf(repo, uid))


def note_copy(repo: Repo, copy: str, original: str, before: float) -> None:
    """Note the turns that the conversation `copy` takes over: those of `original` that began `before`."""
    parts = (kept.part for kept in _all_conversations(repo) if kept.part.conversation == original)
    turns = [mark.id for part in parts for mark in part.turns if mark.began < before]
    turns += repo.state(state_files.COPIED_TURNS, conversation_key(original)).text().split()
    repo.state(state_files.COPIED_TURNS, conversation_key(copy)).write(" ".join(turns), durable=True)


def is_silenced(repo: Repo, conversation: str) -> bool:
    """Return whether a conversation holds a purged turn."""
    return repo.state(state_files.SILENCED, conversation_key(conversation)).exists()


def conversations_with(
    session: StoredSession, record_ids: Collection[str]
) -> tuple[set[str], list[KeptConversation]]:
    """Return the keys of the conversations that hold any of these turns, and what is stored of them.

    A conversation may have gone on in another session, or as a copy under another id.
    """
    repo = session.repo
    turns = {turn.id: turn.stamp.time for turn in session.records("log", "turn") if turn.id in record_ids}
    if not turns:
        return set(), []
    own = [kept.part for kept in conversations_on(conversation_shelf(repo, session.uid))]
    names = {part.conversation for part in own if any(mark.id in turns for mark in part.turns)}
    if (unkept := unkept_transcript(session)) and turns.keys() - {m.id for part in own for m in part.turns}:
        names.add(unkept[0].conversation)
    keys = set(map(conversation_key, names))
    for key in glob.glob("*", root_dir=repo.state(state_files.COPIED_TURNS).path):
        if turns.keys() & repo.state(state_files.COPIED_TURNS, key).text().split():
            keys.add(key)
    first = min(turns.values())
    return keys, [
        kept
        for kept in _all_conversations(repo)
        if conversation_key(kept.part.conversation) in keys
        and (kept.record.stamp.uid == session.uid or kept.record.stamp.time >= first)
    ]


def drop_conversations_with(session: StoredSession, record_ids: Collection[str]) -> None:
    """Drop the conversations that hold any of these turns, or would later. Hold the store's lock."""
    repo = session.repo
    keys, going = conversations_with(session, record_ids)
    for key in keys:
        repo.state(state_files.SILENCED, key).write("purged", durable=True)
    for kept in going:
        if shelf := conversation_shelf(repo, kept.record.stamp.uid):
            edit = ShelfEdit(shelf.objects, shelf)
            put_dropped(edit, kept.record.stamp, kept.part)
            commit_conversations(repo, edit, shelf.header)


def thin_conversations(repo: Repo, budget: int, cutoff: float) -> bool:
    """Drop the conversations that are older than `cutoff` or beyond `budget`, and return whether any went."""
    everything = [kept.record.stamp for kept in _all_conversations(repo)]
    going: dict[str, set[Stamp]] = {}
    for stamp in sorted(everything, key=lambda stamp: -stamp.time):
        budget -= stamp.weight
        if (budget < 0 and stamp.weight) or stamp.time < cutoff:
            going.setdefault(stamp.uid, set()).add(stamp)
    for uid, stamps in going.items():
        with repo.lock:
            if shelf := conversation_shelf(repo, uid):
                edit = ShelfEdit(shelf.objects, shelf)
                edit.drop(record.id for record in shelf.read() if record.stamp in stamps)
                commit_conversations(repo, edit, shelf.header)
        repo.lock.give_way()
    return bool(going)
