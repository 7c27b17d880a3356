"""Telling the lines that a session wrote from those that it took from a commit: a squash leaves no trace."""

import os
from collections.abc import Iterator

from gitsnap.git.history import LoggedCommit, head_reflog, log
from gitsnap.history.line_matching import Lines, Question
from gitsnap.store.notes import Notes
from gitsnap.store.records import SnapshotPart
from gitsnap.store.session import StoredSession

_MOST_COMMITS = 1000
_SQUASH_SUBJECT = "Squashed commit of the following"


def taken_from_commits(
    session: StoredSession, question: Question, lines: Lines, own: set[str], commit: str | None
) -> Iterator[tuple[str, int]]:
    """Yield those of `lines` whose first commit is someone else's. The session made `own`."""
    repo, objects, header = session.repo, question.objects, session.header
    moves = head_reflog(repo.git, _MOST_COMMITS) if repo.in_repository else []
    if session.here:  # amended and abandoned commits are in no record
        own = own | {move.commit.oid for move in moves if move.action.startswith(("commit", "rebase"))}
    start = session.snapshot(header.pre).part(SnapshotPart).head
    end = question.time if session.name in question.ends else session.snapshot(header.final).stamp.time
    notes, folder = Notes(objects), os.path.commonpath([path for path, _ in lines])
    tips = {*(move.commit.oid for move in moves), *filter(None, [commit, start and f"^{start}"])}
    revisions = ("--no-merges", "--ignore-missing", "--branches", "--remotes", *tips)
    commits = log(repo.git, *revisions, most=_MOST_COMMITS, path=folder) if repo.in_repository else []

    def is_foreign(other: LoggedCommit) -> bool:
        if other.author_time < header.created // 1000 or other.subject.startswith(_SQUASH_SUBJECT):
            return True
        is_own = other.oid in own or other.oid == commit or header.uid in notes.on(other.oid)
        return not is_own and (other.time + 1) * 1000 <= end

    earlier = [other for other in commits if other.author_time * 1000 <= end]
    foreign = set(filter(is_foreign, earlier))
    for other in sorted(earlier, key=lambda c: (c.author_time, c.time, c in foreign)) if foreign else ():
        links = objects.commit(other.oid)
        assert links is not None
        parent = objects.commit(links.parents[0]) if links.parents else None
        found, telling = question.written(parent.tree if parent else objects.empty_tree, links.tree)
        if other not in foreign:
            lines -= found
        elif telling:
            yield from found & lines
