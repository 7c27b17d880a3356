"""From a commit or a line to the session that made it, and its reasoning."""

import contextlib
import os
import re
from collections.abc import Iterator

from gitsnap.briefs.document import parse
from gitsnap.briefs.finding import FoundBrief
from gitsnap.compare.spans import session_span
from gitsnap.errors import SnapError
from gitsnap.git.history import LoggedCommit, blame, is_uncommitted, log, resolve_commit
from gitsnap.git.nesting import PathsInRepository, by_repository
from gitsnap.git.trees import TreeView, differences
from gitsnap.history.inner_commits import author_of
from gitsnap.model.brief import Why
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.snapshots import present_history
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.lookup import default_session
from gitsnap.store.notes import Notes
from gitsnap.store.records import Detail, History, SnapshotPart
from gitsnap.store.session import StoredSession, is_here
from gitsnap.store.views import brief_view

_MOST_COMMITS = 200
_MOST_SESSIONS = 20
_CLOCK_SLACK_MS = 2000


def why(repo: Repo, caller: Caller, target: str) -> Why:
    catalog, git = read_catalog(repo.shared), repo.git
    in_repository = repo.in_repository
    path, line = target, None
    if not os.path.lexists(caller.absolute(target)):
        if in_repository and (oid := resolve_commit(git, target)) and not re.search(r":\d+$", target):
            return _for_commits(repo, caller, catalog, log(git, oid, most=1))
        if numbered := re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?", target, re.DOTALL):
            path, line = numbered[1], int(numbered[2])
    path = caller.tree_path(repo, path) or "."
    with contextlib.closing(by_repository(git, [path])) as repositories:
        return _for_path(repo, caller, catalog, target, next(repositories), line)


def _for_path(
    repo: Repo, caller: Caller, catalog: Catalog, target: str, holder: PathsInRepository, line: int | None
) -> Why:
    git, (inside,), path = holder.git, holder.paths, holder.prefix + holder.paths[0]

    def for_commits(commits: list[LoggedCommit]) -> Why:
        if not holder.prefix:
            return _for_commits(repo, caller, catalog, commits, path)
        names = [name for name, header in catalog.headers.items() if is_here(repo, header) and header.pre]
        sessions = [found for name in names[:_MOST_SESSIONS] if (found := load_readable(repo, name))]
        author = author_of(sessions, holder, commits[0]) if sessions else None
        return _answer(author and _or_its_run(author, catalog), commits[0])

    born = (repo.in_repository or holder.prefix) and resolve_commit(git, "HEAD") is not None
    history = log(git, "HEAD", most=_MOST_COMMITS, path=inside) if born else []
    if not history and not os.path.lexists(f"{repo.root}/{path}"):
        raise SnapError(
            "target-not-found", f"{target} is neither a commit nor a file", "try: git snap why PATH:LINE"
        )
    if line is not None:
        _require_line(repo, path, line)
        if history and (oid := blame(git, inside, line)):
            return for_commits(log(git, oid, most=1))
    if line is not None or not history or is_uncommitted(git, inside):
        session = _last_to_change(repo, catalog, path)
        if session or line is not None or not history:
            return _answer(session, None)
    return for_commits(history)


def _require_line(repo: Repo, path: str, line: int) -> None:
    full, count = f"{repo.root}/{path}", 0
    if os.path.isfile(full):
        with open(full, "rb") as file:
            count = sum(1 for _ in file)
    if not 1 <= line <= count:
        raise SnapError("target-not-found", f"{path} has no line {line}", f"it has {count} lines now")


def _last_to_change(repo: Repo, catalog: Catalog, path: str) -> StoredSession | None:
    """Find the session behind a path's uncommitted change, following a resumed one to its source."""
    here = [header for header in catalog.headers.values() if is_here(repo, header)][:_MOST_SESSIONS]
    for uid in [uid for header in here for uid in (header.uid, header.resumed) if uid]:
        session = load_readable(repo, catalog.name_of(uid))
        if session and session.get("log", session.header.pre):
            with session_span(session) as span:
                old, new = (TreeView(span.objects, state.tree).entry(path) for state in (span.old, span.new))
                if old != new:
                    return _or_its_run(session, catalog)
    return None


def _or_its_run(session: StoredSession, catalog: Catalog) -> StoredSession:
    """Return the session, or the `run` around it if only that one wrote a brief."""
    run = load_readable(session.repo, catalog.name_of(session.header.parent))
    return run if run and run.header.brief and not session.header.brief else session


def _makers(repo: Repo, catalog: Catalog, notes: Notes, commit: LoggedCommit) -> Iterator[StoredSession]:
    """Yield the sessions that made a commit: by its note, else by records, as `git fetch` brings no notes."""
    noted = notes.on(commit.oid)
    moment = commit.time * 1000
    for name, header in catalog.headers.items():
        if header.uid in noted and (session := load_readable(repo, name)):
            yield session
    for name, header in catalog.headers.items():
        if header.created - _CLOCK_SLACK_MS <= moment <= header.updated or header.ended is None:
            session = load_readable(repo, name)
            latest = session.get("log", header.snapshot) if session else None
            if session and latest and any(own.oid == commit.oid for own in latest.part(History).commits):
                yield session


def _for_commits(
    repo: Repo, caller: Caller, catalog: Catalog, commits: list[LoggedCommit], path: str = "."
) -> Why:
    """Explain the newest of the commits that a session made."""
    notes = Notes(repo.shared.objects)
    for commit in commits:
        if commit is not commits[0] and not notes.on(commit.oid):
            continue
        makers = list({session.uid: session for session in _makers(repo, catalog, notes, commit)}.values())
        if commit is commits[0] and not makers:
            makers = list(_made_since_last_snapshot(repo, caller, commit))
        if commit is commits[0] and (author := _left_uncommitted(repo, catalog, commit, path, makers)):
            return _answer(author, commit)
        if makers:  # an iteration and the `run` around it both claim it: ask the one that wrote a brief
            return _answer(next((session for session in makers if session.header.brief), makers[0]), commit)
    return _answer(None, commits[0])


def _left_uncommitted(
    repo: Repo, catalog: Catalog, commit: LoggedCommit, path: str, makers: list[StoredSession]
) -> StoredSession | None:
    """Find the session whose work a person, or a later session, only committed."""
    objects = repo.shared.objects
    links = objects.commit(commit.oid)
    if links is None or len(links.parents) > 1:
        return None
    parent = objects.commit(links.parents[0]) if links.parents else None
    files = {
        change.path: change.new
        for change in differences(repo.git, parent.tree if parent else objects.empty_tree, links.tree)
        if path == "." or f"{change.path}/".startswith(f"{path}/")
    }

    def held(session: StoredSession, snapshot: str | None) -> set[str]:
        record = session.get("log", snapshot)
        view = TreeView(objects, record.part(SnapshotPart).tree) if record else None
        return {name for name, entry in files.items() if view and view.file(name) == entry}

    if makers and all(held(maker, maker.header.pre) != set(files) for maker in makers):
        return None
    earlier = [
        name for name, h in catalog.headers.items() if h.created <= commit.time * 1000 + _CLOCK_SLACK_MS
    ]
    for name in earlier[:_MOST_SESSIONS]:
        session = load_readable(repo, name)
        if session and (last := session.get("log", session.header.final)):
            written = held(session, last.id) - held(session, session.header.pre)
            if written & last.part(Detail).uncommitted:
                return _or_its_run(session, catalog)
    return None


def _made_since_last_snapshot(repo: Repo, caller: Caller, commit: LoggedCommit) -> Iterator[StoredSession]:
    session = default_session(repo, caller)
    if session and session.header.ended is None:
        history = present_history(session, resolve_commit(repo.git, "HEAD"))
        if any(own.oid == commit.oid for own in history.commits):
            yield session


def _answer(session: StoredSession | None, commit: LoggedCommit | None) -> Why:
    briefs = session.records("briefs", "brief") if session else []
    found = None
    if session and briefs:
        # The first brief after the commit was written with it in mind.
        later = [
            record for record in briefs if commit and record.stamp.time >= (commit.author_time + 1) * 1000
        ]
        found = FoundBrief(session, later[0] if later else briefs[-1])
    document = parse(found.markdown) if found else None
    return Why(
        commit=commit.oid if commit else None,
        subject=commit.subject if commit else None,
        session=session.name if session else None,
        goal=document.goal if document else (session.header.message or None) if session else None,
        brief=brief_view(*found) if found else None,
        decided=document.decided if document else (),
        rejected=document.rejected if document else (),
    )
