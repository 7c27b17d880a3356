"""Talking to remotes through the user's own git, with its credentials and hooks."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import current_branch
from gitsnap.git.objects import Objects
from gitsnap.git.process import Git, Output, failure, finish, lines_of
from gitsnap.git.refs import Move

Progress = Callable[[str], None] | None

_QUIET_FETCH = (
    *("fetch.fsckObjects=false", "fetch.writeCommitGraph=false", "fetch.bundleURI=", "fetch.prune=false"),
    *("fetch.pruneTags=false", "fetch.unpackLimit=1"),
)


class Remote(NamedTuple):
    """`address` is a remote's name, a URL or a path. Its refs are read at `source`."""

    address: str
    source: str
    is_named: bool

    @property
    def label(self) -> str:
        return re.sub(r"//[^/@]*@", "//", self.address)


def choose_remote(
    git: Git, folder: str, given: str | None, configured: str | None, *, pushing: bool
) -> Remote:
    """A remote that is named anywhere but does not exist is an error, never a reason to try another."""
    names, branch = git.text("remote").split("\n"), current_branch(git)
    keys = [f"branch.{branch}.pushRemote", "remote.pushDefault"] if pushing else []
    values = (git.text("config", "--get", key, ok=(0, 1)) for key in (*keys, f"branch.{branch}.remote"))
    wanted = given or configured or next((value for value in values if value not in ("", ".")), None)
    wanted = wanted or (names[0] if len(names) == 1 and names[0] else "origin")
    if wanted in names:
        urls = {git.text("remote", "get-url", *option, "--", wanted) for option in ([], ["--push"])}
        source = (
            git.text("remote", "get-url", "--push", "--", wanted) if pushing and len(urls) > 1 else wanted
        )
        return Remote(wanted, source, is_named=True)
    path = os.path.abspath(os.path.join(folder if given else git.cwd, wanted))
    if os.path.isfile(path) or any(os.path.exists(f"{path}/{inner}") for inner in (".git", "objects")):
        return Remote(path, path, is_named=False)
    if ":" in wanted and not wanted.startswith("-"):
        return Remote(wanted, wanted, is_named=False)
    raise SnapError(
        "remote-not-found",
        f"there is no remote, repository or bundle named {wanted!r}",
        "see the remotes with: git remote -v",
    )


def _talk(git: Git, args: Sequence[str], progress: Progress, feed: bytes = b"") -> Output:
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out:
        source.write(feed)
        source.seek(0)
        err = b""
        with git.start(*args, stdin=source, stdout=out) as process:
            assert process.stderr is not None
            while chunk := os.read(process.stderr.fileno(), 4096):
                err = (err + chunk)[-65536:]
                if progress:
                    progress(chunk.decode(errors="replace"))
        out.seek(0)
        return Output(process.returncode, out.read(), err.decode(errors="replace"))


def cause_of(result: Output) -> str:
    lines = [line.strip() for line in result.err.split("\n") if line.strip() and "\r" not in line.strip()]
    return "; ".join([line for line in lines if not line.startswith(("hint:", "To "))][-6:])


def remote_refs(git: Git, remote: Remote, *patterns: str) -> dict[str, str]:
    result = _talk(git.as_user(), ["ls-remote", "--", remote.source, *patterns], None)
    if result.code:
        raise SnapError(
            "remote-failed",
            f"cannot read {remote.label}: {cause_of(result)}",
            "check the address and your access",
        )
    rows = (line.split("\t") for line in os.fsdecode(result.out).split("\n") if line)
    return {ref: oid for oid, ref in rows if not ref.endswith("^{}")}


def download(scratch: Objects, remote: Remote, refs: Collection[str], progress: Progress) -> Output:
    """Objects only, into a throwaway layer. No ref, tag or FETCH_HEAD of the user's changes."""
    if not refs:
        return Output(0, b"", "")
    options = (
        "--no-tags",
        "--no-prune",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--no-filter",
        "--refmap=",
    )
    command = ["fetch", *options, "--progress" if progress else "--quiet", "--stdin", "--", remote.source]
    return _talk(scratch.git.with_config(*_QUIET_FETCH), command, progress, lines_of(refs))


def adopt(scratch: Objects, real: Objects, tips: Collection[str], *, loose: bool = False) -> None:
    """Copy what `tips` need out of the throwaway layer, unless git's strict checks refuse any of it."""
    scratch.flush()
    with tempfile.TemporaryDirectory(dir=scratch.folder) as folder, open(f"{folder}/new.pack", "w+b") as pack:
        packing = scratch.git.start("pack-objects", "--revs", "--local", "--stdout", "-q", stdout=pack)
        known = real.git.text(
            "for-each-ref", "--format=^%(objectname)", "refs/heads", "refs/remotes", "refs/snapshots"
        )
        packed = finish(packing, lines_of([*tips, *known.split()]))
        with real.scratch() as trial:  # sees only what the repository itself has
            pack.seek(0)
            checked = (
                packed
                if packed.code
                else finish(trial.git.start("index-pack", "--strict", "--stdin", stdin=pack))
            )
            if checked.code == 0:
                connected = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
                checked = trial.git.attempt(*connected, feed=lines_of([*tips, *known.split()]))
        if checked.code:
            error = failure("index-pack", checked.err)
            raise (
                error
                if error.code == "disk-full"
                else SnapError("damaged", f"git refuses it: {cause_of(checked)}")
            )
        os.lseek(pack.fileno(), 0, os.SEEK_SET)
        few = int.from_bytes(os.pread(pack.fileno(), 4, 8), "big") < 100
        command = ("unpack-objects", "-q") if few or loose else ("index-pack", "--stdin")
        stored = finish(real.git.start(*command, stdin=pack))
        if stored.code:
            raise failure(command[0], stored.err)


class Pushed(NamedTuple):
    """`refused` maps a ref to the remote's reason."""

    ok: bool
    refused: dict[str, str]
    cause: str


def push(
    scratch: Objects,
    remote: Remote,
    moves: Sequence[Move],
    parents: Mapping[str, Sequence[str]],
    progress: Progress,
) -> Pushed:
    """All or nothing, each ref leased on the value that was read.

    A shelf does not descend from the one it replaces, so git would send all its entries again. `parents`
    grafts the old one on for the length of this push, and git sends only what is new.
    """
    grafts = f"{scratch.folder}/info/grafts"
    with open(grafts, "wb") as file:
        file.write(lines_of(" ".join((commit, *theirs)) for commit, theirs in parents.items()))
    git = scratch.git.as_user().with_env(GIT_GRAFT_FILE=grafts)
    git = git.with_config("advice.graftFileDeprecated=false", "color.ui=false", "push.negotiate=false")
    if remote.is_named:
        git = git.with_config(f"remote.{remote.address}.mirror=false")
    options = (
        "--atomic",
        "--porcelain",
        "--no-follow-tags",
        "--recurse-submodules=no",
        "--no-force-if-includes",
    )
    leases = [f"--force-with-lease={move.ref}:{move.old or ''}" for move in moves]
    specs = [f"{move.new or ''}:{move.ref}" for move in moves]
    command = [
        "push",
        *options,
        "--progress" if progress else "--no-progress",
        *leases,
        "--",
        remote.address,
        *specs,
    ]
    result = _talk(git, command, progress)
    rows = (line.split("\t") for line in os.fsdecode(result.out).split("\n") if line.startswith("!\t"))
    return Pushed(result.code == 0, {row[1].rpartition(":")[2]: row[2] for row in rows}, cause_of(result))


def write_bundle(git: Git, path: str, refs: Collection[str], prerequisites: Collection[str]) -> None:
    """Git writes it under another name and renames it, so it appears whole."""
    git.run(
        "bundle",
        "create",
        "--quiet",
        path,
        "--stdin",
        feed=lines_of([*refs, *(f"^{c}" for c in prerequisites)]),
    )
