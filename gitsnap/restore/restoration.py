"""The work of a restore: which files change, and which cannot."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.folders import GIT_FOLDER, GitFolders
from gitsnap.git.index import INTENT_TO_ADD
from gitsnap.git.nesting import root_of
from gitsnap.git.objects import FILE
from gitsnap.git.rules import ancestors, conversions
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.contents import FileContent, RestoreContext
from gitsnap.restore.git_folders import git_folders
from gitsnap.restore.merging import merged_text, with_lf
from gitsnap.sessions.states import State
from gitsnap.store.records import IndexEntry, Replacement, Version
from gitsnap.system.disk import first_non_folder
from gitsnap.system.reading import TEMPORARY_NAME, NotReadable
from gitsnap.system.spelling import as_spelled, folded
from gitsnap.system.temporary import contents_of

CONFLICT = "conflicts with a later edit"
_READ_ONLY = "its folder is read-only"
_UNTRACKED = "untracked, and only tracked files are recorded here"
_APPEARED = "a repository that has appeared since; it stays, with its files and its git folder"
_WITHHELD = "skipped, so its index entry was not recorded"
PathFilter = Callable[[str], bool]


class FileSwap(NamedTuple):
    old: Version | None
    new: FileContent | None


class _Wish(NamedTuple):
    """A planner's call for one path, and whether it takes the file to be there now."""

    repeat: Callable[[], None]
    expects_a_file: bool


def path_filter(repo: Repo, caller: Caller, typed: Sequence[str]) -> tuple[list[str], PathFilter]:
    """Return the typed paths, resolved, and a test for them. Each is a literal file or folder."""
    paths = []
    for path in typed:
        try:
            paths.append(caller.tree_path(repo, path))
        except SnapError:
            paths.append(caller.absolute(path))
    wanted = set(paths)
    if not wanted or "" in wanted:
        return paths, lambda path: True
    return paths, lambda path: path.rstrip("/") in wanted or not wanted.isdisjoint(ancestors(path))


def first_and_count(paths: Sequence[str]) -> str:
    """Return the first path and the number of others, for a warning."""
    return paths[0] + (f" and {len(paths) - 1:,} more" if paths[1:] else "")


def same_content(one: Version | FileContent | None, other: Version | FileContent | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.oid == other.oid and stat.S_IFMT(one.mode) == stat.S_IFMT(other.mode)


def _same_mode(present: int, file: FileContent) -> bool:
    return present == file.mode if file.exact else not (present ^ file.mode) & 0o100


def entries_by_path(entries: Iterable[IndexEntry]) -> dict[str, tuple[IndexEntry, ...]]:
    grouped: dict[str, tuple[IndexEntry, ...]] = {}
    for entry in entries:
        grouped[entry.path] = (*grouped.get(entry.path, ()), entry)
    return grouped


def index_entries(
    context: RestoreContext, state: State, paths: Iterable[str]
) -> dict[str, tuple[IndexEntry, ...]]:
    staged, intended = context.view_of(state.staged_tree), set(state.detail.intent_to_add)
    conflicts = entries_by_path(state.detail.conflicts)

    def entries(path: str) -> tuple[IndexEntry, ...]:
        if path in intended:
            return (IndexEntry(path, FILE, context.objects.blob_id(b""), INTENT_TO_ADD),)
        entry = staged.file(path)
        return conflicts.get(path) or ((IndexEntry(path, *entry),) if entry else ())

    return {path: entries(path) for path in paths}


class Restoration:
    """The changes that a planner wants. `refusals` stop the whole restore; `not_covered` only tell."""

    def __init__(self, context: RestoreContext, kind: str, target: str, message: str = "") -> None:
        self.context = context
        self.kind = kind
        self.target = target
        self.message = message
        self.selector = ""
        self.changes: dict[str, FileSwap] = {}
        self.index: dict[str, tuple[IndexEntry, ...]] = {}
        self.not_covered: dict[str, str] = {}
        self.kept: dict[str, str] = {}
        self.refusals: dict[str, str] = {}
        self.merged: set[str] = set()
        self.not_by_tools: set[str] = set()
        self.folder_modes: dict[str, int] = {}
        self.warnings: list[str] = []
        self.interrupted: Sequence[Replacement] = ()
        self.drawn_on: list[State] = []
        self.target_tree: str | None = None
        self.head_moved = False
        self.undoes: str | None = None
        self.partial = False
        self._wishes: dict[str, _Wish] = {}
        self._ignores_case = context.repo.settings.enabled("core.ignoreCase", default=False)
        self._git_folders = [git_folders(context.repo, {})]
        self._withheld = set(context.now.detail.withheld)

    def draw_on(self, *states: State) -> None:
        """Keep out of the git folders that these states hold, and of the index entries that they lack."""
        context = self.context
        self.drawn_on += states
        for state in states:
            self._git_folders.append(GitFolders.in_tree(context.objects, context.view_of(state.tree)))
            self._withheld.update(state.detail.withheld)

    def in_git_folder(self, path: str) -> bool:
        """Return whether the path is or lies in a git folder, and list that as not covered."""
        on_disk, *in_trees = self._git_folders
        folder = on_disk.holding(f"{path}/")
        for folders in () if path.startswith("/") else in_trees:
            folder = folder or folders.holding(path)
        if folder:
            self.not_covered[f"{folder}/"] = GIT_FOLDER
        return folder is not None

    def may_stage(self, path: str) -> bool:
        """Return whether the path's index entries may change. If not, list it as not covered."""
        if path in self._withheld:
            self.not_covered.setdefault(path, _WITHHELD)
            return False
        return not self.in_git_folder(path)

    def spare_untracked(
        self,
        then: State,
        files: dict[str, FileContent | None],
        named: Collection[str] = (),
        edited: Collection[str] = (),
    ) -> None:
        """Drop those of `then`'s files that a snapshot of tracked files only cannot speak for.

        A `named` file may be overwritten. One that an edit tool wrote was backed up, and may be deleted too.
        """
        context = self.context
        appeared = {inner.path for inner in context.now.inner} - {inner.path for inner in then.inner}
        for path, file in list(files.items()):
            unseen_then = not then.sees_untracked(path) and not context.view_of(then.staged_tree).file(path)
            unseen_now = (
                not context.now.sees_untracked(path) and not context.view.file(path) and path not in edited
            )
            at_risk = (unseen_then or unseen_now) if file is None else (unseen_now and path not in named)
            if at_risk and os.path.lexists(f"{context.repo.root}/{path}"):
                root = root_of(path, appeared)
                self.not_covered[f"{root}/" if root else path] = _APPEARED if root else _UNTRACKED
                del files[path]

    def converted(self) -> dict[str, set[str]]:
        """Return the files to be written from git's converted version, with the attributes at work."""
        inexact = {
            path: new
            for path, (_, new) in self.changes.items()
            if new and (new.other_moment or not new.exact)
        }
        found = conversions(self.context.objects.git, inexact)
        everywhere = self.context.repo.settings.enabled("core.autocrlf", default=False)
        return {
            path: found.get(path, set())
            for path, file in inexact.items()
            if everywhere or path in found or file.differs_from_blob
        }

    def left_off_disk(self) -> set[str]:
        """In a sparse checkout, return the touched paths that the target holds and the disk will not.

        Git drops the skip-worktree mark of a file that was written or staged, and would call these deleted.
        """
        repo = self.context.repo
        if not self.target_tree or not repo.settings.enabled("core.sparseCheckout", default=False):
            return set()
        absent = {
            p for p in self.index.keys() - self.changes.keys() if not os.path.lexists(f"{repo.root}/{p}")
        }
        absent.update(path for path, change in self.changes.items() if change.new is None)
        return set(filter(self.context.view_of(self.target_tree).file, absent))

    def summary(self) -> object:
        """Return a value that is equal for two plans that do the same thing to the same bytes."""
        return {path: (old, new and new.version) for path, (old, new) in self.changes.items()}, self.index

    def put(self, path: str, wanted: FileContent | None) -> None:
        """Make the path as `wanted`, whatever it holds now."""
        self._wishes[path] = _Wish(partial(self.put, path, wanted), wanted is None)
        if self.in_git_folder(path):
            return
        try:
            present = self.context.read(path)
        except NotReadable as error:
            self.not_covered[path] = f"{error.reason} now"
            return
        self._change(path, present[0] if present else None, wanted)

    def merge(self, path: str, base: FileContent | None, wanted: FileContent | None) -> None:
        """Make the change from `base` to `wanted`, and keep whatever else has happened to the path."""
        self._wishes[path] = _Wish(partial(self.merge, path, base, wanted), base is not None)
        if self.in_git_folder(path):
            return None
        try:
            present, data = self.context.read(path) or (None, b"")
        except NotReadable as error:
            self.refusals[path] = f"{error.reason} now"
            return None
        if present and base and wanted and not _same_mode(present.mode, base) and stat.S_ISREG(wanted.mode):
            wanted = wanted._replace(mode=present.mode, exact=True) if stat.S_ISREG(present.mode) else wanted
        if same_content(present, base) or same_content(present, wanted):
            return self._change(path, present, wanted)
        regular = present and base and stat.S_ISREG(present.mode) and stat.S_ISREG(base.mode)
        # A clean file's own line endings were never recorded.
        if regular and base and not base.exact and with_lf(data) == with_lf(base.load()):
            return self._change(path, present, wanted)
        if regular and base and wanted and stat.S_ISREG(wanted.mode):
            now = self.context.from_bytes(wanted.mode, data)
            text = data if base.oid == wanted.oid else merged_text(self.context, path, now, base, wanted)
            if text is not None:
                self.merged.add(path)
                merged = self.context.from_bytes(wanted.mode, text)
                return self._change(path, present, wanted._replace(oid=merged.oid, load=merged.load))
        self.refusals[path] = CONFLICT
        return None

    def _change(self, path: str, present: Version | None, wanted: FileContent | None) -> None:
        if present and wanted and not wanted.exact and stat.S_ISREG(present.mode):
            mode = present.mode
            modes_count = self.context.repo.settings.enabled("core.fileMode", default=True)
            if modes_count and not _same_mode(mode, wanted):  # executable for whoever can read it
                mode = mode | (mode & 0o444) >> 2 if wanted.mode & 0o100 else mode & ~0o111
            wanted = wanted._replace(mode=mode)
        elif present and wanted and wanted.other_moment and stat.S_ISREG(present.mode):
            # A guess must not open the file to anyone new.
            wanted = wanted._replace(mode=wanted.mode & (present.mode | 0o711))
        if present != (wanted and wanted.version):
            self.changes[path] = FileSwap(present, wanted)

    def _key(self, path: str) -> str:
        """Return a value that is equal for the paths that name one file here."""
        return folded(path) if self._ignores_case else path

    def _tell_twins_apart(self, blocked: dict[str, str]) -> None:
        """Plan again the paths that differ only in case, with the file counting for just one of them."""
        groups: dict[str, list[str]] = {}
        for path in sorted(self._wishes):
            groups.setdefault(self._key(path), []).append(path)
        for twins in (twins for twins in groups.values() if len(twins) > 1):
            name = os.path.basename(as_spelled(os.path.join(self.context.repo.root, twins[0])))
            owner = max(twins, key=lambda p: (os.path.basename(p) == name, self._wishes[p].expects_a_file))
            self.context.aliases.update(set(twins) - {owner})
            for path in twins:
                self.changes.pop(path, None)
                self.refusals.pop(path, None)
                self.merged.discard(path)
                self._wishes[path].repeat()
            staying = [path for path in twins if path in self.changes and self.changes[path].new]
            if owner not in self.changes and os.path.lexists(os.path.join(self.context.repo.root, owner)):
                staying.append(owner)
            staying.sort(key=lambda path: path != owner)
            for path in staying[1:]:
                blocked[path] = f"{staying[0]} is the same file here"
                del self.changes[path]

    def clear_the_way(self, blocked: dict[str, str]) -> None:
        """Move into `blocked` each change that something not being deleted stands in the way of."""
        self._tell_twins_apart(blocked)
        written = {path: change.new.load for path, change in self.changes.items() if change.new}
        self._git_folders[0] = git_folders(self.context.repo, written)
        self.changes = {path: change for path, change in self.changes.items() if not self.in_git_folder(path)}
        deleted = set()
        for path in [path for path, change in self.changes.items() if change.new is None]:
            if os.access(os.path.dirname(os.path.join(self.context.repo.root, path)), os.W_OK):
                deleted.add(path)
            else:
                blocked[path] = _READ_ONLY
                del self.changes[path]
        gone = set(map(self._key, deleted))
        for path in self.changes.keys() - deleted:
            if reason := self._obstacle(path, gone):
                blocked[path] = reason
                del self.changes[path]

    def _obstacle(self, path: str, gone: set[str]) -> str | None:
        """Return why the path cannot be written. `gone` are the keys of the files to be deleted."""
        root = self.context.repo.root
        for folder in ancestors(path):
            if folder in self.changes and self._key(folder) not in gone:
                return f"{folder} is in the way"
        end = first_non_folder(root, path)
        full = os.path.join(root, end or path)
        if end and os.path.lexists(full) and self._key(end) not in gone:
            return f"{end} is in the way"
        inside = (path + file.removeprefix(full) for file in contents_of(full)[1])
        if any(self._key(file) not in gone and not file.endswith(TEMPORARY_NAME) for file in inside):
            return "a folder with other files is in the way"
        return None if os.access(os.path.dirname(full), os.W_OK) else _READ_ONLY

    def raise_refusals(self, what: str, hint: str) -> None:
        if self.refusals:
            shown = [f"\n  {path}: {reason}" for path, reason in sorted(self.refusals.items())[:20]]
            more = f"\n  and {len(self.refusals) - 20} more" if len(self.refusals) > 20 else ""
            message = f"cannot {what}; nothing was changed:{''.join(shown)}{more}"
            if CONFLICT in self.refusals.values():
                raise SnapError("conflict", message, hint)
            raise SnapError("not-captured", message, hint)
