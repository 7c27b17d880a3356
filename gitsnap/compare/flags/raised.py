"""A flag's place on the trail."""

from typing import NamedTuple

from gitsnap.model.verdict import DOUBTING_CODES, Flag

REMOVED, SKIPPED, CHANGED = DOUBTING_CODES


class Raised(NamedTuple):
    """A flag that is up from the moment `since`, and `until` the one at which its cause was put right.

    `lost` is by how many a run's count fell, which the names in the source need not show.
    """

    flag: Flag
    since: int
    until: int | None = None
    lost: int = 0

    def is_up(self, position: int) -> bool:
        return self.since <= position and (self.until is None or position < self.until)
