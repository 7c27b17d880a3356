"""Keeping another repository's objects, so that they outlive its git folder."""

import contextlib
import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from gitsnap.git.process import Git, lines_of, quoted
from gitsnap.git.writer import TEMPORARY_PREFIX

_PACK = ("pack-objects", "-q", "--non-empty", "--window=0", "--delta-base-offset")


def _packs(folder: str) -> list[str]:
    """Return the packs of an object folder, without their endings."""
    try:
        return [name.removesuffix(".idx") for name in os.listdir(f"{folder}/pack") if name.endswith(".idx")]
    except FileNotFoundError:
        return []


def _link_packs(source: str, target: str) -> bool:
    """Hard-link the packs, as a local clone does. Return whether all packed objects are in `target` now."""
    try:
        for name in _packs(source):
            for ending in ("pack", "idx"):  # git goes by the index, so that comes last
                with contextlib.suppress(FileExistsError):
                    os.link(f"{source}/pack/{name}.{ending}", f"{target}/pack/{name}.{ending}")
    except OSError:
        return False
    return not os.path.exists(f"{source}/info/alternates")


def _reachable(git: Git, roots: Iterable[str]) -> bytes:
    """List the objects that are here. What a partial clone lacks is not downloaded."""
    command = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
    return git.run(*command, feed=lines_of(roots))


def keep_objects(git: Git, source: str, target: str, roots: Iterable[str], *, beyond: Iterable[str]) -> None:
    """Put what `roots` reach into `target`, which has what `beyond` reach. `git` must read both folders."""
    linked = _link_packs(source, target)
    listing = _reachable(git, [*roots, *(f"^{oid}" for oid in beyond)])
    git.run(*_PACK, *(["--incremental"] if linked else []), f"{target}/pack/pack", feed=listing)


def take_objects(git: Git, target: str, roots: Iterable[str]) -> None:
    """Put into `target` whatever `git`'s repository has of what `roots` reach."""
    source = git.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    both = git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.fsdecode(quoted(target)))
    keep_objects(both, source, target, roots, beyond=())


class Packed(NamedTuple):
    """Some objects, and the packs that hold them."""

    oids: frozenset[bytes] = frozenset()
    packs: frozenset[str] = frozenset()


def pack_reachable(
    git: Git, folder: str, roots: Collection[str], earlier: Packed | None = None
) -> Packed | None:
    """Pack what `roots` reach beyond `earlier`. Return None if some of that is gone or no longer needed."""
    shared = {name for name in _packs(folder) if roots and os.stat(f"{folder}/pack/{name}.pack").st_nlink > 1}
    rows = {row.partition(b" ")[0]: row for row in _reachable(git, roots).split(b"\n") if row}
    earlier = earlier or Packed()
    files = (f"{folder}/pack/{name}.{ending}" for name in earlier.packs for ending in ("pack", "idx"))
    if not (earlier.oids <= rows.keys() and all(map(os.path.exists, files))):
        return None
    spared = (f"--keep-pack={name}.pack" for name in shared)
    feed = b"".join(row + b"\n" for oid, row in rows.items() if oid not in earlier.oids)
    new = git.text(*_PACK, *spared, f"{folder}/pack/pack", feed=feed).split()
    return Packed(frozenset(rows), earlier.packs | shared | {f"pack-{name}" for name in new})


def set_apart(folder: str, kept: Collection[str]) -> str:
    """Move every object that is not in a `kept` pack to a new folder, and return that. Deleting is slower."""
    packs = sorted(os.listdir(f"{folder}/pack"))  # so an index goes before its pack
    names = [f"pack/{name}" for name in packs if name.partition(".")[0] not in kept]
    names += [name for name in os.listdir(folder) if len(name) == 2 or name.startswith("tmp_")]
    apart = f"{folder}/{TEMPORARY_PREFIX}{os.urandom(6).hex()}"
    os.mkdir(apart)
    for name in names:
        with contextlib.suppress(FileNotFoundError):  # what an earlier pruning was still deleting
            os.rename(f"{folder}/{name}", f"{apart}/{os.path.basename(name)}")
    return apart
