"""What the API's objects share. Between calls it holds no process, lock or stale view."""

import contextlib
from collections.abc import Iterator

from gitsnap.api.environment import read_environment
from gitsnap.capture.scanner import Scanner
from gitsnap.repo.caller import Caller
from gitsnap.repo.finding import existing_folder, find_location
from gitsnap.repo.repo import Repo


class WorkTree:
    """A folder, and the work tree that it belongs to. Each request reads the environment afresh."""

    def __init__(self, path: str) -> None:
        environment = read_environment()
        self.folder = existing_folder(path, environment)
        self.location = find_location(self.folder, environment)
        self._started: Scanner | None = None
        self.way_back: str | None = None  # from the last restore that began to change files

    def _open(self, session: str | None) -> tuple[Repo, Caller]:
        environment = read_environment()
        caller = Caller.from_variables(self.folder, environment.variables).naming(session)
        repo = Repo(self.location, environment)
        repo.on_restore = lambda command: setattr(self, "way_back", command)
        return repo, caller

    def scan_ahead(self) -> None:
        """Start the scan of the next `scanning` request now. It holds the work tree's lock until then."""
        scanner = Scanner(self._open(None)[0])
        scanner.start()
        self._started = scanner

    @contextlib.contextmanager
    def request(self, session: str | None = None) -> Iterator[tuple[Repo, Caller]]:
        """Serve one call, for a caller who may have named a `session`."""
        repo, caller = self._open(session)
        with repo.request():
            yield repo, caller

    @contextlib.contextmanager
    def scanning(self, session: str | None = None) -> Iterator[tuple[Scanner, Caller]]:
        """Serve one call that will look at the work tree: git scans while its code is imported."""
        repo, caller = self._open(session)
        scanner, self._started = self._started or Scanner(repo), None
        with scanner.repo.request(), scanner:
            scanner.start()
            yield scanner, caller
