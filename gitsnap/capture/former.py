"""The inner folders that `git status` does not point out: former repositories, and a workspace's members."""

import os

from gitsnap.capture.finishing import FinishedScan
from gitsnap.git.nesting import encoded_roots, inner_roots, root_of
from gitsnap.git.objects import GITLINK
from gitsnap.git.rules import ancestors
from gitsnap.git.status import WorkTreeStatus
from gitsnap.git.trees import TreeView
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo


def workspace_members(repo: Repo) -> set[str]:
    """Return the repositories that a workspace records, with their slash: those near, and those met."""
    if not repo.is_workspace:
        return set()
    from gitsnap.repo.workspace import repositories_near  # loads what only a workspace needs

    paths = {*repositories_near(repo.root, repo.environment), *inner_roots(repo.git)}
    return {f"{path}/" for path in paths if not root_of(path, paths) and os.path.isdir(f"{repo.root}/{path}")}


def set_apart(
    repo: Repo, scan: FinishedScan, tracked: TreeView, *, remember: bool
) -> tuple[WorkTreeStatus, set[str]]:
    """Return the status with each former repository in place of its files, and those with their slash.

    Their files stay private until the repository around them tracks one.
    """
    known, status = inner_roots(repo.outermost.git), scan.status
    roots = {path.removeprefix(repo.prefix) for path in known if path.startswith(repo.prefix)}
    roots.difference_update(scan.facts.submodules)
    if not roots:
        return status, set()
    staged = {up for path, change in status.tracked.items() if change.in_index for up in ancestors(path)}
    adopted = {
        root
        for root in roots
        if (root in staged or ((entry := tracked.entry(root)) and entry.mode != GITLINK))
    }
    if adopted and remember:
        rest = {
            path: git_dir for path, git_dir in known.items() if path not in {repo.prefix + a for a in adopted}
        }
        repo.outermost.state(state_files.INNER_ROOTS).write(encoded_roots(rest), durable=True)
    roots -= adopted
    untracked: dict[str, None] = {}
    folders = set()
    for path in status.untracked:
        if around := roots.intersection(ancestors(path)):
            folders.add(path := f"{min(around)}/")
        untracked[path] = None
    return status._replace(untracked=list(untracked)), folders
