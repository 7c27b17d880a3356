"""One run of fsck: its findings, and the folder where it sets damaged data aside."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from gitsnap.git.refs import Move
from gitsnap.model.status import Problem
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import forget_caches
from gitsnap.repo.repo import Repo, Store
from gitsnap.repo.state import StateFile
from gitsnap.store.names import new_id, now_ms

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
    """`sound` holds what this look or an earlier one found in order, under keys that change with it."""

    def __init__(self, repo: Repo, sound: set[object], *, repair: bool) -> None:
        self.repo = repo
        self.sound = sound
        self.repair = repair
        self.problems: list[Problem] = []

    def report(self, code: Code, subject: str, message: str, *, mendable: bool = True) -> bool:
        """Note a problem, and return whether the caller is to mend it. If that fails, the whole run fails."""
        mend = self.repair and mendable
        self.problems.append(Problem(code=code, subject=subject, message=message, repaired=mend))
        return mend

    def shown(self, path: str) -> str:
        return self.repo.relative(path) or path

    def label(self, store: Store) -> str:
        return {self.repo.private: "private", self.repo.inner: "inner"}.get(store, "shared")

    @cached_property
    def aside(self) -> str:
        """The folder for this run's damaged data. It is as private as the private store."""
        folder = self.repo.state(state_files.SET_ASIDE).path
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return folder + new_id(now_ms())

    def set_aside(self, store: Store, name: str, content: bytes | str) -> None:
        StateFile(self.aside, f"{self.label(store)}/{name}").write(content, durable=True)

    def move_aside(self, store: Store, path: str) -> None:
        with open(path, "rb") as file:
            self.set_aside(store, os.path.relpath(path, store.path), file.read())
        os.unlink(path)

    def move(self, store: Store, moves: Sequence[Move]) -> None:
        for ref, old, new in moves:
            if old not in (None, new):
                self.set_aside(store, f"replaced/{ref}", f"{old}\n")
        self.repo.move_refs(store, moves)
        forget_caches(self.repo)
