"""Planning every change before making any, so that one broken file stops them all."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gitsnap.agents.extra import require_mcp
from gitsnap.agents.protocols import PROTOCOLS
from gitsnap.agents.setup.changes import Change, Outcome
from gitsnap.agents.setup.files import FileEdit
from gitsnap.agents.setup.git_notes import NotesEdit
from gitsnap.agents.setup.locations import files_of, user_folder
from gitsnap.agents.setup.parts import NAME
from gitsnap.errors import SnapError
from gitsnap.store.workspace import find_place

Edit = FileEdit | NotesEdit


def install(targets: Sequence[str], *, hooks: bool, mcp: bool, project: bool, dry_run: bool) -> Outcome:
    targets = targets or [agent for agent in PROTOCOLS if user_folder(agent).is_dir()]
    if not targets:
        raise SnapError(
            "bad-usage",
            "found no agent's settings folder",
            "name one, as in: git snap install claude --hooks",
        )
    if set(targets) == {"git"} and (hooks or mcp):
        raise SnapError(
            "bad-usage", "--hooks and --mcp need an agent", "try: git snap install claude --hooks"
        )
    if mcp:
        require_mcp()
    parts = ["skill", *["hooks"] * hooks, *["mcp"] * mcp]
    # A committed file has to work on every machine, so it finds the program on PATH.
    changes = _carry_out(targets, parts, NAME if project else _executable(), project, dry_run)
    done = {(change.target, part) for change in changes for part in change.parts}
    notes = []
    if ("codex", "hooks") in done:
        notes.append("Codex skips new or changed hooks until you trust them with /hooks.")
    if project and any(target != "git" for target, _ in done):
        notes.append(
            "Commit these files. They take effect where git-snap is on PATH and the folder is trusted."
        )
    if not hooks and any(part == "skill" for _, part in done):
        notes.append("To record and brief automatically, run it again with --hooks.")
    return Outcome(dry_run=dry_run, changes=changes, notes=tuple(notes))


def uninstall(targets: Sequence[str], *, project: bool, dry_run: bool) -> Outcome:
    targets = targets or [*PROTOCOLS, *["git"] * find_place(os.curdir).in_repository]
    changes = _carry_out(targets, ["skill", "hooks", "mcp"], None, project, dry_run)
    return Outcome(dry_run=dry_run, changes=changes)


def _executable() -> str:
    """Not resolved: a link such as pipx's outlives an upgrade, and its target may not."""
    called = sys.argv[0] if os.path.basename(sys.argv[0]) == NAME else None
    found = called or shutil.which(NAME, path=sysconfig.get_path("scripts")) or shutil.which(NAME)
    if found is None:
        raise SnapError(
            "no-executable", f"{NAME} is not on PATH", "install gitsnap, then run: git snap install"
        )
    return os.path.abspath(found)


def _edits(target: str, parts: Sequence[str], program: str | None, project: bool) -> list[Edit]:
    if target == "git":
        return [NotesEdit(find_place(os.curdir), installing=program is not None)]
    files = files_of(target, Path(find_place(os.curdir).location.root) if project else None)
    by_file: dict[Path, list[str]] = {}
    for part in parts:
        by_file.setdefault(files[part], []).append(part)
    return [FileEdit(target, path, names, program) for path, names in by_file.items()]


def _carry_out(
    targets: Sequence[str], parts: Sequence[str], program: str | None, project: bool, dry_run: bool
) -> tuple[Change, ...]:
    edits = [edit for target in dict.fromkeys(targets) for edit in _edits(target, parts, program, project)]
    planned: dict[str, tuple[Edit, Change]] = {}
    for edit in edits:
        if change := edit.change():  # agents often share one skills folder through a link
            planned.setdefault(os.path.realpath(change.path), (edit, change))
    if dry_run:
        return tuple(change for _, change in planned.values())
    for edit, _ in planned.values():
        edit.require_writable()
    changes = tuple(replace(change, backup=edit.apply()) for edit, change in planned.values())
    if program is None:
        made = {f for edit, _ in planned.values() if isinstance(edit, FileEdit) for f in edit.folders_made()}
        for folder in sorted(made, reverse=True):
            with contextlib.suppress(OSError):  # it holds something of the user's now
                os.rmdir(folder)
    return changes
