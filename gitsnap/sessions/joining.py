"""Taking a repository into a workspace's session when the agent first reaches for it."""

from gitsnap.capture.scanner import Scanner
from gitsnap.git.nesting import encoded_roots, inner_roots, root_of
from gitsnap.git.objects import TREE
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.repo import state_files
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.sessions.steps import look, watching
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import Detail, InnerPart, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.write import Write


def join_repositories(session: StoredSession, scanner: Scanner, paths: set[str]) -> None:
    """Record those repositories that are new. The agent has not touched them, so they were so all along."""
    repo = session.repo
    with repo.tree_lock:
        if paths <= inner_roots(repo.git).keys():
            return
        with watching(repo) as activity:
            look(session, activity, scanner.sight())  # it also meets what was cloned since the last one
        known = inner_roots(repo.git)
        if new := paths - known.keys():
            roots = dict(known) | {path: f"{repo.root}/{path}/.git" for path in new}
            repo.state(state_files.INNER_ROOTS).write(encoded_roots(roots), durable=True)
            repo.state(state_files.LAST_LOOK).remove()  # or their uncommitted files would read as new
            with recording(session, scanner) as (write, state):
                if state.inner:
                    _add_to_snapshots(write, state.inner, new)
                    # Or, were they deleted next, the files would seem to be as the last snapshot saw them.
                    add_snapshot(write, state, "checkpoint")


def _add_to_snapshots(write: Write, now: InnerPart, roots: set[str]) -> None:
    objects = write.repo.inner.objects
    view = TreeView(objects, now.tree)
    trees = {root: entry for root in roots if (entry := view.entry(root)) and entry.mode == TREE}
    repositories = tuple(inner for inner in now.repositories if root_of(f"{inner.path}/.", roots))
    for record in write.session.records("log", *SNAPSHOT_KINDS):
        annex = write.session.annex(record.id)
        old = write.session.inner_part(record) or InnerPart(record.part(SnapshotPart).tree, (), Detail(), "")
        then, detail = old.detail, now.detail
        detail = then._replace(
            unstaged=(*then.unstaged, *(path for path in detail.unstaged if root_of(path, roots))),
            untracked=(*then.untracked, *(path for path in detail.untracked if root_of(path, roots))),
            skipped=(*then.skipped, *(skip for skip in detail.skipped if root_of(skip.path, roots))),
            exact=(*then.exact, *(row for row in detail.exact if root_of(row.path, roots))),
        )
        tree = patch_tree(objects, old.tree, trees)
        joined = old._replace(tree=tree, repositories=(*old.repositories, *repositories), detail=detail)
        write.annex(record.stamp, annex._replace(inner=joined))
    objects.flush()
