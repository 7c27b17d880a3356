"""Restores and ignored files: "not captured" never means "did not exist"."""

import contextlib
import os
import tempfile
from collections.abc import Mapping

from gitsnap.capture.bounds import MAX_DEPTH
from gitsnap.capture.ignoring import outer_rules_file
from gitsnap.git.nesting import inner_roots, root_of
from gitsnap.git.objects import Entry, git_mode
from gitsnap.git.process import nul_joined, nul_split
from gitsnap.git.rules import ancestors, ignored, ignored_in_tree, ignored_now
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.repo import state_files
from gitsnap.repo.inner import inner_state_folder
from gitsnap.repo.state import StateFile
from gitsnap.restore.contents import FileContent, RestoreContext
from gitsnap.restore.restoration import FileSwap, Restoration, first_and_count
from gitsnap.sessions.states import State
from gitsnap.store.codec import storable_time
from gitsnap.system.births import born_before
from gitsnap.system.reading import CLOCK_TICK_MS, NotReadable, is_settled

UNKNOWN_THEN = "it may have existed then, ignored or skipped"


def unknown_then(
    context: RestoreContext, then: State, files: Mapping[str, FileContent | None], *, since: int | None
) -> set[str]:
    """Return files that `then` lacks but may have existed. `since` is its time, if in this work tree."""
    absent = {
        path: entry for path, file in files.items() if file is None and (entry := context.view.file(path))
    }
    view = context.view_of(then.tree)
    outer_rules = outer_rules_file(context.repo, then.detail.rules)
    unknown = ignored_in_tree(context.objects, view, absent, outer_rules)
    known = {entry.oid for path in files if (entry := view.file(path))}
    skipped = {(skip.size, skip.mtime) for skip in then.detail.skipped}
    for path, entry in absent.items() if since is not None else ():
        with contextlib.suppress(OSError):
            info = os.lstat(f"{context.repo.root}/{path}")
            renamed_skip = (info.st_size, storable_time(info.st_mtime)) in skipped
            old = renamed_skip or is_settled(info, (since or 0) * 10**6)
            if old and entry.oid not in known:  # else a captured file was moved, and is about to go back
                unknown.add(path)
    return unknown


def warn_of_older_files(restoration: Restoration, then: State) -> None:
    """Warn of deleting files older than `then`: a moved file cannot be told from an unpacked one."""
    root, older = restoration.context.repo.root, []
    written = {change.new.oid for change in restoration.changes.values() if change.new}
    returning = {os.path.splitext(path)[1] for path, change in restoration.changes.items() if not change.old}
    for path, (old, new) in sorted(restoration.changes.items()):
        with contextlib.suppress(OSError):
            if old and not new and old.oid not in written:
                modified = storable_time(os.lstat(f"{root}/{path}").st_mtime)
                may_be_renamed = os.path.splitext(path)[1] in returning  # a recorded file, and then edited
                if modified < then.time - CLOCK_TICK_MS or (
                    not may_be_renamed and any(born_before(root, [path], then.time))
                ):
                    older.append(path)
    if older:
        restoration.warnings.append(
            f"deleting {first_and_count(older)}, older than that moment: "
            "if it was moved here from an ignored place, it is not put back there"
        )


def _personal_rules(restoration: Restoration) -> FileSwap | None:
    """Return the change to the user's own ignore file, if the restore makes one."""
    repo = restoration.context.repo
    full = repo.personal_ignore_file
    return restoration.changes.get(repo.relative(full) or full)


def _changes_rules(restoration: Restoration) -> bool:
    return ".gitignore" in map(os.path.basename, restoration.changes) or bool(_personal_rules(restoration))


def no_longer_ignored(restoration: Restoration) -> list[str]:
    """Return the files, and the folders with a slash, that git ignores now and will not afterwards."""
    context = restoration.context
    if not _changes_rules(restoration):
        return []
    # Git also lists a folder that no rule names, if it ignores all that is in it.
    paths = ignored(context.objects.git, ignored_now(context.objects.git), even_if_tracked=True)
    paths -= {path for path, change in restoration.changes.items() if change.new is None}
    folders = {folder for path in paths for folder in ancestors(path) if folder.count("/") < MAX_DEPTH}
    names = {".gitignore", *(f"{folder}/.gitignore" for folder in folders)}
    with context.objects.scratch() as objects, tempfile.NamedTemporaryFile(prefix="gitsnap-") as personal:
        rules = {
            name: Entry(git_mode(file.mode), objects.add_blob(file.load()))
            for name in names
            if (file := _afterwards(restoration, name))
        }
        view = TreeView(objects, patch_tree(objects, objects.empty_tree, rules))
        objects.flush()
        if (change := _personal_rules(restoration)) and change.new:
            personal.write(change.new.load())
            personal.flush()
        return sorted(paths - ignored_in_tree(objects, view, paths, personal.name if change else None))


def keep_ignoring(restoration: Restoration) -> None:
    """Leave as they are the ignore files whose change would expose something that git ignores now."""
    if exposed := no_longer_ignored(restoration):
        folders = {folder for path in exposed for folder in ancestors(path)}
        repo = restoration.context.repo
        personal = repo.relative(repo.personal_ignore_file) or repo.personal_ignore_file
        for path in sorted({".gitignore", personal, *(f"{folder}/.gitignore" for folder in folders)}):
            if restoration.changes.pop(path, None):
                restoration.kept[path] = f"so that git goes on ignoring {first_and_count(exposed)}"


def _afterwards(restoration: Restoration, path: str) -> FileContent | None:
    if path in restoration.changes:
        return restoration.changes[path].new
    with contextlib.suppress(NotReadable):
        if present := restoration.context.read(path):
            version, data = present
            return restoration.context.from_bytes(version.mode, data)
    return None


def remember_ignored(restoration: Restoration) -> None:
    """Note what git ignores, before the rules change. A capture keeps what they no longer cover."""
    context = restoration.context
    if _changes_rules(restoration):
        target = context.view_of(restoration.target_tree or context.objects.empty_tree)
        paths = {path for path in ignored_now(context.objects.git) if not target.entry(path.rstrip("/"))}
        roots = inner_roots(context.repo.git)
        for root in {root_of(path, roots) for path in paths}:
            inside = {
                path[len(root) + 1 :] if root else path for path in paths if root_of(path, roots) == root
            }
            folder = (
                inner_state_folder(context.repo, root)
                if root
                else context.repo.state_folder(state_files.WORK_TREE)
            )
            state = StateFile(folder, state_files.FORMERLY_IGNORED.pattern)
            state.write(nul_joined(sorted(inside.union(nul_split(state.read())))), durable=True)
