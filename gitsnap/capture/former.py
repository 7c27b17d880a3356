"""Folders that were repositories of their own. Their files stay private until the outer one tracks them."""

from gitsnap.git.nesting import encoded_roots, inner_roots
from gitsnap.git.objects import GITLINK
from gitsnap.git.rules import ancestors
from gitsnap.git.status import WorkTreeStatus
from gitsnap.git.trees import TreeView
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo


def set_apart(
    repo: Repo, status: WorkTreeStatus, tracked: TreeView, *, remember: bool
) -> tuple[WorkTreeStatus, set[str]]:
    """Return the status with each such folder in place of its files, and those folders with their slash."""
    known = inner_roots(repo.outermost.git)
    roots = {path.removeprefix(repo.prefix) for path in known if path.startswith(repo.prefix)}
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
