"""Changing settings for `install` and `uninstall`. None of this is public."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace

from gitsnap.api.environment import read_environment
from gitsnap.api.work_tree import WorkTree
from gitsnap.model.setup import Change
from gitsnap.repo.repo import Repo
from gitsnap.setup.files import FileEdit, WantedEdit
from gitsnap.setup.git_notes import NotesEdit

__all__ = ["WantedEdit", "change_setup"]


def change_setup(
    files: Sequence[WantedEdit], *, git: bool, installing: bool, dry_run: bool
) -> tuple[Change, ...]:
    """Plan every change before making any, so that one broken file stops them all."""
    environment = read_environment()
    edits: list[FileEdit | NotesEdit] = [
        FileEdit(file, environment.data_folder, installing=installing) for file in files
    ]
    if git:
        edits.append(NotesEdit(Repo(WorkTree(os.curdir).location, environment), installing=installing))
    planned: dict[str, tuple[FileEdit | NotesEdit, Change]] = {}
    for edit in edits:
        if change := edit.change():  # agents often share one skills folder through a link
            planned.setdefault(os.path.realpath(change.path), (edit, change))
    if dry_run:
        return tuple(change for _, change in planned.values())
    for edit, _ in planned.values():
        edit.require_writable()
    changes = tuple(replace(change, backup=edit.apply()) for edit, change in planned.values())
    if not installing:
        made = {f for edit, _ in planned.values() if isinstance(edit, FileEdit) for f in edit.folders_made()}
        for folder in sorted(made, reverse=True):
            with contextlib.suppress(OSError):  # it holds something of the user's now
                os.rmdir(folder)
    return changes
