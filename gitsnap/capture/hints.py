"""What is heard of a work tree where events come late or not at all: enough to know when to scan."""

import os
import time

from gitsnap.capture.watches import Heard
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.system.tree_events import TreeEvents

_MOST_PATHS = 10_000


class Hints:
    """Stands in for `Watches`, and never says that what it heard is complete."""

    is_exact = False

    def __init__(self, repo: Repo, own_folder: str) -> None:
        self._repo = repo
        elsewhere = [own_folder] if repo.relative(own_folder) is None else []
        self._events = TreeEvents([repo.root, *elsewhere])
        self.rules_changed = False
        self.changed_at: dict[str, float] = {}
        self.limit = ""

    def fileno(self) -> int:
        return self._events.fileno()

    def close(self) -> None:
        self._events.close()

    def read(self) -> None:
        now = time.monotonic()
        for path in map(self._repo.relative, map(os.fsdecode, self._events.read())):
            if path and is_safe_path(path):
                self.changed_at[path if len(self.changed_at) < _MOST_PATHS else ""] = now

    def take(self, *, new_rules: bool, new_index: bool) -> Heard:
        return Heard({}, complete=False)
