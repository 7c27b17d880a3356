"""Finding the content of ignored and secret-like files under ordinary names."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gitsnap.compare.timeline import Chapter
from gitsnap.errors import SnapError
from gitsnap.git.objects import GITLINK, Entry, Objects
from gitsnap.git.rules import ignored_now
from gitsnap.git.trees import Difference, blobs_in
from gitsnap.history.protected import protected_changes
from gitsnap.policy import is_secret_name
from gitsnap.sessions.moved_in import moved_in
from gitsnap.sessions.states import stored_state
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_content
from gitsnap.system.births import older_on_disk
from gitsnap.system.reading import NotReadable, read_file

_LARGEST_SEARCHED = 1 << 20
_SHORTEST_LINE = 12


class PrivateCopies:
    """The files that a session's snapshots leave out, as they are now and as its steps saw them."""

    def __init__(self, session: StoredSession, objects: Objects, chapters: list[Chapter]) -> None:
        self._objects, self._repo = objects, session.repo
        self._start = stored_state(session, session.header.pre)
        owners = {chapter.selected.session.uid: chapter.selected.session for chapter in chapters}
        self._moved_in = {file for owner in owners.values() for file in moved_in(owner)}
        skips = [*self._start.detail.skipped, *(skip for chapter in chapters for skip in chapter.skipped)]
        secret = {skip.path: skip.size for skip in skips if is_secret_name(skip.path)}
        self._listed = {*secret, *ignored_now(self._repo.git)}
        self._by_size: dict[int, list[tuple[str, float]]] = defaultdict(list)
        self._by_line: dict[bytes, str] = {}
        for path, info in self._present_files():
            self._by_size[info.st_size].append((path, info.st_mtime * 1000))
            # Logs and build products repeat lines of the code, so only settings are followed line by line.
            if path in self._listed and self._is_settings(path):
                self._by_line.update(dict.fromkeys(_lines(self._read(path, _LARGEST_SEARCHED)), path))
        for path, content in _seen_by_steps(objects, chapters):
            self._by_line.update(dict.fromkeys(_lines(content), path))
        root = self._repo.root
        self._gone = {size: path for path, size in secret.items() if not os.path.lexists(f"{root}/{path}")}

    def _is_settings(self, path: str) -> bool:
        return is_secret_name(path) or self._repo.settings.protected(path)

    def _present_files(self) -> Iterator[tuple[str, os.stat_result]]:
        top = f"{self._repo.root}/"
        for path in sorted(self._listed):
            below = (os.path.join(folder, name) for folder, _, names in os.walk(top + path) for name in names)
            for full in below if path.endswith("/") else [top + path]:
                with contextlib.suppress(OSError):
                    yield full.removeprefix(top), os.lstat(full)

    def _read(self, path: str, most: int) -> bytes:
        with contextlib.suppress(NotReadable):
            if found := read_file(f"{self._repo.root}/{path}", most):
                return found.data
        return b""

    def _content(self, entry: Entry | None) -> bytes:
        return self._objects.blob(entry.oid) if entry and entry.mode != GITLINK else b""

    @cached_property
    def _recorded_at_pre(self) -> set[str]:
        return blobs_in(self._objects, self._start.tree)

    def was_moved_in(self, change: Difference) -> bool:
        """Return whether a new file is older than the session, and has no source that is known."""
        if not change.new or change.new.mode == GITLINK or change.old:
            return False
        noted = (change.path, change.new.oid) in self._moved_in
        older = noted or any(older_on_disk(self._repo.root, [change.path], self._start.time))
        return older and change.new.oid not in self._recorded_at_pre and not self.source_of(change)

    def source_of(self, change: Difference) -> tuple[str, bool] | None:
        """Return the private file whose content a change may add, and whether it is surely a copy of it."""
        if not change.new or not (content := self._content(change.new)):
            return None
        found = []
        for path, time in self._by_size.get(len(content), ()):
            was_there = time <= self._start.time  # a newer one may be the copy, as a build product is
            if (was_there or self._is_settings(path)) and self._read(path, len(content)) == content:
                found.append((path, was_there and path in self._listed))
        if known := _lines(content) & self._by_line.keys():
            found += [
                (self._by_line[line], False) for line in sorted(known - _lines(self._content(change.old)))
            ]
        if not change.old and len(content) in self._gone:
            found.append((self._gone[len(content)], False))
        found = [source for source in found if source[0] != change.path]
        is_private = found and change.new.oid not in self._recorded_at_pre
        return max(found, key=lambda source: source[1]) if is_private else None


def _lines(content: bytes) -> set[bytes]:
    lines = (line.strip() for line in content[:_LARGEST_SEARCHED].split(b"\n"))
    return {line for line in lines if len(line) >= _SHORTEST_LINE}


def _seen_by_steps(objects: Objects, chapters: list[Chapter]) -> Iterator[tuple[str, bytes]]:
    """Yield each version of a protected file that a step changed. It may be gone from the work tree."""
    for chapter in chapters:
        for file in protected_changes(objects, chapter.selected, chapter.trees):
            for oid in (side.oid for side in (file.before, file.after) if side and side.oid):
                with contextlib.suppress(SnapError):  # thinned
                    yield file.path, step_content(chapter.selected.session.repo, oid)
