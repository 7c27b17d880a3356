"""Which sessions and turns wrote a change, judged by its content."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from gitsnap.compare.steps import step_trees
from gitsnap.compare.timeline import Chapter, iteration_chapter, read_timeline
from gitsnap.errors import SnapError
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.trees import TreeView
from gitsnap.history.line_matching import Lines, Question
from gitsnap.history.second_hand import applies_changes, earlier_holders, is_first_hand, taken_from_commits
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import Catalog, last_moment, load_readable
from gitsnap.store.codec import MAX_RECORD_BYTES, decode
from gitsnap.store.earlier_commits import EARLIER_COMMITS, joined_history
from gitsnap.store.names import REF_PREFIX
from gitsnap.store.records import Header, History, OperationPart, SnapshotPart, StepPart
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import unpack_found
from gitsnap.store.steps import AGENT, INCOMING, step_log

_MOST_AUTHORS = 20
# For this long, a commit that is gone may be what a later session squashed.
_DOUBT_MS = 30 * 86_400_000


class Author(NamedTuple):
    """A session that wrote `lines`. If `watched`, hooks saw its agent write them."""

    session: StoredSession
    lines: Lines = frozenset()
    sure: bool = True
    chapter: Chapter | None = None
    watched: bool = False


class _Course(NamedTuple):
    first: SnapshotPart
    last: SnapshotPart
    history: History


def read_courses(objects: Objects, catalog: Catalog, names: list[str]) -> Iterator[tuple[str, _Course]]:
    """Yield each session's first and last snapshot, without the process that loading it would take."""
    headers = [(name, catalog.headers[name]) for name in names]
    wanted = [
        f"{REF_PREFIX}{name}/log:{entry}"
        for name, header in headers
        for entry in (f"{header.pre}.msgpack", f"{header.final}.msgpack", f"{header.final}.{EARLIER_COMMITS}")
    ]
    found = objects.reader.read(wanted, MAX_RECORD_BYTES)
    for name, pre, final, earlier in zip(names, found, found, found, strict=True):
        with contextlib.suppress(SnapError):
            first, last = (unpack_found(record, "a snapshot") for record in (pre, final))
            history = joined_history(last, earlier.data if earlier else b"")
            yield name, _Course(decode(SnapshotPart, first), decode(SnapshotPart, last), history)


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


def _lost_a_commit(objects: Objects, course: _Course, taker: Header) -> bool:
    """Return whether a commit of the course, which `taker` may have squashed, is gone."""
    start, end = taker.created - _DOUBT_MS, last_moment(taker)
    recent = [own.oid for own in course.history.commits if start < own.time <= end]
    return None in list(objects.reader.read(recent))


def _writes(step: StepPart) -> bool:
    return step.owner == AGENT and not applies_changes(step.label)


def _by_agent(
    within: Selected, question: Question, lines: Lines, writes: Callable[[StepPart], bool] = _writes
) -> Lines | None:
    """Return those of `lines` that the agent's own calls wrote, or None if nobody watched."""
    session, own = within.session, within.turn
    logs = {turn: step_log(session, turn.id) for turn in ([own] if own else session.records("log", "turn"))}
    if not logs or not all(log.by_owner for log in logs.values()):
        return None
    steps = [step for log in logs.values() for step in log.steps]
    asked = {name: edit.path for edit in question.edits for name in edit.names}
    agents = {asked.get(file.path) for step in steps if writes(step) for file in step.files}
    others = {asked.get(file.path) for step in steps if not writes(step) for file in step.files}
    mixed = {path for path, _ in lines} & agents & others
    found = {line for line in lines if line[0] in agents - mixed}
    with question.objects.scratch() if mixed else contextlib.nullcontext() as layer:
        for turn, log in logs.items() if layer else ():
            assert layer
            touching = [
                step for step in log.steps if any(asked.get(file.path) in mixed for file in step.files)
            ]
            pairs = step_trees(layer, Selected(session, turn), touching)
            layer.flush()
            for step, pair in zip(touching, pairs, strict=True):
                written = question._replace(objects=layer).written(*pair)[0] & lines
                if writes(step):
                    found |= written
                elif step.owner != AGENT:  # what the agent applies may be what it wrote and stashed
                    found -= written
    return frozenset(found)


def _typed(author: Author, question: Question) -> Lines:
    """Return the lines that the agent's edit tools wrote, which so came from no other commit or session."""
    turns = author.session.records("log", "turn")
    edited = {path for turn in turns for path in turn.part(OperationPart).edited}

    def is_edit(step: StepPart) -> bool:
        return _writes(step) and all(
            f.path in edited and f" {f.path} " in f"{step.label} " for f in step.files
        )

    found = _by_agent(Selected(author.session), question, author.lines, is_edit) if edited else None
    return found or frozenset()


def _committed_aside(turn: Chapter, question: Question, lines: Lines, commit: str | None) -> bool:
    """Return whether the turn's calls made the commit and its lines, which may be gone with a switch."""
    log = step_log(turn.selected.session, turn.id)
    links = question.objects.commit(commit) if commit in log.commits else None
    if links is None or not question.written(turn.trees[0], links.tree)[0] & lines:
        return False
    asked = {name for edit in question.edits for name in edit.names}
    others = (step for step in log.steps if not _writes(step) and step.owner != INCOMING)
    return asked.isdisjoint(file.path for step in others for file in step.files)


def with_chapter(author: Author, question: Question, commit: str | None) -> Author:
    """Add the turn or iteration that wrote the lines, unless several did."""
    session = author.session
    if session.header.parent:
        chapter = iteration_chapter(session)
        by_agent = _by_agent(chapter.selected, question, author.lines) if chapter else None
        sure = author.sure and (not author.lines or by_agent != frozenset())
        return author._replace(chapter=chapter, watched=bool(by_agent), sure=sure)
    if not session.header.turns:
        return author
    with read_timeline(session) as (objects, chapters):
        turns = [chapter for chapter in chapters if chapter.kind == "turn"]
        question = question._replace(objects=objects)
        seen = {
            turn: _by_agent(turn.selected, question, lines)
            for turn in reversed(turns)
            if not turn.undone and turn.time <= question.time
            if (lines := question.written(*turn.trees)[0] & author.lines)
        }
        asks = commit and not any(seen.values())
        aside = next((t for t in turns if asks and _committed_aside(t, question, author.lines, commit)), None)
    wrote = [turn for turn, lines in reversed(seen.items()) if lines is None or lines]
    if author.lines and not wrote and aside:
        return author._replace(chapter=aside)
    if author.lines and not wrote and len(turns) == session.header.turns:
        # If no call wrote this, or no turn of an agent's own session, it was someone else meanwhile.
        unwatched = not seen and any(not step_log(session, turn.id).by_owner for turn in turns)
        return author._replace(sure=author.sure and unwatched and not session.header.agent)
    if len(author.lines) == 1:  # written, removed and written again
        wrote = wrote[-1:]
    if len(wrote) > 1 or not author.lines:
        wrote = [turn for turn in wrote or turns if any(own.oid == commit for own in turn.commits)]
    return author._replace(chapter=wrote[0], watched=bool(seen.get(wrote[0]))) if wrote else author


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
    objects, found = question.objects, []
    courses = dict(read_courses(objects, catalog, names))
    for name, course in courses.items():
        with contextlib.suppress(SnapError):  # a damaged session stops no other
            end = question.ends.get(name)
            made_it = commit is not None and end is not None
            brought_in = None if made_it else partial(_brought_in, objects, course)
            lines, telling = question.written(course.first.tree, end or course.last.tree, brought_in)
            for side in () if made_it else _side_branches(objects, course):
                more, more_telling = question.written(
                    course.first.tree, side.last.tree, partial(_brought_in, objects, side)
                )
                lines, telling = lines | more, telling or more_telling
            if lines:
                found.append((name, lines, telling or name in question.linked))
    authors = without_bystanders(
        [
            with_chapter(Author(session, lines, sure), question, commit)
            for name, lines, sure in sorted(found, key=lambda one: not one[2])[:_MOST_AUTHORS]
            if (session := load_readable(repo, name))
        ]
    )
    known: dict[str, Lines] = {}

    def typed_by(author: Author) -> Lines:
        if author.session.name not in known:
            known[author.session.name] = _typed(author, question)
        return known[author.session.name]

    if authors[1:]:  # an earlier attempt at the same task may have written the very same lines
        linked = [author for author in authors if author.sure and author.session.name in question.linked]
        typed = frozenset[tuple[str, int]]().union(*map(typed_by, linked))
        authors = [one if one in linked else one._replace(lines=one.lines - typed) for one in authors]
        authors = [author for author in authors if author.lines]
    return _less_second_hand(authors, headers, courses, question, commit, typed_by)


def without_bystanders(authors: list[Author]) -> list[Author]:
    """Take from each author the lines that it has only because another wrote them."""
    remaining = []
    for author in authors:
        others = [other.lines for other in authors if other is not author and _only_stood_by(author, other)]
        if lines := author.lines.difference(*others):
            remaining.append(author._replace(lines=lines))
    return remaining


def _less_second_hand(
    authors: list[Author],
    headers: Mapping[str, Header],
    courses: dict[str, _Course],
    question: Question,
    commit: str | None,
    typed_by: Callable[[Author], Lines],
) -> list[Author]:
    """Doubt each author that may have its lines from elsewhere, and add the sessions they may be from."""
    checked, doubters, disputed = [], dict[str, Author](), set[tuple[str, int]]()
    for author in authors:
        session = author.session
        own = {one.oid for one in courses[session.name].history.commits}
        taken = taken_from_commits(session, question, author.lines, own, commit) if author.sure else ()
        lines = author.lines.difference(taken)
        lines |= typed_by(author) if lines != author.lines else lines
        at_work = author.watched or session.header.parent
        if lines != author.lines and at_work and commit in own and is_first_hand(session, commit):
            disputed |= author.lines - lines  # it may have done again what an abandoned attempt did
        unseen = [
            name
            for name, course in (courses.items() if lines and author.sure and not author.watched else ())
            if name != session.name and _lost_a_commit(question.objects, course, session.header)
        ]
        if lines and not author.watched:
            others = [name for name in courses if name not in {one.session.name for one in authors}]
            unseen += earlier_holders(session, question, lines, {name: headers[name] for name in others})
        for other in filter(None, (load_readable(session.repo, name) for name in unseen)):
            doubters[other.name] = Author(other, sure=False)
        checked.append(author._replace(lines=lines) if lines and not unseen else author._replace(sure=False))
    for author in checked:
        lines = author.lines if author.session.name in question.linked else author.lines - disputed
        doubters[author.session.name] = author._replace(lines=lines) if lines else author._replace(sure=False)
    return list(doubters.values())
