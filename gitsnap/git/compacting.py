"""Dropping what no ref reaches from a repository of ours, at a cost that follows what is dropped.

`git repack -a` would copy all that stays, a gigabyte of backups perhaps, while hooks wait for the lock.
"""

import contextlib
import glob
import os

from gitsnap.git.objects import Objects
from gitsnap.git.process import Git, failure, lines_of

# Smaller loose objects waste most of a disk block, and smaller packs are merged lest they pile up.
_SMALL_OBJECT_BYTES = 16 << 10
_SMALL_PACK_BYTES = 4 << 20
_PACKING = ("pack-objects", "-q", "--window=0", "--compression=1", "--max-pack-size=16m", "--non-empty")


def drop_unreachable(objects: Objects, lock: int) -> None:
    """Remove every object that no ref reaches. Git holds the `lock` too, in case we are killed."""
    objects.close()
    git, stem = objects.git, f"{objects.folder}/pack/pack"
    live = set(git.text("rev-list", "--objects", "--no-object-names", "--all").split())
    moving = {oid for oid, size in _loose_sizes(objects.folder).items() if size < _SMALL_OBJECT_BYTES}
    retiring = set()
    for pack in glob.glob(f"{glob.escape(stem)}-*.pack"):
        held = _objects_in(objects, pack)
        if not held or not held <= live or os.path.getsize(pack) < _SMALL_PACK_BYTES:
            retiring.add(pack.removesuffix(".pack"))
            moving |= held
    written = _holding(lock, git, *_PACKING, stem, feed=lines_of(sorted(moving & live))).split()
    for old in retiring - {f"{stem}-{name}" for name in written}:
        for ending in ("idx", "rev", "bitmap", "pack"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{old}.{ending}")
    _holding(lock, git, "prune", "--expire=now")


def _loose_sizes(folder: str) -> dict[str, int]:
    names = glob.glob("[0-9a-f][0-9a-f]/*", root_dir=folder)
    return {name.replace("/", ""): os.path.getsize(f"{folder}/{name}") for name in names}


def _objects_in(objects: Objects, pack: str) -> set[str]:
    """Return a pack's objects. Git cannot read one that a crash left without its index."""
    try:
        with open(f"{pack.removesuffix('.pack')}.idx", "rb") as index:
            rows = objects.git.text("show-index", f"--object-format={objects.format.name}", feed=index.read())
    except FileNotFoundError:
        return set()
    return {row.split(" ")[1] for row in rows.splitlines()}


def _holding(lock: int, git: Git, *args: str, feed: bytes = b"") -> str:
    result = git.attempt(*args, feed=feed, outlive_with=lock)
    if result.code:
        raise failure(args[0], result.err)
    return result.out.decode()
