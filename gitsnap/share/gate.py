"""Search every object that the other side lacks for secrets."""

import hashlib
import os
import re
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from gitsnap.git.objects import Objects
from gitsnap.git.outgoing import OutgoingObjects, introduced
from gitsnap.git.reader import damaged
from gitsnap.git.rules import ignored
from gitsnap.git.trees import TreeView
from gitsnap.model.sharing import Finding
from gitsnap.policy import (
    holds_only_secrets,
    is_safe_path,
    is_secret_name,
    is_sensitive_settings,
    path_matcher,
)
from gitsnap.repo.repo import Repo
from gitsnap.share.copied import PrivateContent
from gitsnap.share.once_ignored import moved_over_recorded, once_ignored
from gitsnap.share.passwords import credentials_in
from gitsnap.share.printed_prompts import printed_prompts
from gitsnap.share.published import Published
from gitsnap.share.secrets import MAX_MATCHES, Match, scan
from gitsnap.store.artifacts import ARTIFACTS
from gitsnap.store.earlier_commits import EARLIER_COMMITS
from gitsnap.store.inner_work import INNER, sent_work
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import BackupPart, Detail, History, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord

_READ_WHOLE_BYTES = 64 << 10
_LARGEST_PEM_BYTES = 4 << 20
IGNORED = "ignored by git"
ONCE_IGNORED = "ignored or unseen earlier"
_WITHHELD = "(withheld)"


def shown(text: str) -> str:
    """Return a name or a subject for display, unless it is itself a secret."""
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
        self.inner: set[str] = set()
        self.staged_new: set[str] = set()
        self.edited: set[str] = set()
        self.committed: set[str] = set()
        self.hidden_edits: set[str] = set()
        self.subjects: dict[str, str] = {}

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
            is_sent = record.oid_of("msgpack") in self._found.blobs
            for oid in map(record.oid_of, ("msgpack", ARTIFACTS, EARLIER_COMMITS, INNER)):
                self._note(oid, Origin(name, f"the {record.kind}'s record", is_file=False))
            if markdown := record.oid_of("md"):
                self._note(markdown, Origin(name, f"{record.id}.md", is_file=False))
            if record.kind == "backup" and is_sent:
                self.backups.append(record.part(BackupPart).path)
            if backup := record.oid_of("bak"):
                self._note(backup, Origin(name, record.part(BackupPart).path, is_file=True))
            if record.kind in SNAPSHOT_KINDS:
                self._add_snapshot(name, record)
                self._add_inner_work(name, record)
                if is_sent:
                    self.subjects.update((own.oid, own.subject) for own in record.part(History).commits)

    def _add_inner_work(self, name: str, record: StoredRecord) -> None:
        for path, oid in sent_work(record).blobs():
            self._note(oid, Origin(name, path, is_file=True))
            self.names.setdefault(path, {})[name] = None
            self.inner.add(path)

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
        """Note every name of every new blob, in snapshots and in the user's own unpushed commits."""
        commits = {oid: parents for oid, parents in self._found.commits.items() if self.ours.get(oid) != []}
        for commit in commits.keys() - self.ours.keys():
            self._note(commit, Origin(commit_label(commit), "its message", is_file=False))
        files_of = cache(lambda commit: TreeView(objects, objects.tree_of(commit)))

        def is_new(path: str, commit: str) -> bool:
            return not any(files_of(base).file(path) for base in commits[commit][:1])

        for commit, path, oid in introduced(objects.git, commits) if commits else ():
            if commit in self.ours and path not in self.untracked and is_new(path, commit):
                self.staged_new.add(path)
            elif oid in self._found.blobs and (commit not in self.ours or not is_new(path, commit)):
                (self.edited if commit in self.ours else self.committed).add(path)
            for record in self.ours.get(commit) or [commit_label(commit)]:
                self._note(oid, Origin(record, path, is_file=True))
                self.names.setdefault(path, {})[record] = None
        # No file's bytes leave unnamed, such as a conflict's sides, which no tree has.
        sent = {origin.path for origins in self.origins.values() for origin in origins if origin.is_file}
        self.edited |= sent.difference(
            self.untracked, self.staged_new, self.committed, self.inner, self.backups
        )

    def built_on(self, labels: set[str]) -> list[str]:
        """Return the records whose snapshots would take any of these commits along."""
        tainted: set[str] = set()
        for commit, parents in reversed(self._found.commits.items()):
            if commit_label(commit) in labels or not tainted.isdisjoint(parents):
                tainted.add(commit)
        return [record for commit, records in self.ours.items() if commit in tainted for record in records]


def _ignored(objects: Objects, paths: set[str]) -> set[str]:
    """Return the paths that git ignores now. Being staged does not exempt one; being committed too does."""
    matched = ignored(objects.git, set(filter(is_safe_path, paths)), even_if_tracked=True)
    if not matched:
        return matched
    head = TreeView(objects, objects.tree_of("HEAD"))
    committed = set(filter(head.file, matched))
    return (matched - committed) | ignored(objects.git, committed)


def _scanned(
    objects: Objects, found: OutgoingObjects, done: dict[str, list[Match]]
) -> dict[str, list[Match]]:
    unread = [oid for oid in (*found.commits, *found.blobs) if oid not in done]
    small = [oid for oid in unread if found.blobs.get(oid, 0) <= _READ_WHOLE_BYTES]
    for oid, item in zip(small, objects.reader.read(small), strict=True):
        if item is None:
            raise damaged(f"object {oid} is missing or corrupt")
        done[oid] = scan([item.data])
    for oid in unread:
        if oid not in done:
            done[oid] = scan(objects.reader.stream(oid))
    return {oid: done[oid] for oid in (*found.commits, *found.blobs) if done[oid]}


def _is_public_pem(objects: Objects, path: str, oid: str) -> bool:
    """Return whether it is a `.pem` with only certificates or public keys, as many projects commit."""
    found = next(objects.reader.read([oid], _LARGEST_PEM_BYTES)) if path.endswith(".pem") else None
    labels = set(re.findall(rb"-BEGIN ([^-]*)-", found.data)) if found else set()
    return bool(labels) and labels <= {b"CERTIFICATE", b"PUBLIC KEY"}


def _adds_no_credential(objects: Objects, published: Published, path: str, oid: str) -> bool:
    """Return whether a tracked file with a secret-like name has no credential that the other side lacks."""
    blob = next(objects.reader.read([oid], _READ_WHOLE_BYTES))
    if blob is None:
        return False
    versions = published.versions(path)
    if not is_sensitive_settings(path):
        # Any line of a credential file can be one, so only comments may be new.
        new_lines = set(blob.data.splitlines()).difference(*map(bytes.splitlines, versions))
        if not versions or any(line.strip() and not line.lstrip().startswith(b"#") for line in new_lines):
            return False
    any_name = holds_only_secrets(path) or not is_sensitive_settings(path)
    here, *there = (credentials_in(text, under_any_name=any_name) for text in (blob.data, *versions))
    return not here.difference(*there)


def findings(
    repo: Repo,
    objects: Objects,
    found: OutgoingObjects,
    contents: Contents,
    allowed: Sequence[str],
    done: dict[str, list[Match]],
) -> tuple[Finding, ...]:
    """Return what stops the push. `done` keeps each object's matches, so that none is read twice."""
    hits: dict[tuple[str, str, int | None, str], dict[str, None]] = {}
    published = Published(objects, found)
    new_matches = cache(lambda path, oid: published.new_matches(path, oid, done[oid]))
    for oid, matches in _scanned(objects, found, done).items():
        for origin in contents.origins.get(oid) or [Origin(f"object {oid[:12]}", "unknown", is_file=False)]:
            # A scan that stopped at its limit may have missed a new one.
            is_comparable = origin.is_file and len(matches) < MAX_MATCHES
            for match in new_matches(origin.path, oid) if is_comparable else matches:
                line = match.line if origin.is_file or origin.path.endswith(".md") else None
                hits.setdefault((match.rule, origin.path, line, oid), {})[origin.record] = None
    files = [(oid, o) for oid, origins in contents.origins.items() for o in origins if o.is_file]
    paths = {origin.path for _, origin in files}
    now_ignored = _ignored(objects, paths)
    # The copies that are sent have trees that the repository lacks.
    own = [session.reloaded() for session in contents.sessions.values() if session.own and session.header.pre]
    here = [session for session in own if session.here]
    exposed = set(filterfalse(published.versions, once_ignored(own, paths)))
    names = {oid: {o.path for o in contents.origins[oid] if o.is_file} for oid in dict(files)}
    copies: dict[str, str] = {}
    if here and names:
        private = PrivateContent(here, names)
        for what, sources in (
            ("a copy of", private.copies(found.blobs)),
            ("a password from", private.passwords(published)),
        ):
            for oid, path in sources:
                if oid not in copies and not _is_public_pem(objects, path, oid):
                    copies[oid] = f"{what} {shown(path)}"
        copies = dict.fromkeys(moved_over_recorded(here), "an older file that took its place") | copies
    committed = {oid for oid, origin in files if origin.record.startswith(commit_label(""))}
    quoting = printed_prompts(repo, objects, sorted({oid for oid, _ in files} - committed))

    @cache
    def rule_against(path: str, oid: str) -> tuple[str, str]:
        """Return the rule that stops a file, if any, and its blob if the rule is about that version alone."""
        if is_secret_name(path) and not _is_public_pem(objects, path, oid):
            is_local = path in contents.untracked or path in contents.hidden_edits
            if is_local or not _adds_no_credential(objects, published, path, oid):
                return "secret-like name", ""
        if path in now_ignored or path in exposed:
            return IGNORED if path in now_ignored else ONCE_IGNORED, ""
        return copies[oid] if oid in copies and not is_secret_name(path) else quoting.get(oid, ""), oid

    for oid, origin in files:
        rule, version = rule_against(origin.path, oid)
        if rule:
            hits.setdefault((rule, origin.path, None, version), {})[origin.record] = None
    for path, records in contents.names.items():
        for match in scan([os.fsencode(path)]):
            hits[f"{match.rule} in a file's name", path, None, ""] = records
    return tuple(
        Finding(id=finding_id, rule=rule, path=shown(path), line=line, records=tuple(records))
        for (rule, path, line, oid), records in hits.items()
        if (finding_id := hashlib.sha256(ascii((rule, path, line, oid)).encode()).hexdigest()[:10])
        not in allowed
        and not path_matcher(tuple(allowed))(path)
    )
