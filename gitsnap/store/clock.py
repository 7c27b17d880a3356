"""What time it surely is, for deciding that a record is old. The clock may be wrong for a while."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.names import now_ms
from gitsnap.store.records import Stamp

DAY_MS = 86_400_000


class Readings(NamedTuple):
    """Past readings of the clock. `pending` becomes `confirmed` once the clock has gone on for a day.

    `stepped_back_from` is the last confirmed time that the clock later contradicted.
    """

    confirmed: int = 0
    pending: int = 0
    stepped_back_from: int = 0

    @classmethod
    def load(cls, repo: Repo) -> Readings:
        """Return the stored readings, or none if they are lost or torn."""
        words = repo.state(state_files.CLOCK_READINGS).read().split()
        whole = len(words) == len(cls._fields) and all(word.isdigit() and len(word) < 20 for word in words)
        return cls(*map(int, words)) if whole else cls()

    def after(self, now: int) -> Readings:
        """Return the readings once the clock has shown `now`."""
        if now < self.confirmed:
            return Readings(now, now, max(self.confirmed, self.stepped_back_from))
        if now < self.pending:
            return self._replace(pending=now)
        if now - self.pending >= DAY_MS:
            return self._replace(confirmed=self.pending, pending=now)
        return self

    def cutoff(self, keep_days: float) -> int:
        """Return the time before which a record is surely older than `keep_days`, or 0."""
        cutoff = min(self.confirmed, now_ms()) - int(keep_days * DAY_MS)
        # What was recorded while the clock ran behind is younger than it says, so everything waits.
        return cutoff if keep_days and cutoff > self.stepped_back_from else 0


def read_clock(repo: Repo) -> Readings:
    """Note what the clock shows now, and return the readings."""
    old = Readings.load(repo)
    new = old.after(now_ms())
    if new != old:
        repo.state(state_files.CLOCK_READINGS).write(" ".join(map(str, new)))
    return new


def ordered_times(stamps: Iterable[Stamp]) -> dict[str, int]:
    """Return each record's time, raised to that of any record written before it."""
    now, latest, times = now_ms(), 0, {}
    for stamp in sorted(stamps, key=lambda stamp: stamp.seq):
        times[stamp.id] = max(latest, stamp.time)
        if stamp.time <= now:  # one from the future must not keep all later ones young
            latest = times[stamp.id]
    return times
