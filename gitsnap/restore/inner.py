"""What a restore must say of submodules and nested repositories, whose git folders it never touches."""

import contextlib
import os
import shlex
from collections.abc import Iterator

from gitsnap.capture.changes import SUBMODULE
from gitsnap.capture.uncovered import inner_paths
from gitsnap.git.history import existing
from gitsnap.git.nesting import by_repository, inner_git, is_without_git_folder
from gitsnap.git.rules import filters_in_tree, link_above
from gitsnap.repo.repo import Repo
from gitsnap.restore.restoration import Restoration, first_and_count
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
    known = {*before, *inner_paths(then.detail.skipped)}
    new = [inner for root, inner in present.items() if root not in known]
    for inner in new:
        if _changes_inside(restoration, inner.path):
            found[f"{inner.path}/.git"] = "a repository that was not there then; its git folder stays"
    repo = restoration.context.repo
    for root, inner in before.items():
        if not _changes_inside(restoration, root):
            continue
        if root not in present:
            found[f"{root}/.git"] = _gone(repo.root, inner, new)
        elif _has_lost_head(repo, inner, present[root]):
            found[f"{root}/.git"] = f"replaced: {_lost(inner)}"
    return found


def _has_lost_head(repo: Repo, then: InnerRepository, now: InnerRepository) -> bool:
    if then.head in (None, now.head):
        return False
    return not existing(inner_git(repo.git, repo.root, now.git_dir or ""), [str(then.head)])


def _lost(inner: InnerRepository) -> str:
    at = f" (HEAD was {inner.head[:7]})" if inner.head else ""
    return f"its commits, branches, stashes and ignored files cannot be brought back{at}"


def _gone(top: str, inner: InnerRepository, new: list[InnerRepository]) -> str:
    """Return what became of a repository's git folder, and how to get it back if that can be done."""
    git_dir, link = inner.git_dir or "", f"{shlex.quote(inner.path)}/.git"
    if git_dir == f"{top}/{inner.path}/.git":
        for other in new:
            if inner.head and other.head == inner.head and other.git_dir == f"{top}/{other.path}/.git":
                moved = f"{shlex.quote(other.path)}/.git"
                return f"gone, but {moved} has the same HEAD; if it is this one: mv {moved} {link}"
    elif os.path.exists(f"{git_dir}/HEAD"):
        content = shlex.quote(f"gitdir: {os.path.relpath(git_dir, f'{top}/{inner.path}')}")
        command = f"echo {content} >{link}"
        if any(other.git_dir == git_dir for other in new):  # `git mv` has pointed it elsewhere
            config = shlex.quote(os.path.relpath(f"{git_dir}/config", top))
            command += f" && git config -f {config} --unset core.worktree"
        return f"gone, but its history is left; link it with: {command}"
    return f"gone: {_lost(inner)}"


def inner_warnings(restoration: Restoration) -> Iterator[str]:
    for then in restoration.drawn_on[:1]:
        for move in inner_moves(then, restoration.context.now):
            yield f"{move}; that stays as it is"
        if paths := sorted(_without_their_filter(restoration, then)):
            yield (
                f"{first_and_count(paths)} can be written only as git stored it, such as encrypted or as an"
                " LFS pointer, if its filter needs the git folder that is gone"
            )


def _without_their_filter(restoration: Restoration, then: State) -> Iterator[str]:
    context = restoration.context
    inexact = [path for path, (_, new) in restoration.changes.items() if new and not new.exact]
    for git, prefix, inside in by_repository(context.repo.git, inexact):
        if prefix and is_without_git_folder(git):
            tree = context.view_of(then.tree).below(prefix)
            yield from (prefix + path for path in filters_in_tree(git, context.objects, tree, inside))


def keep_submodule_folders(restoration: Restoration) -> None:
    """Put back the empty folder of a submodule that is not checked out, or git would call it deleted."""
    context = restoration.context
    for then in restoration.drawn_on[:1]:
        for root in (inner.path for inner in then.inner if _changes_inside(restoration, inner.path)):
            if context.is_submodule(root, then) and not link_above(context.repo.root, root):
                with contextlib.suppress(OSError):
                    os.makedirs(f"{context.repo.root}/{root}")
