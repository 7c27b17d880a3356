"""What one look at the work tree found."""

import hashlib
from typing import NamedTuple

from gitsnap.store.records import Detail


class Capture(NamedTuple):
    """`filtered` (path to the id of its raw bytes) and `private_state` are for the private store only."""

    time: int
    head: str | None
    branch: str | None
    tree: str
    staged_tree: str
    detail: Detail
    filtered: dict[str, str]
    private_state: str | None
    weight: int

    def fingerprint(self) -> str:
        """Equal for two captures between which nothing changed. Touching a file is no change."""
        detail = self.detail
        state = (
            (self.head, self.branch, self.tree, self.staged_tree, sorted(self.filtered.items())),
            [tuple(row) for row in (*detail.exact, *detail.conflicts)],
            [skip[:2] if skip.path.endswith("/") else tuple(skip) for skip in detail.skipped],
            [(file.path, file.sha256 or file[2:]) for file in (*detail.key_files, *detail.artifacts)],
            (detail.intent_to_add, detail.loop_state, self.private_state),
            *detail.withheld,
        )
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:32]
