"""Capturing one submodule or nested repository. A clean one costs a `git status` and nothing else."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from gitsnap.capture.capture import Capture
from gitsnap.capture.finishing import FinishedScan, finish_scan
from gitsnap.capture.unfiltered import with_unfiltered
from gitsnap.errors import SnapError
from gitsnap.git.discover import Location, find_repository
from gitsnap.git.keeping import keep_objects
from gitsnap.git.objects import GITLINK, Entry, Objects
from gitsnap.git.process import finish
from gitsnap.git.scan import Scan, remove_copies, start_scan
from gitsnap.git.status import absent_sparse_paths, finish_status
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.inner import InnerRepo
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.store.codec import Oid, Path, decode, encode, unpack
from gitsnap.store.records import Detail, IndexEntry, InnerRepository
from gitsnap.system.reading import signature_at

CaptureOne = Callable[[Repo, Objects, FinishedScan], Capture]


class InnerCapture(NamedTuple):
    """One inner work tree, with paths from its own top. The outer one's capture splices it in."""

    repository: InnerRepository
    tree: Oid
    fingerprint: str
    detail: Detail
    filtered: tuple[IndexEntry, ...]
    uncommitted: tuple[Path, ...]
    protected: tuple[Path, ...]
    ignored_folders: tuple[Path, ...]


def _has_git_folder(root: str) -> bool:
    """Return whether `.git` is a folder, or a file that names one which is still there."""
    if not os.path.isfile(f"{root}/.git"):
        return os.path.isdir(f"{root}/.git")
    link = StateFile(root, ".git").text().removeprefix("gitdir: ").rstrip("\r\n")
    return "\0" not in link and os.path.isdir(os.path.join(root, link))


def _locate(outer: Repo, path: str, memory: dict[str, Any]) -> Location:
    """Return the folder's repository. One that has none borrows our empty one, so all its files are new."""
    root, object_format = f"{outer.root}/{path}", outer.location.object_format
    if not _has_git_folder(root):
        return Location(root, outer.inner.path, outer.inner.path, object_format, in_repository=False)
    mark = (
        root,
        os.lstat(f"{root}/.git").st_ino if os.path.isdir(f"{root}/.git") else signature_at(f"{root}/.git"),
    )
    if memory.get("mark") != mark:
        found = find_repository(root, outer.environment)
        if found is None or not os.path.samefile(found.root, root):
            raise SnapError("bad-repository", "its .git is not a repository", "")
        if found.object_format != object_format:
            raise SnapError("bad-repository", f"it uses {found.object_format}, and this one does not", "")
        memory.clear()
        memory.update(mark=mark, location=tuple(found._replace(root=root)))
    return Location(*memory["location"])


def _without(objects: Objects, tree: str, paths: set[str]) -> str:
    """Return the tree less these files and whole folders, which a patch removes only once they are files."""
    tree = patch_tree(objects, tree, dict.fromkeys(paths, Entry(GITLINK, objects.empty_tree)))
    tree = patch_tree(objects, tree, dict.fromkeys(paths))
    objects.flush()
    return tree


class InnerScan:
    """A scan of one inner work tree. It updates `memory`, which is what the last one left."""

    def __init__(self, outer: Repo, path: str, memory: dict[str, Any], target: str, *, locked: bool) -> None:
        self.repo = InnerRepo(outer, path, _locate(outer, path, memory), target)
        self.bytes_added = 0
        self._memory = memory
        self._copies = self.repo.state_folder(state_files.WORK_TREE) if locked else None
        self._scan: Scan | None = None

    def start(self) -> None:
        if self._copies and not os.path.isdir(self._copies):
            os.makedirs(self._copies, exist_ok=True)
        self._scan = start_scan(self.repo.git, self.repo.git_dir, self._copies, warm=True, tracked_only=False)

    def close(self) -> None:
        if self._scan and self._scan.status.returncode is None:
            finish(self._scan.status)
        self.repo.shared.close()

    def finish(self, capture_one: CaptureOne) -> InnerCapture:
        if found := self._still_clean():
            return found
        try:
            return self._capture(capture_one)
        except SnapError as error:
            if not self._copies or error.code not in ("git-failed", "damaged"):
                raise
        # A crash can tear our copy of the index, or the objects that the caches name.
        self.close()
        remove_copies(self._copies)
        self.repo.state(state_files.FILES_CACHE).remove()
        self._memory.pop("kept", None)
        self.start()
        return self._capture(capture_one)

    def _conditions(self, scan: Scan) -> tuple[object, ...]:
        """Return what a capture depends on beside the files."""
        rules = (f"{self.repo.shared.path}/{name}" for name in ("config", "info/exclude"))
        return scan.index_key, self.repo.git_dir, *map(signature_at, rules)

    def _still_clean(self) -> InnerCapture | None:
        """Return the last capture if it was of a clean work tree, and nothing has happened since."""
        assert self._scan
        if "clean" not in self._memory:
            return None
        conditions, folders, stored = self._memory["clean"]
        with contextlib.suppress(OSError, SnapError):
            if conditions != self._conditions(self._scan) or any(
                os.lstat(f"{self.repo.root}/{folder}").st_ctime_ns != ctime for folder, ctime in folders
            ):
                return None
            last, status = decode(InnerCapture, unpack(stored)), finish_status(self._scan.status)
            branch = status.branch if self.repo.in_repository else None
            same_head = (status.head, branch) == (last.repository.head, last.repository.branch)
            if same_head and not (status.tracked or status.conflicts or status.untracked):
                return last
        self.close()
        self.start()
        return None

    def _capture(self, capture_one: CaptureOne) -> InnerCapture:
        assert self._scan
        repo, objects, conditions = self.repo, self.repo.shared.objects, self._conditions(self._scan)
        self._memory.pop("clean", None)
        scan, unfiltered = with_unfiltered(repo, finish_scan(repo, self._scan))
        state = capture_one(repo, objects, scan)
        head_tree = objects.tree_of(state.head)
        self._keep(state, head_tree)
        sparse = absent_sparse_paths(scan.facts, repo.root)
        tree, head_tree = (_without(objects, whole, sparse) for whole in (state.tree, head_tree))
        self.bytes_added, sighting = state.weight, state.sighting
        git_dir = repo.git_dir if repo.in_repository else None
        found = InnerCapture(
            InnerRepository(repo.path, state.head, state.branch, head_tree, git_dir, unfiltered),
            tree,
            state.fingerprint(),
            state.detail,
            tuple(IndexEntry(path, 0, oid) for path, oid in state.filtered.items()),
            tuple(sighting.uncommitted),
            tuple(sighting.protected),
            sighting.ignored_folders,
        )
        if self._copies and not sighting.uncommitted and not state.detail.uncommitted:
            walks = Cache(repo.state(state_files.FOLDERS_CACHE)).old.values()
            folders = tuple((path, folder[0]) for walk in walks for path, folder in walk.items())
            self._memory["clean"] = (conditions, folders, encode(found))
        return found

    def _keep(self, state: Capture, head_tree: str) -> None:
        """Make sure that we hold what the capture only found in the repository's own git folder."""
        objects, kept = self.repo.shared.objects, self._memory.get("kept", ())
        view = TreeView(objects, state.tree)
        changed = (entry.oid for row in state.detail.exact if (entry := view.file(row.path)))
        borrowed = (oid for oid in changed if not os.path.exists(objects.writer.loose_path(oid)))
        roots = {head_tree, state.staged_tree, *borrowed} - {objects.empty_tree}
        if self.repo.in_repository and (new := roots.difference(kept)):
            keep_objects(objects.git, self.repo.own_objects, objects.folder, new, beyond=kept)
        self._memory["kept"] = tuple(sorted(roots))
