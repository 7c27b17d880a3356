"""Pushing refs through the user's own git: any number, to any host, and only the objects that it lacks."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gitsnap.git.process import Git, lines_of
from gitsnap.git.refs import Move
from gitsnap.git.transport import Progress, Remote, cause_of, talk
from gitsnap.system.temporary import temporary_folder

# So many fit the command line of any system. Git compares each with every ref on both sides.
MOST_SPELLED_OUT = 300
_STAGED = "refs/worktree/outgoing/"


class Pushed(NamedTuple):
    """The outcome of a push. `refused` maps a ref to the remote's reason."""

    ok: bool
    refused: dict[str, str]
    cause: str


def push(
    git: Git,
    remote: Remote,
    steps: Sequence[Sequence[Move]],
    parents: Mapping[str, Sequence[str]],
    progress: Progress,
) -> Pushed:
    """Push all refs or none, each only if it has the value that was read.

    Where the host cannot do that, or they are too many, push one of `steps` after the other, up to the
    first that fails. It runs in the repository itself, because what a pre-push hook wrote to a throwaway
    layer would be lost.
    """
    moves = [move for step in steps for move in step]
    git = git.as_user().with_config("color.ui=false", "push.negotiate=false")
    if remote.is_named:
        # Git repeats a push on the local refs that a fetch refspec maps it to, which may be our own.
        folders = {"/".join(move.ref.split("/")[:2]) for move in moves}
        untracked = (f"remote.{remote.address}.fetch=^{folder}/*" for folder in folders)
        git = git.with_config(f"remote.{remote.address}.mirror=false", *untracked)
    with _sending_only_news(git, parents) as git:
        if len(moves) <= MOST_SPELLED_OUT:
            result = _run(git, remote, _spelled_out(moves), progress, "--atomic")
            if result.ok or "support --atomic" not in result.cause:
                return result
        results = (result for step in steps for result in _push_step(git, remote, step, progress))
        return next((result for result in results if not result.ok), Pushed(ok=True, refused={}, cause=""))


def _push_step(git: Git, remote: Remote, moves: Sequence[Move], progress: Progress) -> Iterator[Pushed]:
    new = [move for move in moves if move.old is None]
    if len(new) > MOST_SPELLED_OUT:
        with _staged(git, new) as staged:
            # Unforced, it replaces no ref that has appeared there meanwhile.
            yield _run(staged, remote, ([], [f"{_STAGED}*:refs/*"]), progress)
        moves = [move for move in moves if move.old is not None]
    for start in range(0, len(moves), MOST_SPELLED_OUT):
        yield _run(git, remote, _spelled_out(moves[start : start + MOST_SPELLED_OUT]), progress)


def _spelled_out(moves: Sequence[Move]) -> tuple[list[str], list[str]]:
    """Return the leases and the refspecs."""
    leases = [f"--force-with-lease={move.ref}:{move.old or ''}" for move in moves]
    return leases, [f"{move.new or ''}:{move.ref}" for move in moves]


@contextlib.contextmanager
def _staged(git: Git, moves: Sequence[Move]) -> Iterator[Git]:
    """Yield a git that also has these refs, under _STAGED, so that one pattern names them all.

    They belong to a throwaway work tree's git folder, which no other command sees. It lies within the real
    one, so that `includeIf "gitdir:"` still finds the user's credentials.
    """
    real = git.env["GIT_DIR"]
    common = git.text("rev-parse", "--path-format=absolute", "--git-common-dir")
    with tempfile.TemporaryDirectory(prefix="gitsnap-outgoing-", dir=real) as folder:
        with open(f"{folder}/commondir", "wb") as file:
            file.write(lines_of([common]))
        for name in {"HEAD", "config.worktree"}.intersection(os.listdir(real)):
            shutil.copyfile(f"{real}/{name}", f"{folder}/{name}")
        os.mkdir(f"{folder}/reftable")
        staged = git.with_env(GIT_DIR=folder, GIT_INDEX_FILE=f"{real}/index")
        creations = (f"create {_STAGED}{move.ref.removeprefix('refs/')} {move.new}" for move in moves)
        quiet = staged.with_config(f"core.hooksPath={os.devnull}", "core.fsync=none")
        quiet.run("update-ref", "--stdin", feed=lines_of(creations))
        yield staged


@contextlib.contextmanager
def _sending_only_news(git: Git, parents: Mapping[str, Sequence[str]]) -> Iterator[Git]:
    """Yield a git that leaves out what the replaced commits hold, though the new ones do not descend.

    In a shallow repository git looks into all the remote's tips, and an empty list of shallow commits makes
    it one. Grafting `parents` on also gives it the best bases for deltas, in a git that still has grafts.
    """
    if not parents:
        yield git
        return
    with temporary_folder() as folder:
        with open(f"{folder}/grafts", "wb") as grafts, open(f"{folder}/shallow", "wb"):
            grafts.write(lines_of(" ".join((commit, *theirs)) for commit, theirs in parents.items()))
        if git.text("rev-parse", "--is-shallow-repository") == "false":
            git = git.with_env(GIT_SHALLOW_FILE=f"{folder}/shallow")
        yield git.with_env(GIT_GRAFT_FILE=f"{folder}/grafts").with_config("advice.graftFileDeprecated=false")


def _run(
    git: Git, remote: Remote, refs: tuple[list[str], list[str]], progress: Progress, *options: str
) -> Pushed:
    leases, specs = refs
    options += ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--no-force-if-includes")
    options += ("--progress" if progress else "--no-progress", *leases)
    result = talk(git, ["push", *options, "--", remote.address, *specs], progress)
    out = os.fsdecode(result.out)
    refused = dict(re.findall(r"^!\t[^:\t]*:(\S+)\t(.*)$", out, re.MULTILINE))
    from_hook = out.partition("To ")[0]
    return Pushed(result.code == 0, refused, cause_of(result._replace(err=from_hook + result.err)))


def users_identity(git: Git) -> bytes:
    """Return the `Name <address>` under which the user commits."""
    return git.run("var", "GIT_COMMITTER_IDENT").rpartition(b">")[0] + b">"
