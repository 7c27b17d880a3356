"""Who wrote a change in a submodule or nested repository, whose commits are in no record and have no note."""

from collections.abc import Iterator
from functools import partial

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.spans import session_span
from gitsnap.git.history import LoggedCommit, head_reflog
from gitsnap.git.nesting import PathsInRepository
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.trees import Difference, TreeView, differences
from gitsnap.history.authors import Author, with_chapter, without_bystanders
from gitsnap.history.line_matching import AskedChange, Question, asked_changes
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import State, present_state, stored_state
from gitsnap.store.catalog import Catalog, load_readable
from gitsnap.store.names import now_ms
from gitsnap.store.session import StoredSession, is_here

_MOST_MOVES = 2000
_MOST_SESSIONS = 20


def committed_edits(
    repo: Repo, inner: PathsInRepository, commit: str, path: str, line: int | None
) -> list[AskedChange]:
    """Return what a commit changed at or below `path`, with paths from the top of the work tree."""
    objects = Objects(inner.git, f"{repo.inner.path}/objects", repo.location.object_format)
    try:
        links = objects.commit(commit)
        assert links is not None
        changes = differences(inner.git, objects.tree_before(links), links.tree)
        from_top = [change._replace(path=inner.prefix + change.path) for change in changes]
        return asked_changes(objects, from_top, inner.prefix + path, line)
    finally:
        objects.close()


def _in_head(objects: Objects, state: State, path: str) -> list[Entry | None]:
    """Return a file as the HEAD of its inner repository has it, if it lies in one."""
    holder = max(
        (i for i in state.inner if path.startswith(f"{i.path}/")), key=lambda i: i.path, default=None
    )
    return [TreeView(objects, holder.head_tree).file(path[len(holder.path) + 1 :])] if holder else []


def uncommitted_edits(repo: Repo, path: str, line: int | None) -> list[AskedChange]:
    with Scanner(repo).temporary_capture() as (objects, capture):
        now = present_state(capture)
        new, heads = TreeView(objects, now.tree).file(path), _in_head(objects, now, path)
        return [AskedChange(objects, Difference(path, old, new), line) for old in heads if old != new]


def _sessions(repo: Repo, catalog: Catalog) -> Iterator[StoredSession]:
    names = [name for name, header in catalog.headers.items() if is_here(repo, header) and header.pre]
    return filter(None, (load_readable(repo, name) for name in names[:_MOST_SESSIONS]))


def inner_authors(
    repo: Repo,
    catalog: Catalog,
    inner: PathsInRepository,
    edits: list[AskedChange],
    commit: LoggedCommit | None,
) -> list[Author]:
    """Return the sessions that wrote any of the lines, and left them uncommitted or committed them here."""
    moves = head_reflog(inner.git, _MOST_MOVES) if commit else []
    made = [m.time for m in moves if commit and m.commit.oid == commit.oid and m.action.startswith("commit")]
    authors = []
    for number, session in enumerate(_sessions(repo, catalog)):
        header = session.header
        start, end = header.created // 1000, (header.ended or now_ms()) // 1000
        if commit and commit.author_time < start:
            continue
        with session_span(session) as span:
            # Sessions that were left open have no part in what happened after a newer one began.
            last = stored_state(session, header.final) if number else span.new
            question = Question(span.objects, edits, now_ms(), {})
            lines, telling = question.written(span.old.tree, last.tree)
            if lines and not any(start <= time <= end for time in made):
                in_head = partial(_in_head, span.objects, last)
                left, is_telling = question.written(span.old.tree, last.tree, in_head)
                lines, telling = left or lines, is_telling  # what is in HEAD may have been pulled
            if lines:
                authors.append(with_chapter(Author(session, lines, telling), question, None))
    return without_bystanders(authors)
