"""One run of fsck: its findings, and the folder where it sets damaged data aside."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from gitsnap.git.refs import Move, move_refs
from gitsnap.model.status import Problem
from gitsnap.store.names import new_id, now_ms
from gitsnap.store.state import StateDir
from gitsnap.store.workspace import FILES_CACHE, Store, Workspace

# Public and frozen: add codes, never rename or remove one.
Code = Literal[
    "stale-lock",
    "temporary-file",
    "broken-ref",
    "corrupt-object",
    "missing-object",
    "damaged-record",
    "missing-record",
    "wrong-ref",
    "wrong-notes",
    "interrupted",
    "orphaned-data",
    "damaged-store",
    "damaged-repository",
    "newer-format",
]


class Audit:
    def __init__(self, workspace: Workspace, *, repair: bool) -> None:
        self.workspace = workspace
        self.repair = repair
        self.problems: list[Problem] = []

    def report(self, code: Code, subject: str, message: str, *, mendable: bool = True) -> bool:
        """Whether the caller is to mend it. If that fails, the whole run fails."""
        mend = self.repair and mendable
        self.problems.append(Problem(code=code, subject=subject, message=message, repaired=mend))
        return mend

    @cached_property
    def tree_states(self) -> list[StateDir]:
        workspace = self.workspace
        linked = glob.glob(f"{glob.escape(workspace.shared.path)}/worktrees/*/gitsnap")
        return [*map(StateDir, sorted({workspace.clone_state.path, workspace.tree_state.path, *linked}))]

    def shown(self, path: str) -> str:
        return self.workspace.relative(path) or path

    def label(self, store: Store) -> str:
        return "private" if store is self.workspace.private else "shared"

    @cached_property
    def aside(self) -> StateDir:
        """As private as the private store, since it may come to hold the same."""
        folder = f"{self.workspace.clone_state.path}/damaged"
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return StateDir(f"{folder}/{new_id(now_ms())}")

    def set_aside(self, store: Store, name: str, content: bytes | str) -> None:
        self.aside.write(f"{self.label(store)}/{name}", content, durable=True)

    def move_aside(self, store: Store, path: str) -> None:
        with open(path, "rb") as file:
            self.set_aside(store, os.path.relpath(path, store.path), file.read())
        os.unlink(path)

    def move(self, store: Store, moves: Sequence[Move]) -> None:
        for ref, old, new in moves:
            if old not in (None, new):
                self.set_aside(store, f"replaced/{ref}", f"{old}\n")
        store.objects.flush()
        move_refs(store.git, store.path, moves, lock=self.workspace.lock.descriptor)
        self.forget_caches()

    def forget_caches(self) -> None:
        """A capture's cache vouches for objects that may be lost."""
        for state in self.tree_states:
            state.remove(FILES_CACHE)
