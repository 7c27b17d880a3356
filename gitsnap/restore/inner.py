"""What a restore must say of submodules and nested repositories, whose git folders it never touches."""

import contextlib
import os
import shlex
from collections.abc import Iterator

from gitsnap.capture.changes import SUBMODULE
from gitsnap.git.rules import link_above
from gitsnap.restore.restoration import Restoration
from gitsnap.sessions.states import State, inner_moves
from gitsnap.store.records import InnerRepository


def _repositories(state: State) -> dict[str, InnerRepository]:
    return {inner.path: inner for inner in state.inner if inner.git_dir}


def _changes_inside(restoration: Restoration, root: str) -> bool:
    return any(path.startswith(f"{root}/") for path in restoration.changes)


def not_covered(restoration: Restoration) -> dict[str, str]:
    """Return what the restore leaves as it is, with the git folders that have come or gone."""
    found, now = dict(restoration.not_covered), restoration.context.now
    if not restoration.drawn_on or restoration.kind == "resume":
        return found
    then = restoration.drawn_on[0]
    before, present = _repositories(then), _repositories(now)
    for root in (*before, *present):
        if found.get(f"{root}/") == SUBMODULE and _changes_inside(restoration, root):
            del found[f"{root}/"]  # only a gitlink in place of an empty folder
    for root in before.keys() - present.keys():
        if _changes_inside(restoration, root):
            found[f"{root}/.git"] = _gone(restoration.context.repo.root, before[root])
    for root in present.keys() - before.keys():
        if _changes_inside(restoration, root):
            found[f"{root}/.git"] = "a repository that was not there then; its git folder stays"
    return found


def _gone(top: str, inner: InnerRepository) -> str:
    if inner.git_dir and os.path.exists(f"{inner.git_dir}/HEAD"):
        link = shlex.quote(f"gitdir: {os.path.relpath(inner.git_dir, f'{top}/{inner.path}')}")
        return f"gone, but its history is left; link it with: echo {link} >{shlex.quote(inner.path)}/.git"
    at = f" (HEAD was {inner.head[:7]})" if inner.head else ""
    return f"gone: its commits, branches, stashes and ignored files cannot be brought back{at}"


def inner_warnings(restoration: Restoration) -> Iterator[str]:
    for then in restoration.drawn_on[:1]:
        for move in inner_moves(then, restoration.context.now):
            yield f"{move}; it stays there"


def keep_submodule_folders(restoration: Restoration) -> None:
    """Put back the empty folder of a submodule that is not checked out, or git would call it deleted."""
    context = restoration.context
    for then in restoration.drawn_on[:1]:
        for root in (inner.path for inner in then.inner if _changes_inside(restoration, inner.path)):
            if context.is_submodule(root, then) and not link_above(context.repo.root, root):
                with contextlib.suppress(OSError):
                    os.makedirs(f"{context.repo.root}/{root}")
