"""The objects that some commits need and others lack."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitsnap.git.objects import GITLINK
from gitsnap.git.process import Git, lines_of
from gitsnap.git.trees import parse_raw


class OutgoingObjects(NamedTuple):
    """What a push sends: `commits` with their parents, which come later, and `blobs` with their sizes."""

    commits: dict[str, list[str]]
    blobs: dict[str, int]
    size: int


def lacking(git: Git, tips: Collection[str], known: Collection[str]) -> OutgoingObjects:
    if not tips:
        return OutgoingObjects({}, {}, 0)
    feed = lines_of([*tips, *(f"^{name}" for name in known)])
    walk = ("rev-list", "--objects", "--no-object-names", "--parents", "--topo-order", "--stdin")
    rows = [line.split(" ") for line in git.text(*walk, feed=feed).split("\n") if line]
    describe = ("cat-file", "--batch-check=%(objecttype) %(objectsize)", "--buffer")
    described = git.text(*describe, feed=lines_of(row[0] for row in rows))
    commits, blobs, size = {}, {}, 0
    for (oid, *parents), line in zip(rows, described.split("\n"), strict=False):
        kind, length = line.split(" ")
        size += int(length)
        if kind == "commit":
            commits[oid] = parents
        elif kind == "blob":
            blobs[oid] = int(length)
    return OutgoingObjects(commits, blobs, size)


def introduced(git: Git, commits: dict[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """Yield (commit, path, blob) for each file in which a commit differs from its first parent."""
    feed = lines_of(" ".join((commit, *parents[:1])) for commit, parents in commits.items())
    options = ("--stdin", "-r", "-z", "--root", "--raw", "--no-renames", "--no-abbrev")
    fields, commit = git.without_index().fields("diff-tree", *options, feed=feed), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
        elif (change := parse_raw(field, next(fields))).new and change.new.mode != GITLINK:
            yield commit, change.path, change.new.oid
