"""Whether the objects that the last capture stored are still there and whole."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

from gitsnap.git.objects import Objects
from gitsnap.git.reader import Reader


class StoredObjects:
    """Reads an object again only if its file, or a pack, has changed since `remembered` was taken."""

    def __init__(self, objects: Objects, remembered: Mapping[str, Any]) -> None:
        self._objects = objects
        self._files: Mapping[str, tuple[int, ...]] = remembered.get("objects", {})
        self._packs = remembered.get("packs", ())
        self._checked: dict[str, tuple[int, ...]] = {}

    def are_whole(self) -> bool:
        """Return whether every remembered object can still be read."""
        packs_unchanged = set(self._packs) <= set(self._present_packs())
        present = {oid: self._loose_file(oid) for oid in self._files}
        packed = []
        for oid, file in present.items():
            if not file and (self._files[oid] or not packs_unchanged):
                packed.append(oid)
            elif file != self._files[oid] and self._objects.writer.is_damaged(oid):
                return False
        if not self._has_all(packed):
            return False
        self._checked = present
        return True

    def _has_all(self, oids: list[str]) -> bool:
        # An inner repository's copy would not do.
        with contextlib.closing(Reader(self._objects.git.with_nesting(None))) as reader:
            return all(reader.read(oids))

    def remember(self, oids: Iterable[str]) -> dict[str, Any]:
        """Return what to pass as `remembered` next time. Call it once they are flushed."""
        files = {oid: self._checked.get(oid) or self._loose_file(oid) for oid in oids}
        return {"objects": files, "packs": self._present_packs()}

    def _loose_file(self, oid: str) -> tuple[int, ...]:
        try:
            info = os.stat(self._objects.writer.loose_path(oid))
        except OSError:
            return ()
        return info.st_size, info.st_ctime_ns

    def _present_packs(self) -> tuple[tuple[str, int, int], ...]:
        packs = []
        with contextlib.suppress(OSError), os.scandir(f"{self._objects.folder}/pack") as entries:
            for entry in entries:
                if entry.name.endswith((".pack", ".idx")):
                    packs.append((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns))
        return tuple(sorted(packs))
