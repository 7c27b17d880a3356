"""Talking to remotes through the user's own git, with its credentials and hooks."""

import glob
import os
import re
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import IO, NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.discover import create_bare
from gitsnap.git.history import current_branch
from gitsnap.git.objects import Objects
from gitsnap.git.process import Git, Output, failure, finish, lines_of
from gitsnap.git.refs import Move

Progress = Callable[[str], None] | None

_QUIET_FETCH = (
    *("fetch.fsckObjects=false", "fetch.writeCommitGraph=false", "fetch.bundleURI=", "fetch.prune=false"),
    *("fetch.pruneTags=false", "fetch.unpackLimit=1"),
)
# Git compares each name with all the remote's refs. An id costs nothing, but some hosts want names.
_MOST_FETCHED_BY_NAME = 100
_FILE_SIGNATURES = (b"# v2 git bundle\n", b"# v3 git bundle\n", b"gitdir: ")


class Remote(NamedTuple):
    """Another repository. `address` is a remote's name, a URL or a path. Its refs are read at `source`."""

    address: str
    source: str
    is_named: bool

    @property
    def label(self) -> str:
        return _without_passwords(self.address)


def _without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def choose_remote(
    git: Git, folder: str, given: str | None, configured: str | None, *, pushing: bool
) -> Remote:
    """Return the remote to use. One that is named but missing is an error, never a reason to try another."""
    names, branch = git.text("remote").split("\n"), current_branch(git)
    keys = [f"branch.{branch}.pushRemote", "remote.pushDefault"] if pushing else []
    values = (git.text("config", "--get", key, ok=(0, 1)) for key in (*keys, f"branch.{branch}.remote"))
    wanted = given or configured or next((value for value in values if value not in ("", ".")), None)
    wanted = wanted or (names[0] if len(names) == 1 and names[0] else "origin")
    if wanted in names:
        return Remote(wanted, _push_source(git, wanted) if pushing else wanted, is_named=True)
    path = os.path.abspath(os.path.join(folder if given else git.cwd, wanted))
    is_bundle = os.path.isfile(path) and not pushing
    if is_bundle:
        _require_bundle(path)
    if is_bundle or any(os.path.exists(f"{path}/{inner}") for inner in (".git", "objects")):
        return Remote(path, path, is_named=False)
    if ":" in wanted and not wanted.startswith("-"):
        return Remote(wanted, wanted, is_named=False)
    message = f"there is no remote, repository or bundle named {wanted!r}"
    raise SnapError("remote-not-found", message, "see the remotes with: git remote -v")


def _require_bundle(path: str) -> None:
    """Refuse any other file by its first bytes. Git would read a whole line, however long."""
    with open(path, "rb") as file:
        if not file.read(16).startswith(_FILE_SIGNATURES):
            hint = "name a file that was written by: git snap push --bundle FILE"
            raise SnapError("remote-failed", f"cannot read {path}: it is not a git bundle", hint)


def _push_source(git: Git, name: str) -> str:
    """Return where to read what a push lacks, which need not be where fetches come from."""
    urls = git.text("remote", "get-url", "--push", "--all", "--", name).split("\n")
    if len(urls) > 1:
        raise SnapError(
            "several-urls",
            f"remote {name!r} pushes to {len(urls)} addresses, and each may lack something else",
            "push to one at a time: git snap push --remote URL",
        )
    return name if urls[0] == git.text("remote", "get-url", "--", name) else urls[0]


def talk(git: Git, args: Sequence[str], progress: Progress, feed: bytes = b"") -> Output:
    """Run a git command that reaches a remote, passing on its progress as it comes."""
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
    telling = [line for line in lines if not line.startswith(("hint:", "To "))]
    return _without_passwords("; ".join(telling[-6:]))


def remote_refs(git: Git, remote: Remote, *patterns: str) -> dict[str, str]:
    """Return a remote's refs, whose names may be invalid. An annotated tag's commit is under `<tag>^{}`."""
    result = talk(git.as_user(), ["ls-remote", "--", remote.source, *patterns], None)
    if result.code:
        message = f"cannot read {remote.label}: {cause_of(result)}"
        raise SnapError("remote-failed", message, "check the address and your access")
    rows = re.findall(r"^([0-9a-f]{40,64})\t(.*)$", os.fsdecode(result.out), re.MULTILINE)
    return {ref: oid for oid, ref in rows}


def download(scratch: Objects, remote: Remote, refs: Mapping[str, str], progress: Progress) -> Output:
    """Fetch objects into a throwaway layer. No ref, tag or FETCH_HEAD of the user's changes."""
    if not refs:
        return Output(0, b"", "")
    options = ("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-filter")
    verbosity = "--progress" if progress else "--quiet"
    command = ["fetch", *options, "--refmap=", verbosity, "--stdin", "--", remote.source]
    wanted = refs.keys() if len(refs) <= _MOST_FETCHED_BY_NAME else set(refs.values())
    return talk(scratch.git.with_config(*_QUIET_FETCH), command, progress, lines_of(wanted))


def adopt(scratch: Objects, real: Objects, tips: Collection[str]) -> None:
    """Copy what `tips` need out of the throwaway layer, unless git's strict checks refuse any of it."""
    if not tips:
        return
    scratch.flush()
    known = real.git.text(
        "for-each-ref", "--format=^%(objectname)", "refs/heads", "refs/remotes", "refs/snapshots"
    )
    span = lines_of([*tips, *known.split()])
    is_partial = bool(glob.glob("pack/*.promisor", root_dir=real.folder))
    if is_partial:
        # Reading the trees that they build on fetches those, and with them the promise of their blobs.
        edges = scratch.git.attempt("rev-list", "--boundary", "--stdin", feed=span).out.decode().split()
        trees = (f"{edge[1:]}^{{tree}}" for edge in edges if edge.startswith("-"))
        real.git.attempt("cat-file", "--batch-check", feed=lines_of(trees))
    with tempfile.TemporaryFile(buffering=0) as pack:
        packing = scratch.git.start("pack-objects", "--revs", "--local", "--stdout", "-q", stdout=pack)
        _require_sound(finish(packing, span))
        _try_out(real, pack, span, is_partial=is_partial)
        pack.seek(0)
        few = int.from_bytes(os.pread(pack.fileno(), 4, 8), "big") < 100  # as git's own fetch does
        command = ("unpack-objects", "-q") if few else ("index-pack", "--stdin")
        stored = finish(real.git.start(*command, stdin=pack))
        if stored.code:
            raise failure(command[0], stored.err)


def _try_out(real: Objects, pack: IO[bytes], span: bytes, *, is_partial: bool) -> None:
    """Check a pack in a layer that sees only it and what the repository itself has."""
    # `--strict` also wants every linked object at hand, and a partial clone has only the promise of some.
    checks = "--fsck-objects" if is_partial else "--strict"
    pack.seek(0)
    with real.scratch() as trial:
        _require_sound(finish(trial.git.start("index-pack", checks, "--stdin", stdin=pack)))
        connected = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
        _require_sound(trial.git.attempt(*connected, feed=span))


def _require_sound(result: Output) -> None:
    if result.code:
        error = failure("index-pack", result.err)
        if error.code == "disk-full":
            raise error
        raise SnapError("damaged", f"git refuses it: {cause_of(result)}", "run git fsck where it came from")


def write_bundle(scratch: Objects, path: str, moves: Sequence[Move], prerequisites: Collection[str]) -> None:
    """Write a bundle. Git bundles refs by name, so they are made in a throwaway repository."""
    scratch.flush()
    shallow = scratch.git.text("rev-parse", "--path-format=absolute", "--git-path", "shallow")
    with tempfile.TemporaryDirectory(prefix="gitsnap-") as folder:
        stage = f"{folder}/stage.git"
        create_bare(scratch.git, stage, scratch.format.name)
        git = scratch.git.elsewhere(stage).with_env(
            GIT_DIR=stage, GIT_OBJECT_DIRECTORY=scratch.folder, GIT_SHALLOW_FILE=shallow
        )
        git.run("update-ref", "--stdin", feed=lines_of(f"create {move.ref} {move.new}" for move in moves))
        wanted = [*(move.ref for move in moves), *(f"^{commit}" for commit in prerequisites)]
        result = git.attempt("bundle", "create", "--quiet", path, "--stdin", feed=lines_of(wanted))
    if result.code:
        raise SnapError("io-error", f"cannot write the bundle: {cause_of(result)}", "name another file")
