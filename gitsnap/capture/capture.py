"""What one look at the work tree found."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from gitsnap.store.records import Detail, InnerPart, InnerRepository, Skip


class Sighting(NamedTuple):
    """The files that a look must read. `stored_tree` is a snapshot's, whose contents need no second copy."""

    started_ns: int
    head: str | None
    uncommitted: frozenset[str]
    protected: frozenset[str]
    ignored_folders: tuple[str, ...]
    stored_tree: str | None = None
    inner: tuple[InnerRepository, ...] = ()
    logs: frozenset[str] = frozenset()  # of a `run`: never a change, even when committed


class Capture(NamedTuple):
    """A work tree's state. `tree` and `detail` stop at inner repositories, and `inner` goes on from there.

    That, `filtered` (path to its raw bytes' id) and `private_state` are never shared. A watcher's checkpoint
    that found no change in the inner repositories leaves `inner.tree` empty: `join` writes and returns it.
    """

    time: int
    head: str | None
    branch: str | None
    tree: str
    staged_tree: str
    detail: Detail
    filtered: dict[str, str]
    private_state: str | None
    weight: int
    sighting: Sighting
    inner: InnerPart | None = None
    join: Callable[[], str] | None = None

    def fingerprint(self) -> str:
        """Return a hash that is equal for two captures of one state. Touching a file is no change."""
        detail = self.detail
        skips, digests = _skips_as_text(detail.skipped)
        files = (self.head, self.branch, self.tree, self.staged_tree, sorted(self.filtered.items()))
        hashed = (*detail.key_files, *detail.artifacts)
        state = (
            ascii(files),
            ascii([tuple(row) for row in (*detail.exact, *detail.conflicts)]),
            skips,
            ascii([(file.path, file.sha256 or (file.size, file.mtime)) for file in hashed]),
            ascii((detail.intent_to_add, detail.loop_state, self.private_state)),
            *map(ascii, detail.withheld),
            *digests,
            *([ascii(self.inner.fingerprint)] if self.inner else []),
        )
        return hashlib.sha256(f"({', '.join(state)})".encode()).hexdigest()[:32]


@lru_cache(maxsize=1)  # each submodule is one, and they seldom change
def _skips_as_text(skips: tuple[Skip, ...]) -> tuple[str, list[str]]:
    rows = [(s.path, s.reason, *(() if s.path.endswith("/") else (s.size, s.mtime))) for s in skips]
    return ascii(rows), [ascii(skip.digest) for skip in skips if skip.digest]
