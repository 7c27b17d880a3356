"""When a changed file has rested for long enough to be recorded."""

import contextlib
import os
import time
from collections.abc import Iterable

REST_SECONDS = 2.0
# A file that keeps changing may add this much to the store, after a first ten minutes' worth at once.
_BYTES_A_SECOND = 20_000
_CREDIT_SECONDS = 600


class Resting:
    """Times the paths in `changed_at`, which others add to. Each waits only for itself."""

    def __init__(self, changed_at: dict[str, float]) -> None:
        self._changed_at = changed_at
        self._paid_off_at: dict[str, float] = {}
        self._earliest = 0.0

    def _due(self, path: str) -> float:
        return max(self._changed_at[path] + REST_SECONDS, self._paid_off_at.get(path, 0), self._earliest)

    def next_due(self) -> float | None:
        """Return when a path will have rested, on the monotonic clock, or None if none has changed."""
        return min(map(self._due, self._changed_at), default=None)

    def take_rested(self) -> tuple[set[str], set[str]]:
        """Return the paths that have rested, which are then forgotten, and those that have not."""
        now = time.monotonic()
        rested = {path for path in self._changed_at if self._due(path) <= now}
        for path in rested:
            del self._changed_at[path]
        self._earliest = now + REST_SECONDS if rested else self._earliest
        return rested, set(self._changed_at)

    def charge(self, root: str, paths: Iterable[str]) -> None:
        """Make files that were just copied wait in proportion to their size."""
        oldest = time.monotonic() - _CREDIT_SECONDS
        self._paid_off_at = {path: when for path, when in self._paid_off_at.items() if when > oldest}
        for path in paths:
            with contextlib.suppress(OSError):
                cost = os.lstat(f"{root}/{path}").st_size / _BYTES_A_SECOND
                self._paid_off_at[path] = self._paid_off_at.get(path, oldest) + cost
