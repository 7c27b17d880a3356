"""Restores and ignored files: "not captured" never means "did not exist"."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping

from gitsnap.capture.bounds import MAX_DEPTH
from gitsnap.capture.files import CLOCK_TICK_MS, NotReadable, is_settled
from gitsnap.capture.ignoring import outer_rules_file, set_sheltered, sheltered_paths
from gitsnap.git.objects import Entry, git_mode
from gitsnap.git.rules import ancestors, ignored, ignored_in_tree, ignored_now
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.restore.contents import File, Scene
from gitsnap.restore.work import Change, Work, first_and_count
from gitsnap.sessions.states import State
from gitsnap.store.codec import storable_time

UNKNOWN_THEN = "it may have existed then, ignored or skipped"


def unknown_then(
    scene: Scene, then: State, files: Mapping[str, File | None], *, since: int | None
) -> set[str]:
    """Files that `then` lacks although they may have existed. `since` is its time, if in this work tree."""
    absent = {
        path: entry for path, file in files.items() if file is None and (entry := scene.view.file(path))
    }
    view = scene.view_of(then.tree)
    unknown = ignored_in_tree(
        scene.objects, view, absent, outer_rules_file(scene.workspace, then.detail.rules)
    )
    known = {entry.oid for path in files if (entry := view.file(path))}
    skipped = {(skip.size, skip.mtime) for skip in then.detail.skipped}
    for path, entry in absent.items() if since is not None else ():
        with contextlib.suppress(OSError):
            info = os.lstat(f"{scene.workspace.root}/{path}")
            # It is older than the snapshot, or it is a skipped file under a new name.
            old = (
                is_settled(info, (since or 0) * 10**6)
                or (info.st_size, storable_time(info.st_mtime)) in skipped
            )
            if old and entry.oid not in known:  # else a captured file was moved, and is about to go back
                unknown.add(path)
    return unknown


def warn_of_older_files(work: Work, then: State) -> None:
    """A moved file cannot be told from an unpacked one, so these are deleted, but not in silence."""
    root, older = work.scene.workspace.root, []
    written = {change.new.oid for change in work.changes.values() if change.new}
    for path, (old, new) in sorted(work.changes.items()):
        with contextlib.suppress(OSError):
            if old and not new and old.oid not in written:
                modified = storable_time(os.lstat(f"{root}/{path}").st_mtime)
                if modified < then.time - CLOCK_TICK_MS:
                    older.append(path)
    if older:
        work.warnings.append(
            f"deleting {first_and_count(older)}, older than that moment: "
            "if it was moved here from an ignored place, it is not put back there"
        )


def _personal_rules(work: Work) -> Change | None:
    """Return the change to the user's own ignore file, if the restore makes one."""
    workspace = work.scene.workspace
    default = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
    named = os.path.expanduser(workspace.settings.text("core.excludesFile") or default)
    full = os.path.realpath(os.path.join(workspace.root, named))
    return work.changes.get(workspace.relative(full) or full)


def _changes_rules(work: Work) -> bool:
    return any(os.path.basename(path) == ".gitignore" for path in work.changes) or bool(_personal_rules(work))


def no_longer_ignored(work: Work) -> list[str]:
    """Return the files, and the folders with a slash, that git ignores now and will not afterwards."""
    import tempfile

    scene = work.scene
    if not _changes_rules(work):
        return []
    # Git also lists a folder that no rule names, if it ignores all that is in it.
    paths = ignored(scene.objects.git, ignored_now(scene.objects.git), even_if_tracked=True)
    paths -= {path for path, change in work.changes.items() if change.new is None}
    folders = {folder for path in paths for folder in ancestors(path) if folder.count("/") < MAX_DEPTH}
    names = {".gitignore", *(f"{folder}/.gitignore" for folder in folders)}
    with scene.objects.scratch() as objects, tempfile.NamedTemporaryFile(prefix="gitsnap-") as personal:
        rules = {
            name: Entry(git_mode(file.mode), objects.add_blob(file.load()))
            for name in names
            if (file := _afterwards(work, name))
        }
        view = TreeView(objects, patch_tree(objects, objects.empty_tree, rules))
        objects.flush()
        if (change := _personal_rules(work)) and change.new:
            personal.write(change.new.load())
            personal.flush()
        return sorted(paths - ignored_in_tree(objects, view, paths, personal.name if change else None))


def _afterwards(work: Work, path: str) -> File | None:
    if path in work.changes:
        return work.changes[path].new
    with contextlib.suppress(NotReadable):
        if present := work.scene.read(path):
            version, data = present
            return work.scene.from_bytes(version.mode, data)
    return None


def shelter_ignored(work: Work) -> None:
    """Before a restore changes ignore rules. The next capture keeps only what they no longer cover."""
    scene = work.scene
    if _changes_rules(work):
        target = scene.view_of(work.target_tree or scene.objects.empty_tree)
        paths = {path for path in ignored_now(scene.objects.git) if not target.entry(path.rstrip("/"))}
        set_sheltered(scene.workspace, paths | sheltered_paths(scene.workspace))
