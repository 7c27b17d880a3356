"""The session behind a commit in a submodule or nested repository, which carries no note of ours."""

from collections.abc import Sequence

from gitsnap.git.history import LoggedCommit, head_reflog
from gitsnap.git.nesting import PathsInRepository
from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView
from gitsnap.sessions.states import stored_state
from gitsnap.store.names import now_ms
from gitsnap.store.session import StoredSession

_MOST_MOVES = 2000


def author_of(
    sessions: Sequence[StoredSession], inner: PathsInRepository, commit: LoggedCommit
) -> StoredSession | None:
    """Return the session that left the file uncommitted as the commit has it, else the one that committed."""
    repo, path = sessions[0].repo, inner.paths[0]
    objects = Objects(inner.git, f"{repo.inner.path}/objects", repo.location.object_format)
    try:
        links = objects.commit(commit.oid)
        entry = TreeView(objects, links.tree).file(path) if links else None
    finally:
        objects.close()
    for session in sessions:
        old, new = (stored_state(session, end) for end in (session.header.pre, session.header.final))
        then, later = (
            TreeView(repo.shared.objects, end.tree).file(inner.prefix + path) for end in (old, new)
        )
        if then != later == entry and inner.prefix + path in new.detail.uncommitted:
            return session
    moves = head_reflog(inner.git, _MOST_MOVES)
    made = [move.time for move in moves if move.commit.oid == commit.oid and move.action.startswith("commit")]
    for session in sessions:
        start, end = session.header.created // 1000, (session.header.ended or now_ms()) // 1000
        began_on = {found.head for found in stored_state(session, session.header.pre).inner}
        if commit.oid not in began_on and any(start <= time <= end for time in made):
            return session
    return None
