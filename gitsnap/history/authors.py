"""Which sessions and turns wrote a change, judged by its content."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gitsnap.compare.timeline import Chapter, iteration_chapter, read_timeline
from gitsnap.errors import SnapError
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.trees import TreeView
from gitsnap.history.line_matching import AskedChange
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import Catalog, last_moment, load_readable
from gitsnap.store.codec import MAX_RECORD_BYTES, decode
from gitsnap.store.names import REF_PREFIX
from gitsnap.store.records import History, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import unpack_found
from gitsnap.store.steps import AGENT, step_log

_MOST_AUTHORS = 20


class Question(NamedTuple):
    """The `edits` to find the authors of, among the sessions begun by `time`.

    `ends` are the trees that some sessions are known to have come to: a commit of their own, or the present.
    Sessions that are `linked` to the commit, by a record or a note, need no further proof than a match.
    """

    objects: Objects
    edits: Sequence[AskedChange]
    time: int
    ends: Mapping[str, str]
    linked: Sequence[str] = ()


class Author(NamedTuple):
    """A session that wrote `lines`, as (path, number). If `watched`, hooks saw its agent write the file."""

    session: StoredSession
    lines: frozenset[tuple[str, int]] = frozenset()
    sure: bool = True
    chapter: Chapter | None = None
    watched: bool = False


class _Course(NamedTuple):
    first: SnapshotPart
    last: SnapshotPart
    history: History


def _courses(objects: Objects, catalog: Catalog, names: list[str]) -> Iterator[tuple[str, _Course]]:
    """Yield each session's first and last snapshot, without the process that loading it would take."""
    ids = [(name, one) for name in names for one in (catalog.headers[name].pre, catalog.headers[name].final)]
    wanted = [f"{REF_PREFIX}{name}/log:{record_id}.msgpack" for name, record_id in ids]
    found = objects.reader.read(wanted, MAX_RECORD_BYTES)
    for name, records in zip(names, zip(found, found, strict=True), strict=True):
        with contextlib.suppress(SnapError):
            first, last = (unpack_found(record, "a snapshot") for record in records)
            yield (
                name,
                _Course(decode(SnapshotPart, first), decode(SnapshotPart, last), decode(History, last)),
            )


def _side_branches(objects: Objects, course: _Course) -> Iterator[_Course]:
    """Yield the course as if it had ended on each tip of its own commits that it switched away from."""
    commits = [links for own in course.history.commits if (links := objects.commit(own.oid))]
    passed = {course.last.head, *(parent for links in commits for parent in links.parents)}
    for tip in (links for links in commits if links.oid not in passed):
        yield course._replace(last=course.last._replace(head=tip.oid, tree=tip.tree))


def _in_commit(objects: Objects, commit: str | None, path: str) -> Entry | None:
    links = objects.commit(commit) if commit else None
    return TreeView(objects, links.tree).file(path) if links else None


def _brought_in(objects: Objects, course: _Course, path: str) -> list[Entry | None]:
    """Return the file as others' commits brought it, by a pull or a switch, if they did."""
    if course.first.head == course.last.head:
        return []
    own, commit = {commit.oid for commit in course.history.commits}, course.last.head
    merged: list[str] = []
    while commit in own and (links := objects.commit(commit or "")):
        commit = links.parents[0] if links.parents else None
        merged += [parent for parent in links.parents[1:] if parent not in own]
    return [_in_commit(objects, base, path) for base in (commit, *merged) if base != course.first.head]


def _matches(
    question: Question, trees: tuple[str, str], course: _Course | None = None
) -> tuple[frozenset[tuple[str, int]], bool]:
    """Return the asked lines that were written between two trees, and whether that is beyond chance."""
    objects = question.objects
    before, after = (TreeView(objects, tree) for tree in trees)
    lines: set[tuple[str, int]] = set()
    telling = False
    for edit in question.edits:
        start, end = before.file(edit.path), after.file(edit.path)
        others = _brought_in(objects, course, edit.path) if course and start != end else []
        if match := edit.match(objects, start, end, *others):
            lines.update((edit.path, line) for line in match.lines)
            telling |= match.telling
    return frozenset(lines), telling


def _agent_wrote(chapter: Chapter, paths: set[str]) -> bool | None:
    """Return whether the agent's own calls changed one of the files, or None if nobody watched."""
    session, turn = chapter.selected.session, chapter.selected.turn
    logs = [step_log(session, one.id) for one in ([turn] if turn else session.records("log", "turn"))]
    if not logs or not all(log.by_owner for log in logs):
        return None
    steps = [step for log in logs for step in log.steps if step.owner == AGENT]
    return any(file.path in paths for step in steps for file in step.files)


def with_chapter(author: Author, question: Question, commit: str | None) -> Author:
    """Add the turn or iteration that wrote the lines, unless several did."""
    session, paths = author.session, {path for path, _ in author.lines}
    if session.header.parent:
        chapter = iteration_chapter(session)
        return author._replace(chapter=chapter, watched=bool(chapter and _agent_wrote(chapter, paths)))
    if not session.header.turns:
        return author
    with read_timeline(session) as (objects, chapters):
        turns = [chapter for chapter in chapters if chapter.kind == "turn"]
        standing = [turn for turn in turns if not turn.undone and turn.time <= question.time]
        written = {
            turn: _matches(question._replace(objects=objects), turn.trees)[0] & author.lines
            for turn in standing
        }
    wrote = [turn for turn in standing if written[turn] and _agent_wrote(turn, paths) is not False]
    if author.lines and not wrote and len(turns) == session.header.turns:
        # Hooks saw every call, and none wrote this: it was someone else, while the session was open.
        return author._replace(sure=author.sure and any(_agent_wrote(turn, paths) is None for turn in turns))
    if len(author.lines) == 1:  # written, removed and written again
        wrote = wrote[-1:]
    if len(wrote) > 1 or not author.lines:
        wrote = [turn for turn in wrote or turns if any(own.oid == commit for own in turn.commits)]
    return author._replace(chapter=wrote[0], watched=bool(_agent_wrote(wrote[0], paths))) if wrote else author


def _only_stood_by(author: Author, other: Author) -> bool:
    """Return whether a session has the lines only because another wrote them."""
    own, theirs = author.session.header, other.session.header
    overlap = (
        own.worktree == theirs.worktree
        and own.created < last_moment(theirs)
        and theirs.created < last_moment(own)
    )
    return (
        theirs.parent == own.uid
        or own.resumed == theirs.uid
        or (overlap and other.watched and not author.watched)
    )


def find_authors(repo: Repo, catalog: Catalog, question: Question, commit: str | None) -> list[Author]:
    """Return the sessions that wrote any of the asked lines, newest first."""
    headers = catalog.headers
    names = [
        name
        for name, h in headers.items()
        if h.pre and (h.created <= question.time or name in question.linked)
    ]
    found = []
    for name, course in list(_courses(question.objects, catalog, names)):
        with contextlib.suppress(SnapError):  # a damaged session stops no other
            end = question.ends.get(name)
            made_it = commit is not None and end is not None
            trees = course.first.tree, end or course.last.tree
            lines, telling = _matches(question, trees, None if made_it else course)
            for side in () if made_it else _side_branches(question.objects, course):
                more, more_telling = _matches(question, (course.first.tree, side.last.tree), side)
                lines, telling = lines | more, telling or more_telling
            if lines:
                found.append((name, lines, telling or name in question.linked))
    authors = [
        with_chapter(Author(session, lines, sure), question, commit)
        for name, lines, sure in sorted(found, key=lambda one: not one[2])[:_MOST_AUTHORS]
        if (session := load_readable(repo, name))
    ]
    remaining = []
    for author in authors:
        others = [other.lines for other in authors if other is not author and _only_stood_by(author, other)]
        if lines := author.lines.difference(*others):
            remaining.append(author._replace(lines=lines))
    return remaining
