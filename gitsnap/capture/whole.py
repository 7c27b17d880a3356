"""The whole work tree: the outer capture, with every submodule and nested repository spliced in."""

import contextlib
import copy
import os
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from gitsnap.capture.capture import Capture, Sighting
from gitsnap.capture.inner import CaptureOne, InnerCapture, InnerScan
from gitsnap.capture.uncovered import digest_of, folder_digest, inner_paths, last_change
from gitsnap.errors import SnapError
from gitsnap.git.nesting import encoded_roots, inner_roots, root_of
from gitsnap.git.objects import TREE, Entry, Objects
from gitsnap.git.rules import link_above
from gitsnap.git.trees import patch_tree
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.cleanup import forget_inner_caches
from gitsnap.repo.repo import Repo
from gitsnap.store.records import Detail, InnerPart, InnerRepository, Skip
from gitsnap.system.locks import Lock
from gitsnap.system.reading import signature_at

_SCANS_AT_ONCE = 6


class InnerCaptures:
    """The inner work trees at any depth, the outer before the inner. `failed` says why one is not here."""

    def __init__(self, repo: Repo, capture_one: CaptureOne, target: str, *, locked: bool) -> None:
        self._repo, self._capture_one, self._target, self._locked = repo, capture_one, target, locked
        self._cache = Cache(repo.state(state_files.INNER_CACHE))
        self._settings = repo.settings.fingerprint()
        self._remembered = self._cache.old.get(self._settings, {})
        self._memories: dict[str, dict[str, Any]] = {}
        self.found: dict[str, InnerCapture] = {}
        self.failed: dict[str, str] = {}
        self.bytes_added = 0
        self._marked_skips: dict[tuple[Skip, ...], tuple[Skip, ...]] = {}

    def take(self, paths: Iterable[str]) -> None:
        waiting, running = deque(paths), deque[InnerScan]()
        with contextlib.ExitStack() as stack:
            while waiting or running:
                while waiting and len(running) < _SCANS_AT_ONCE:
                    with self._noting_failure(path := waiting.popleft()):
                        if scan := self._scan_of(path):
                            stack.callback(scan.close)
                            scan.start()
                            running.append(scan)
                if running:
                    scan = running.popleft()
                    with self._noting_failure(path := scan.repo.path), contextlib.closing(scan):
                        self.found[path] = found = scan.finish(self._capture_one)
                        self.bytes_added += scan.bytes_added
                        waiting += (f"{path}/{inner}" for inner in inner_paths(found.detail.skipped))
        if self._locked:
            self._cache.save({self._settings: self._memories})
            self._note_roots()

    def _scan_of(self, path: str) -> InnerScan | None:
        repo, folder = self._repo, f"{self._repo.root}/{path}"
        if repo.settings.excluded(path) or link_above(repo.root, f"{path}/."):
            return None
        if not os.path.isdir(folder) or not os.listdir(folder):
            self.found[path] = self._nothing_at(path)
            return None
        self._memories[path] = memory = dict(self._remembered.get(path, {}))
        scan = InnerScan(repo, path, memory, self._target, locked=self._locked)
        # A linked work tree of this very repository has sessions, and often an agent, of its own.
        return None if scan.repo.shared.path == repo.shared.path else scan

    def _nothing_at(self, path: str) -> InnerCapture:
        empty = self._repo.shared.objects.empty_tree
        return InnerCapture(InnerRepository(path, None, None, empty), empty, "", Detail(), (), (), (), ())

    @contextlib.contextmanager
    def _noting_failure(self, path: str) -> Iterator[None]:
        """Keep a broken inner repository from costing the outer one its snapshot."""
        try:
            yield
        except PermissionError:
            self.failed[path] = "it cannot be read"
        except (FileNotFoundError, NotADirectoryError):
            self.failed[path] = "it was being removed"
        except SnapError as error:
            if error.code not in ("bad-repository", "no-work-tree", "git-failed", "damaged"):
                raise
            self.failed[path] = error.message
        if path in self.failed:
            self._memories.pop(path, None)

    def _note_roots(self) -> None:
        known = inner_roots(self._repo.git)
        roots = dict(known) | {
            path: found.repository.git_dir or known.get(path, self._repo.inner.path)
            for path, found in self.found.items()
        }
        if roots != known:
            self._repo.state(state_files.INNER_ROOTS).write(encoded_roots(roots), durable=True)

    def marked(self, skips: tuple[Skip, ...]) -> tuple[Skip, ...]:
        """Return the outer skips, with a digest for each inner repository."""
        if skips not in self._marked_skips:
            self._marked_skips = {skips: tuple(self._marked("", skips))}
        return self._marked_skips[skips]

    def _marked(self, prefix: str, skips: Iterable[Skip]) -> Iterator[Skip]:
        """Yield the skips of the repository at `prefix`, with a digest for each inner one."""
        for skip in skips:
            path = (prefix + skip.path).rstrip("/")
            if found := self.found.get(path):
                inside = list(self._marked(f"{path}/", found.detail.skipped))
                edited = (last_change(f"{self._repo.root}/{path}/{file}") for file in found.uncommitted)
                mtime = max((skip.mtime, *edited, *(other.mtime for other in inside if other.digest)))
                digests = [(other.path, other.digest) for other in inside if other.digest]
                yield skip._replace(mtime=mtime, digest=digest_of((found.tree, digests)))
            elif path in self.failed:
                yield skip._replace(digest=folder_digest(f"{self._repo.root}/{path}"))
            else:
                yield skip

    @cached_property
    def part(self) -> InnerPart:
        """What a record keeps of them, but for the tree."""
        return InnerPart(
            "",
            tuple(sorted(found.repository for found in self.found.values())),
            self._detail(),
            digest_of(sorted((path, found.fingerprint) for path, found in self.found.items())),
        )

    def _detail(self) -> Detail:
        """Return what the inner work trees add to the outer one's lists. Their indexes are no part of it."""
        details = [(f"{path}/", found.detail) for path, found in self.found.items()]
        skips = (
            skip._replace(path=prefix + skip.path)
            for prefix, detail in details
            for skip in self._marked(prefix, detail.skipped)
        )
        return Detail(
            unstaged=tuple(sorted({p + path for p, d in details for path in (*d.staged, *d.unstaged)})),
            untracked=tuple(p + path for p, d in details for path in d.untracked),
            skipped=tuple(skip for skip in skips if skip.path[:-1] not in self.found),
            exact=tuple(row._replace(path=p + row.path) for p, d in details for row in d.exact),
            hidden_edits=tuple(p + path for p, d in details for path in d.hidden_edits),
        )

    def tree(self, objects: Objects, outer: str) -> str:
        """Return `outer` with the inner trees in it. A submodule that is not checked out stays a gitlink."""
        waiting = {
            path: Entry(TREE, found.tree) if found.tree != objects.empty_tree else None
            for path, found in self.found.items()
            if found.fingerprint
        }
        while waiting:
            outermost = {path: entry for path, entry in waiting.items() if not root_of(path, waiting)}
            outer = patch_tree(objects, outer, outermost)
            waiting = {path: entry for path, entry in waiting.items() if path not in outermost}
        objects.flush()
        return outer

    @cached_property
    def filtered(self) -> dict[str, str]:
        return {f"{path}/{row.path}": row.oid for path, found in self.found.items() for row in found.filtered}

    @cached_property
    def _seen(self) -> Sighting:
        found = [(f"{path}/", inner) for path, inner in self.found.items()]
        return Sighting(
            started_ns=0,
            head=None,
            uncommitted=frozenset(p + path for p, inner in found for path in inner.uncommitted),
            protected=frozenset(p + path for p, inner in found for path in inner.protected),
            ignored_folders=tuple(p + path for p, inner in found for path in inner.ignored_folders),
            inner=tuple(inner.repository for _, inner in found),
        )

    def sighting(self, outer: Sighting) -> Sighting:
        return outer._replace(
            uncommitted=outer.uncommitted | self._seen.uncommitted,
            protected=outer.protected | self._seen.protected,
            ignored_folders=outer.ignored_folders + self._seen.ignored_folders,
            inner=self._seen.inner,
        )


def _key(repo: Repo, paths: list[str]) -> object:
    # The cache goes whenever the objects that it vouches for may have.
    return signature_at(repo.state(state_files.INNER_CACHE).path), *sorted(paths)


@contextlib.contextmanager
def _captured(
    repo: Repo,
    objects: Objects,
    paths: list[str],
    capture_one: CaptureOne,
    known: dict[object, Any],
    *,
    locked: bool,
) -> Iterator[InnerCaptures]:
    """Yield the inner captures, safe from pruning. Unless `locked`, their content goes to `objects`.

    Clean ones are left in `known`, which a watcher passes again only while nothing in them has changed.
    """
    with Lock(repo.state(state_files.INNER_LOCK).path) if locked else contextlib.nullcontext():
        if locked and not repo.inner.exists:
            forget_inner_caches(repo)
            repo.inner.create()
            for reader in (objects.reader, repo.shared.objects.reader):  # it was started without that store
                reader.close()
        target = f"{repo.inner.path}/objects" if locked else objects.folder
        if not (inner := known.get(_key(repo, paths))):
            inner = InnerCaptures(repo, capture_one, target, locked=locked)
            inner.take(paths)
            known.clear()
            if locked and not inner.failed and not any(found.uncommitted for found in inner.found.values()):
                known[_key(repo, paths)] = again = copy.copy(inner)
                again.bytes_added = 0
        yield inner


def with_inner(
    repo: Repo,
    objects: Objects,
    outer: Capture,
    capture_one: CaptureOne,
    known: dict[object, Any],
    *,
    locked: bool,
) -> Capture:
    """Return the capture with its `inner` part, of which no object goes to the shared store."""
    with _captured(
        repo, objects, inner_paths(outer.detail.skipped), capture_one, known, locked=locked
    ) as inner:
        return _around(outer, inner, _join(repo, objects, inner, outer.tree))


def with_known_inner(
    repo: Repo, outer: Capture, paths: list[str], known: dict[object, Any]
) -> Capture | None:
    """Return the capture with an `inner` part that has no tree yet, if a watcher knows it to be as before."""
    inner = known.get(_key(repo, paths)) if known and repo.inner.exists else None
    if inner is None:
        return None

    def join() -> str:
        with Lock(repo.state(state_files.INNER_LOCK).path):
            return _join(repo, repo.shared.objects, inner, outer.tree)

    return _around(outer, inner, "")._replace(join=join)


def _join(repo: Repo, objects: Objects, inner: InnerCaptures, outer: str) -> str:
    if objects is not repo.shared.objects:
        return inner.tree(objects, outer)
    part = inner.part._replace(tree=inner.tree(repo.joining_objects(), outer))
    # This keeps it from being pruned until a record names it.
    Cache(repo.state(state_files.INNER_PENDING), in_place=True).save({"roots": part.roots()})
    return part.tree


def _around(outer: Capture, inner: InnerCaptures, tree: str) -> Capture:
    warnings = (f"the inside of {path}/ is not recorded: {cause}" for path, cause in inner.failed.items())
    return outer._replace(
        detail=outer.detail._replace(
            skipped=inner.marked(outer.detail.skipped),
            warnings=(*outer.detail.warnings, *warnings),
        ),
        filtered=outer.filtered | inner.filtered,
        weight=outer.weight + inner.bytes_added,
        sighting=inner.sighting(outer.sighting)._replace(stored_tree=tree),
        inner=inner.part._replace(tree=tree),
    )


def sight_inner(
    repo: Repo, outer: Sighting, paths: list[str], capture_one: CaptureOne, known: dict[object, Any]
) -> Sighting:
    """Return the sighting with what the inner work trees at `paths` add to it."""
    with _captured(repo, repo.shared.objects, paths, capture_one, known, locked=True) as inner:
        return inner.sighting(outer)
