"""Telling the lines that a session wrote from those that it took from a commit, a patch or a stash."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from gitsnap.errors import SnapError
from gitsnap.git.churn import changed_lines
from gitsnap.git.history import LoggedCommit, head_reflog, log
from gitsnap.history.line_matching import Lines, Question
from gitsnap.store.catalog import load_readable
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.notes import Notes
from gitsnap.store.records import Header, SnapshotPart
from gitsnap.store.session import StoredSession

_MOST_COMMITS = 1000
_SQUASH_SUBJECT = "Squashed commit of the following"
_MOST_SESSIONS = 20
_GIT_APPLYING = (
    r"apply|am|cherry-pick|(?:merge|pull)\b[^|;&\n]* --squash|stash +(?:pop|apply)"
    r"|snap +(?:rewind|resume)|show +\S*:\S+ *>"
    r"|checkout +(?:-\w+ +)*[^-\s]\S* +[^\s|;&<>]|restore\b[^|;&\n]* (?:--source|-s)"
)
_APPLYING = rf"(?:\bgit +(?:-[cC] +\S+ +|--\S+ +)*(?:{_GIT_APPLYING})|(?:^|[|;&(\n]) *patch\s)(?![^|;&\n]*<<)"


def applies_changes(command: str) -> bool:
    """Return whether a command puts in changes that existed before. A patch that it spells out is its own."""
    return bool(re.search(_APPLYING, command))


def _is_copy(commit: LoggedCommit, header: Header) -> bool:
    return commit.author_time < header.created // 1000 or commit.subject.startswith(_SQUASH_SUBJECT)


def is_first_hand(session: StoredSession, commit: str) -> bool:
    """Return whether one of a session's commits bears no mark of a cherry-pick, a rebase or a squash."""
    return not any(_is_copy(found, session.header) for found in log(session.repo.git, commit, most=1))


def earlier_holders(
    session: StoredSession, question: Question, lines: Lines, others: Mapping[str, Header]
) -> Iterator[str]:
    """Yield those of the newest `others` that had the lines before `session` began, and put them away."""
    began, paths = session.header.created, sorted({f":(top,literal){path}" for path, _ in lines})
    family = (session.header.parent, session.header.resumed)
    earlier = [name for name, other in others.items() if other.created < began and other.uid not in family]
    holders: dict[tuple[str, str], str] = {}
    for other in filter(None, (load_readable(session.repo, name) for name in earlier[:_MOST_SESSIONS])):
        with contextlib.suppress(SnapError):  # a damaged session stops no other
            snapshots = [r for r in other.whole_log[0] if r.kind in SNAPSHOT_KINDS and r.stamp.time < began]
            trees = (snapshot.part(SnapshotPart).tree for snapshot in snapshots)
            holders |= dict.fromkeys(pairwise(trees), other.name)
    for pair in dict.fromkeys(
        pair for pair, *_ in changed_lines(question.objects.git, holders, ["--", *paths])
    ):
        found, telling = question.written(*pair)
        if telling and found & lines:
            yield holders[pair]


def taken_from_commits(
    session: StoredSession, question: Question, lines: Lines, own: set[str], commit: str | None
) -> Iterator[tuple[str, int]]:
    """Yield those of `lines` whose first commit is someone else's. The session made `own`."""
    repo, objects, header = session.repo, question.objects, session.header
    moves = head_reflog(repo.git, _MOST_COMMITS) if repo.in_repository else []
    # Amended and abandoned commits are in no record.
    made_here = {m.commit.oid for m in moves if session.here and m.action.startswith(("commit", "rebase"))}
    rewritten = {m.commit.oid for m in moves if m.action.startswith(("commit (amend)", "rebase"))} & made_here
    # An amend keeps the author date of the commit that it replaces, which answers for its own lines.
    amends = {m.commit.oid for m in moves if m.action.startswith("commit (amend)")} & made_here & own
    start = session.snapshot(header.pre).part(SnapshotPart).head
    end = question.time if session.name in question.ends else session.snapshot(header.final).stamp.time
    is_over = session.name not in question.ends
    notes, folder = Notes(objects), os.path.commonpath([path for path, _ in lines])
    tips = {*(move.commit.oid for move in moves), *filter(None, [commit, start and f"^{start}"])}
    revisions = ("--no-merges", "--ignore-missing", "--branches", "--remotes", *tips)
    commits = log(repo.git, *revisions, most=_MOST_COMMITS, path=folder) if repo.in_repository else []

    def is_foreign(other: LoggedCommit) -> bool:
        if _is_copy(other, header):
            return other.oid not in amends or other.subject.startswith(_SQUASH_SUBJECT)
        is_own = (
            other.oid in own
            or other.oid in made_here
            or other.oid == commit
            or header.uid in notes.on(other.oid)
        )
        return not is_own and (other.time + 1) * 1000 <= end

    def is_later_rewrite(other: LoggedCommit) -> bool:
        # An amend or a fixup keeps the old author date. What was there before it is in the reflog.
        return other.oid in rewritten - own and (other.time + 1) * 1000 > end and is_over

    earlier = [other for other in commits if other.author_time * 1000 <= end and not is_later_rewrite(other)]
    foreign = set(filter(is_foreign, earlier))
    earlier.sort(key=lambda c: (c.time if c.oid in amends else c.author_time, c.time, c in foreign))
    for other in earlier if foreign else ():
        links = objects.commit(other.oid)
        assert links is not None
        found, telling = question.written(objects.tree_before(links), links.tree)
        if other not in foreign:
            lines -= found
        elif telling:
            yield from found & lines
