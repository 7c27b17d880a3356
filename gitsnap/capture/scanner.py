"""The one way to look at a work tree."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

from gitsnap.errors import SnapError
from gitsnap.git.process import finish
from gitsnap.git.scan import Scan, remove_copies, start_scan
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo

if TYPE_CHECKING:
    from gitsnap.capture.capture import Capture, Sighting
    from gitsnap.capture.finishing import FinishedScan
    from gitsnap.git.objects import Objects

_Found = TypeVar("_Found")


class Scanner:
    """Captures one work tree. Leave it as a context manager to end a scan that was started and not used."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._state_folder = repo.state_folder(state_files.WORK_TREE)
        self._started: tuple[Scan, contextlib.ExitStack] | None = None

    def __enter__(self) -> Scanner:
        return self

    def __exit__(self, *_: object) -> None:
        if self._started:
            (scan, held), self._started = self._started, None
            with held:
                finish(scan.status)

    def start(self) -> None:
        """Start the scan that the next capture will use, so that it runs beside other work."""
        # Without the folder it would take no lock, and a first `pre` would not keep the outer ignore rules.
        if self._started is None and self.repo.shared.exists and os.path.isdir(self._state_folder):
            self._started = self._scan()

    def by_events(self) -> contextlib.AbstractContextManager[None]:
        """Return a context in which a capture may go by file events, if this scanner hears any."""
        return contextlib.nullcontext()

    def _scan(self) -> tuple[Scan, contextlib.ExitStack]:
        """Return a running scan, and the work tree's lock. Where `.git` is read-only, it takes none."""
        repo, writable = self.repo, os.access(self._state_folder, os.W_OK)
        with contextlib.ExitStack() as held:
            if writable:
                held.enter_context(repo.tree_lock)
            cache = repo.settings.enabled("core.untrackedCache", default=True)
            copies = self._state_folder if writable else None
            scan = start_scan(repo.git, repo.git_dir, copies, warm=cache, tracked_only=repo.tracked_only)
            return scan, held.pop_all()

    def _finish(self, reader: Callable[[Scan | FinishedScan], _Found]) -> _Found:
        """Hand the started scan, or a new one, to `reader`."""
        if self._started and not self._started[0].has_its_index():  # a second scanner has replaced the copy
            self.__exit__()
        (scan, held), self._started = self._started or self._scan(), None
        with held, scan.status:
            try:
                return reader(scan)
            except SnapError as error:
                if not scan.locked or error.code not in ("git-failed", "damaged"):
                    raise
            # A crash can tear our copy of the index, or the objects that the cache names.
            remove_copies(self._state_folder)
            self.repo.state(state_files.FILES_CACHE).remove()
            again, held_again = self._scan()
            with held_again, again.status:
                return reader(again)

    def capture(self, objects: Objects | None = None) -> Capture:
        """Return the present state, with its content written to `objects` or else the shared store."""

        def read(scan: Scan | FinishedScan) -> Capture:
            from gitsnap.capture.worktree import capture_scanned  # loads dulwich while git scans

            target = objects or self.repo.shared.objects
            try:
                return capture_scanned(self.repo, target, scan)
            except SnapError:
                target.writer.discard()
                raise

        return self._finish(read)

    def sight(self) -> Sighting:
        """Return which files may differ from HEAD now. No object is written."""
        self.start()
        from gitsnap.capture.worktree import sight_scanned  # loads dulwich while git scans

        return self._finish(lambda scan: sight_scanned(self.repo, scan))

    @contextlib.contextmanager
    def temporary_capture(self) -> Iterator[tuple[Objects, Capture]]:
        """Yield the present state, whose objects vanish afterwards. It works on a read-only `.git`."""
        with self.repo.shared.objects.scratch() as objects:
            yield objects, self.capture(objects)
