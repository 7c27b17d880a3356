"""A Scanner that takes its paths from file events."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from gitsnap.capture.capture import Sighting
from gitsnap.capture.finishing import FinishedScan, finish_scan
from gitsnap.capture.hints import Hints
from gitsnap.capture.rescan import rescanned
from gitsnap.capture.scanner import Scanner
from gitsnap.capture.watches import Watches
from gitsnap.errors import SnapError
from gitsnap.git.scan import Scan
from gitsnap.repo.resident import ResidentRepo

_Found = TypeVar("_Found")


class EventScanner(Scanner):
    """Looks go by events, and so do captures within `by_events`. All else scans, and so does any doubt."""

    def __init__(self, repo: ResidentRepo, watches: Watches | Hints) -> None:
        super().__init__(repo)
        self._resident = repo
        self._watches = watches
        self._last: FinishedScan | None = None
        self._seen = (0, 0)
        self._trusts_events = False
        self.full_scans = 0

    def start(self) -> None:
        """Do nothing: there are no imports for a scan to run beside, and it may not be needed."""

    def catch_up(self) -> None:
        """Read the events up to this moment, and forget what they or the git folder have made untrue."""
        self._watches.read()
        if self._watches.rules_changed or not self._watches.is_exact:
            self._resident.forget_answers()
        self._watches.rules_changed = False
        self._resident.refresh()

    @contextlib.contextmanager
    def by_events(self) -> Iterator[None]:
        earlier, self._trusts_events = self._trusts_events, True
        try:
            yield
        finally:
            self._trusts_events = earlier

    def sight(self) -> Sighting:
        with self.by_events():
            return super().sight()

    def _finish(self, reader: Callable[[Scan | FinishedScan], _Found]) -> _Found:
        repo = self._resident
        with repo.tree_lock:
            last, self._last = self._last, None  # whatever fails below, the next scan is a full one
            self.catch_up()
            seen, self._seen = self._seen, (repo.rules_seen, repo.states_seen)
            heard = self._watches.take(
                new_rules=seen[0] != repo.rules_seen, new_index=seen[1] != repo.states_seen
            )
            if last and heard.complete and self._trusts_events:
                with contextlib.suppress(SnapError):  # a full scan mends the caches, or meets the same fault
                    if scan := rescanned(repo, last, heard.files):
                        found, self._last = reader(scan), scan
                        return found
            self.full_scans += 1
            repo.forget_answers()  # a write that raises no event may have been to a rule

            def remember(scan: Scan | FinishedScan) -> _Found:
                finished = finish_scan(repo, scan)
                found, self._last = reader(finished), finished
                return found

            return super()._finish(remember)
