"""Hearing of changes in whole trees, some time afterwards, where there is no inotify."""

import contextlib
import os
import threading
from collections.abc import Iterable
from typing import Any, cast

_CHANGES = ("created", "modified", "moved", "deleted")
_MOST_PATHS = 10_000


class TreeEvents:
    """The paths that watchdog names, which on macOS has them from FSEvents."""

    def __init__(self, folders: Iterable[str]) -> None:
        from watchdog.observers import Observer  # loads the system's own interface

        self._readable, self._writable = os.pipe()
        os.set_blocking(self._readable, False)
        self._paths: set[str] = set()
        self._lock = threading.Lock()
        self._observer = Observer()
        for folder in folders:
            self._observer.schedule(cast("Any", self), folder, recursive=True)  # it needs only `dispatch`
        self._observer.start()

    def dispatch(self, event: Any) -> None:
        """Note an event. watchdog calls this on its own thread."""
        if event.event_type not in _CHANGES or (event.is_directory and event.event_type == "modified"):
            return
        with self._lock:
            if not self._paths:
                os.write(self._writable, b".")
            if len(self._paths) < _MOST_PATHS:
                self._paths.update(filter(None, (event.src_path, event.dest_path)))

    def fileno(self) -> int:
        return self._readable

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
        os.close(self._readable)
        os.close(self._writable)

    def read(self) -> set[str]:
        """Return the absolute paths that have changed since the last call."""
        with self._lock:
            with contextlib.suppress(BlockingIOError):
                os.read(self._readable, 1)
            paths, self._paths = self._paths, set()
        return paths
