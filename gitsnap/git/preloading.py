"""Reading many small objects ahead, since a round trip to git for each costs more than the object."""

from collections.abc import Iterable, Iterator, Sequence

from gitsnap.git.process import Git
from gitsnap.git.reader import RawObject, Reader

_LARGEST_BYTES = 1 << 20
_MOST_BYTES = 32 << 20


class PreloadingReader(Reader):
    """A reader that answers from memory where it can. Preload ids only, never refs."""

    def __init__(self, git: Git) -> None:
        super().__init__(git)
        self._loaded: dict[str, RawObject] = {}
        self._bytes = 0

    def forget(self) -> None:
        self._loaded, self._bytes = {}, 0

    def preload(self, names: Iterable[str]) -> None:
        wanted = [name for name in dict.fromkeys(names) if name not in self._loaded]
        for name, found in zip(wanted, super().read(wanted, _LARGEST_BYTES), strict=True):
            if self._bytes > _MOST_BYTES:
                return
            if found:
                self._loaded[name] = self._loaded[found.oid] = found
                self._bytes += len(found.data)

    def read(self, names: Sequence[str], limit: int | None = None) -> Iterator[RawObject | None]:
        loaded = [self._loaded.get(name) for name in names]
        if all(loaded) and (limit is None or limit >= _LARGEST_BYTES):
            return iter(loaded)
        return super().read(names, limit)
