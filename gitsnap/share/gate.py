"""The secret gate: it reads every object that the other side lacks."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from gitsnap.git.objects import Objects
from gitsnap.git.outgoing import OutgoingObjects, introduced
from gitsnap.git.reader import damaged
from gitsnap.git.rules import ignored
from gitsnap.model.sharing import Finding
from gitsnap.policy import is_safe_path, is_secret_name, is_sensitive_settings, path_matcher
from gitsnap.share.passwords import sets_a_credential
from gitsnap.share.secrets import Match, scan
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import BackupPart, Detail, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord

_READ_WHOLE_BYTES = 64 << 10
_LARGEST_PEM_BYTES = 4 << 20
IGNORED = "ignored by git"
_WITHHELD = "(withheld)"


def shown(text: str) -> str:
    """A name or a subject can be the secret."""
    return _WITHHELD if scan([os.fsencode(text)]) else text


def commit_label(oid: str) -> str:
    return f"commit {oid[:12]}"


class Origin(NamedTuple):
    """Where an object comes from. Only a file's `path` is judged by its name."""

    record: str
    path: str
    is_file: bool


class Contents:
    """What the outgoing sessions' objects are, in the user's words.

    `ours` maps each commit that gitsnap made to its records: snapshots can share the commit of their index.
    """

    def __init__(self, found: OutgoingObjects) -> None:
        self._found = found
        self.origins: dict[str, list[Origin]] = {}
        self.ours: dict[str, list[str]] = {}
        self.names: dict[str, dict[str, None]] = {}
        self.sessions: dict[str, StoredSession] = {}
        self.backups: list[str] = []
        self.untracked: set[str] = set()
        self.hidden_edits: set[str] = set()

    def _note(self, oid: str, origin: Origin) -> None:
        if oid in self._found.blobs or oid in self._found.commits:
            self.origins.setdefault(oid, []).append(origin)

    def add_shelf(self, session: StoredSession, leaf: str) -> None:
        shelf = session.shelves[leaf]
        self.sessions[session.name] = session
        self.ours[shelf.commit] = []
        self._note(shelf.header_oid, Origin(session.name, "the session's message", is_file=False))
        for record in shelf.read():
            name = f"{session.name}/{record.id}"
            entries = {
                e: found[1].decode()
                for e in ("msgpack", "md", "bak", "blobs")
                if (found := shelf.listing.get(f"{record.id}.{e}".encode()))
            }
            self._note(entries["msgpack"], Origin(name, f"the {record.kind}'s record", is_file=False))
            if "md" in entries:
                self._note(entries["md"], Origin(name, f"{record.id}.md", is_file=False))
            if record.kind == "backup" and entries["msgpack"] in self._found.blobs:
                self.backups.append(record.part(BackupPart).path)
            if "bak" in entries:
                self._note(entries["bak"], Origin(name, record.part(BackupPart).path, is_file=True))
            if record.kind in SNAPSHOT_KINDS:
                self._add_snapshot(name, record)

    def _add_snapshot(self, name: str, record: StoredRecord) -> None:
        snapshot = record.part(SnapshotPart)
        parents = self._found.commits.get(snapshot.commit)
        if parents is None:
            return
        for commit in (snapshot.commit, *parents[1 if snapshot.head else 0 :]):
            self.ours.setdefault(commit, []).append(name)
        self._note(snapshot.commit, Origin(name, f"the {record.kind}'s record", is_file=False))
        detail = record.part(Detail)
        self.untracked.update(set(detail.untracked) - {skip.path for skip in detail.skipped})
        self.hidden_edits.update(detail.hidden_edits)
        for path, oid in (
            *((e.path, e.raw) for e in detail.exact),
            *((c.path, c.oid) for c in detail.conflicts),
        ):
            self._note(oid or "", Origin(name, path, is_file=True))

    def add_files(self, objects: Objects) -> None:
        """Every name of every new blob, in snapshots and in the user's own unpushed commits."""
        commits = {oid: parents for oid, parents in self._found.commits.items() if self.ours.get(oid) != []}
        for commit in commits.keys() - self.ours.keys():
            self._note(commit, Origin(commit_label(commit), "its message", is_file=False))
        for commit, path, oid in introduced(objects.git, commits) if commits else ():
            for record in self.ours.get(commit) or [commit_label(commit)]:
                self._note(oid, Origin(record, path, is_file=True))
                self.names.setdefault(path, {})[record] = None

    def built_on(self, labels: set[str]) -> list[str]:
        """The records whose snapshots would take any of these commits along."""
        tainted: set[str] = set()
        for commit, parents in reversed(self._found.commits.items()):
            if commit_label(commit) in labels or not tainted.isdisjoint(parents):
                tainted.add(commit)
        return [record for commit, records in self.ours.items() if commit in tainted for record in records]


def _scanned(
    objects: Objects, found: OutgoingObjects, done: dict[str, list[Match]]
) -> Iterator[tuple[str, Match]]:
    unread = [oid for oid in (*found.commits, *found.blobs) if oid not in done]
    small = [oid for oid in unread if found.blobs.get(oid, 0) <= _READ_WHOLE_BYTES]
    for oid, item in zip(small, objects.reader.read(small), strict=True):
        if item is None:
            raise damaged(f"object {oid} is missing or corrupt")
        done[oid] = scan([item.data])
    for oid in unread:
        if oid not in done:
            done[oid] = scan(objects.reader.stream(oid))
    return ((oid, match) for oid in (*found.commits, *found.blobs) for match in done[oid])


def _is_public_pem(objects: Objects, path: str, oid: str) -> bool:
    """Certificates share their ending with private keys, and many projects commit them."""
    found = next(objects.reader.read([oid], _LARGEST_PEM_BYTES)) if path.endswith(".pem") else None
    labels = set(re.findall(rb"-BEGIN ([^-]*)-", found.data)) if found else set()
    return bool(labels) and labels <= {b"CERTIFICATE", b"PUBLIC KEY"}


def _is_harmless_settings(objects: Objects, contents: Contents, path: str, oid: str) -> bool:
    """Whether it is a file such as `.npmrc` that the user tracks, with no credential in it."""
    if not is_sensitive_settings(path) or path in contents.untracked or path in contents.hidden_edits:
        return False
    found = next(objects.reader.read([oid], _READ_WHOLE_BYTES))
    return found is not None and not sets_a_credential(found.data)


def findings(
    objects: Objects,
    found: OutgoingObjects,
    contents: Contents,
    allowed: Sequence[str],
    done: dict[str, list[Match]],
) -> tuple[Finding, ...]:
    """`done` keeps the verdict on each object, so that applying a plan does not read it all again."""
    hits: dict[tuple[str, str, int | None, str], dict[str, None]] = {}
    for oid, match in _scanned(objects, found, done):
        for origin in contents.origins.get(oid) or [Origin(f"object {oid[:12]}", "unknown", is_file=False)]:
            line = match.line if origin.is_file or origin.path.endswith(".md") else None
            hits.setdefault((match.rule, origin.path, line, oid), {})[origin.record] = None
    files = [(oid, o) for oid, origins in contents.origins.items() for o in origins if o.is_file]
    now_ignored = ignored(objects.git, set(filter(is_safe_path, {origin.path for _, origin in files})))
    secret_name = cache(is_secret_name)
    for oid, origin in files:
        if secret_name(origin.path) and not (
            _is_public_pem(objects, origin.path, oid)
            or _is_harmless_settings(objects, contents, origin.path, oid)
        ):
            hits.setdefault(("secret-like name", origin.path, None, ""), {})[origin.record] = None
        elif origin.path in now_ignored:
            hits.setdefault((IGNORED, origin.path, None, ""), {})[origin.record] = None
    for path, records in contents.names.items():
        for match in scan([os.fsencode(path)]):
            hits[f"{match.rule} in a file's name", path, None, ""] = records
    allowed_path = path_matcher(tuple(allowed))
    return tuple(
        Finding(id=finding_id, rule=key[0], path=shown(key[1]), line=key[2], records=tuple(records))
        for key, records in hits.items()
        if (finding_id := hashlib.sha256(ascii(key).encode()).hexdigest()[:10]) not in allowed
        and not allowed_path(key[1])
    )
