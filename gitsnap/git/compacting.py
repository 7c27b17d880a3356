"""Dropping what no ref reaches from a repository of ours, in short holds of the lock that hooks wait for.

`git repack -a` would copy all that stays, a gigabyte of backups perhaps, in one.
"""

import contextlib
import glob
import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.git.process import failure, lines_of
from gitsnap.git.refs import list_refs
from gitsnap.system.locks import Lock

_HOLD_SECONDS = 0.15
# A cost is a number of bytes to copy, or a least one that stands for the work on each object.
_STEP_COST = 8 << 20
_LEAST_PACKED_COST, _LEAST_LOOSE_COST = 2 << 10, 16 << 10
# Cheaper packs are merged lest they pile up, and so are the cheapest loose objects, which waste disk blocks.
_SMALL_PACK_COST = _STEP_COST // 2
_MANY_OBJECTS, _INDEX_ENTRY_BYTES = 2000, 28
_PACKING = ("pack-objects", "-q", "--window=0", "--compression=1", "--max-pack-size=16m", "--non-empty")

_Costs = dict[str, int]


def takes_long(objects: Objects) -> bool:
    """Return whether there is so much to go through that nobody should be kept waiting for it."""
    folder = glob.escape(objects.folder)
    packs, indexes = (sum(map(_size, glob.glob(f"{folder}/pack/*.{end}"))) for end in ("pack", "idx"))
    count = indexes // _INDEX_ENTRY_BYTES + 16 * len(glob.glob(f"{folder}/0?/*"))
    return packs > 2 * _STEP_COST or count > _MANY_OBJECTS


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0


def drop_unreachable(objects: Objects, lock: Lock, protect: Callable[[], None]) -> None:
    """Remove every object that no ref reaches. `protect` gives refs to the others that are needed."""
    with lock:
        protect()
    compaction = _Compaction(objects, lock)
    steps = compaction.steps(compaction.survey())
    while True:
        with lock:
            protect()
            objects.close()
            compaction.walk(compaction.tips())
            deadline = time.monotonic() + _HOLD_SECONDS
            if all(time.monotonic() < deadline for _ in steps):
                return
        lock.give_way()


class _Compaction:
    """What is live only grows, as the refs that others have moved between two holds are walked."""

    def __init__(self, objects: Objects, lock: Lock) -> None:
        self._objects, self._lock = objects, lock
        self._stem = f"{objects.folder}/pack/pack"
        self._live: set[str] = set()

    def tips(self) -> set[str]:
        return set(list_refs(self._objects.git).values())

    def walk(self, tips: set[str]) -> None:
        if new := tips - self._live:
            command = ("rev-list", "--objects", "--no-object-names", "--stdin")
            self._live.update(self._objects.git.text(*command, feed=lines_of(new)).split())

    def survey(self) -> dict[str, _Costs]:
        """Find what is live, and return the objects of each loose file and pack. It needs no lock."""
        tips = self.tips()
        while True:
            try:
                self.walk(tips)
                break
            except SnapError:  # damage, unless a writer has deleted what it replaced
                if tips == (tips := tips & self.tips()):
                    raise
        files: dict[str, _Costs] = {}
        for path in self._matching("[0-9a-f][0-9a-f]/[0-9a-f]*", "pack/pack-*.pack"):
            with contextlib.suppress(FileNotFoundError):
                if path.endswith(".pack"):
                    files[path] = self._objects_in(path)
                else:
                    files[path] = {
                        "".join(path.split("/")[-2:]): max(os.path.getsize(path), _LEAST_LOOSE_COST)
                    }
        return files

    def _matching(self, *patterns: str) -> list[str]:
        folder = glob.escape(self._objects.folder)
        return [path for pattern in patterns for path in glob.glob(f"{folder}/{pattern}")]

    def _objects_in(self, pack: str) -> _Costs:
        with open(f"{pack.removesuffix('.pack')}.idx", "rb") as index:
            naming = f"--object-format={self._objects.format.name}"
            rows = self._objects.git.text("show-index", naming, feed=index.read()).splitlines()
        places = sorted((int(offset), oid) for offset, oid, *_ in map(str.split, rows))
        spans = pairwise([*places, (os.path.getsize(pack), "")])
        return {oid: max(end - start, _LEAST_PACKED_COST) for (start, oid), (end, _) in spans}

    def steps(self, files: dict[str, _Costs]) -> Iterator[None]:
        """Do the work under the lock, and yield wherever others may be let in."""
        _remove(self._matching("tmp_*", "*/tmp_*"))  # drafts, which may hold what is purged
        # Git cannot read a pack that a crash left without its index.
        _remove(p for p in self._matching("pack/pack-*.pack") if not os.path.exists(f"{p[:-5]}.idx"))
        group: dict[str, _Costs] = {}
        cost = 0
        for path, held in files.items():
            own_cost = sum(held.values())
            is_small = (
                own_cost < _SMALL_PACK_COST if path.endswith(".pack") else own_cost == _LEAST_LOOSE_COST
            )
            if self._live.isdisjoint(held):
                _remove([path])
                yield
            elif is_small or not self._live.issuperset(held):
                if cost + own_cost > _STEP_COST:
                    yield from self._repack(group)
                    group, cost = {}, 0
                group[path] = held
                cost += own_cost
        yield from self._repack(group)

    def _repack(self, files: dict[str, _Costs]) -> Iterator[None]:
        """Copy the live objects of these files into new packs, and remove the files."""
        copied: set[str] = set()
        written: set[str] = set()
        while True:
            files = {path: held for path, held in files.items() if os.path.exists(path)}
            costs = {oid: cost for held in files.values() for oid, cost in held.items()}
            left = [oid for oid in costs if oid in self._live and oid not in copied]
            some, spent = [], 0
            while left and spent < _STEP_COST:
                some.append(left.pop())
                spent += costs[some[-1]]
            written.update(self._pack(some) if some else ())
            copied.update(some)
            if not left:
                break
            yield
        if all(map(os.path.exists, written)):  # else another compaction came between, and relies on these
            _remove(files.keys() - written)
        yield

    def _pack(self, oids: list[str]) -> list[str]:
        """Write packs, and return their paths. Git holds the lock too, in case we are killed."""
        feed, lock = lines_of(sorted(oids)), self._lock.descriptor
        result = self._objects.git.attempt(*_PACKING, self._stem, feed=feed, outlive_with=lock)
        if result.code:
            raise failure(_PACKING[0], result.err)
        return [f"{self._stem}-{name}.pack" for name in result.out.decode().split()]


def _remove(paths: Iterable[str]) -> None:
    """Remove loose files, and packs with their indexes."""
    for path in paths:
        stem = path.removesuffix(".pack")
        for name in (f"{stem}.idx", f"{stem}.rev", f"{stem}.bitmap", path) if stem != path else [path]:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name)
