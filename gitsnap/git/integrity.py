"""Finding the damage that a power failure or a bad disk leaves: broken refs, corrupt and missing objects."""

import glob
import os
import shutil
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.discover import create_bare
from gitsnap.git.loose import verified_kind
from gitsnap.git.objects import GITLINK, TREE, Listing, Objects
from gitsnap.git.process import Git, lines_of
from gitsnap.git.refs import list_refs

_WALK = ("rev-list", "--objects", "--no-object-names", "--missing=allow-promisor", "--stdin")
_SETUP_FILES = ("HEAD", "config")


class LooseObjects(NamedTuple):
    corrupt: list[str]
    commits: list[str]
    kinds: dict[str, bytes]


def read_loose(objects: Objects, earlier: LooseObjects | None) -> LooseObjects:
    """Hash every loose object, referred to or not, except those that were sound `earlier`."""
    found = LooseObjects([], [], {})
    known = earlier.kinds if earlier else {}
    pattern = "[0-9a-f]" * 2 + "/" + "[0-9a-f]" * (objects.format.hex_length - 2)
    for name in sorted(glob.glob(pattern, root_dir=objects.folder)):
        oid = name.replace("/", "")
        try:
            kind = known.get(oid) or verified_kind(objects.writer.loose_path(oid), oid, objects.format)
        except (FileNotFoundError, PermissionError):  # gc has just packed it, or it is another user's
            continue
        if kind is None:
            found.corrupt.append(oid)
            continue
        found.kinds[oid] = kind
        if kind == b"commit":
            found.commits.append(oid)
    return found


def broken_refs(git: Git, git_dir: str, *patterns: str) -> list[str]:
    """Return the ref files that hold no object id. Git can neither list, update nor delete these."""
    names = (name for pattern in patterns for name in glob.glob(pattern, root_dir=git_dir))
    files = {name for name in names if os.path.isfile(f"{git_dir}/{name}")}
    return sorted(files - list_refs(git, *patterns).keys())


def forget_reflog(git: Git, ref: str) -> None:
    """Empty a ref's reflog, through which git's fsck would still reach the damage."""
    git.attempt("reflog", "expire", "--expire=all", "--expire-unreachable=all", ref)


def opens_as(git: Git, object_format: str) -> bool:
    answers = git.attempt("rev-parse", "--is-bare-repository", "--show-object-format").out.decode().split()
    return answers == ["true", object_format]


def set_up_again(git: Git, path: str, object_format: str) -> None:
    """Give a bare repository of ours a fresh HEAD and config, which `git init` does not flush."""
    fresh = f"{os.path.dirname(path)}/tmp-{os.urandom(6).hex()}"
    create_bare(git, fresh, object_format)
    for name in _SETUP_FILES:
        os.replace(f"{fresh}/{name}", f"{path}/{name}")
    for name in ("objects", "refs"):
        os.makedirs(f"{path}/{name}", exist_ok=True)
    shutil.rmtree(fresh)


class Reachability:
    """A check of what lies beneath our refs, short of the user's history, which is git fsck's business."""

    def __init__(self, objects: Objects, corrupt: Collection[str]) -> None:
        self._objects = objects
        self._git = objects.git.with_config("core.commitGraph=false")  # it can vouch for a lost commit
        self._readable = dict.fromkeys(corrupt, False)
        self._whole: set[str] = set()
        self._users = set(list_refs(objects.git, "refs/heads", "refs/remotes", "refs/tags").values())

    def trust(self, earlier: "Reachability", corrupt: Collection[str]) -> None:
        """Take over what an earlier check found sound, except the objects now known to be `corrupt`."""
        sound = {oid for oid, is_readable in earlier._readable.items() if is_readable}
        self._readable.update(dict.fromkeys(sound.difference(corrupt), True))
        if sound.isdisjoint(corrupt):
            self._whole |= earlier._whole
        if vars(earlier).get("users_history_is_whole"):
            self.users_history_is_whole = True

    def _feed(self, tips: Collection[str]) -> bytes:
        return lines_of([*tips, *(f"^{tip}" for tip in self._users)])

    def is_readable(self, oid: str) -> bool:
        if oid not in self._readable:
            try:
                self._readable[oid] = all(self._objects.reader.stream(oid))
            except SnapError:
                self._readable[oid] = False
        return self._readable[oid]

    def is_whole(self, *tips: str) -> bool:
        if not self._whole.issuperset(tips):
            result = self._git.attempt(*_WALK, feed=self._feed(tips))
            if result.code or not all(map(self.is_readable, (*tips, *result.out.decode().split()))):
                return False
            self._whole.update(tips)
        return True

    @cached_property
    def users_history_is_whole(self) -> bool:
        """Whether the user's own refs reach no hole. It is slow, so ask only once something is amiss."""
        return self._git.attempt(*_WALK, "--quiet", feed=lines_of(self._users)).code == 0

    def pack_readable(self, root: str) -> bytes:
        """Return a pack of what can still be read of a tree, or of what a snapshot changed."""
        links = self._objects.commit(root)
        if links is None:
            oids = list(self._changed(root, None))
        else:
            parents = [self._objects.commit(parent) for parent in links.parents]
            base = parents[0].tree if parents and parents[0] else None
            commits = filter(None, (links, *parents[1:2]))
            oids = [oid for commit in commits for oid in (commit.oid, *self._changed(commit.tree, base))]
        return self._git.run("pack-objects", "--stdout", "-q", feed=lines_of(filter(self.is_readable, oids)))

    def _changed(self, tree: str, base: str | None) -> Iterator[str]:
        """Yield the objects of `tree` that `base` lacks. Git's own walk would stop at the first hole."""
        pending = [(tree, base)]
        while pending:
            tree, base = pending.pop()
            yield tree
            old = self._listing(base)
            for name, (mode, oid) in self._listing(tree).items():
                if old.get(name) == (mode, oid):
                    continue
                if mode == TREE:
                    pending.append((oid.decode(), old[name][1].decode() if name in old else None))
                elif mode != GITLINK:
                    yield oid.decode()

    def _listing(self, tree: str | None) -> Listing:
        try:
            return self._objects.listing(tree) if tree else {}
        except SnapError:
            return {}
