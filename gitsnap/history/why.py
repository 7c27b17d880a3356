"""From a commit or a line to the session that made it, and its reasoning."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from gitsnap.briefs.document import parse
from gitsnap.briefs.finding import FoundBrief
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.blame import LineOrigin, blame
from gitsnap.git.history import LoggedCommit, is_uncommitted, log, resolve_commit
from gitsnap.git.nesting import PathsInRepository, by_repository
from gitsnap.git.trees import differences
from gitsnap.history.authors import Author, find_authors, with_chapter
from gitsnap.history.inner_commits import committed_edits, inner_authors, uncommitted_edits
from gitsnap.history.line_matching import Question, asked_changes
from gitsnap.model.brief import Why, WhyCandidate
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.snapshots import present_history
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.lookup import default_session
from gitsnap.store.names import now_ms
from gitsnap.store.notes import Notes
from gitsnap.store.records import History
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

    def for_commits(commits: list[LoggedCommit], origin: LineOrigin | None = None) -> Why:
        if not holder.prefix:
            return _for_commits(
                repo, caller, catalog, commits, origin.path if origin else path, origin and origin.line
            )
        asked = (origin.path, origin.line) if origin else (inside, None)
        edits = committed_edits(repo, holder, commits[0].oid, *asked)
        return _choose(catalog, inner_authors(repo, catalog, holder, edits, commits[0]), [], commits[0])

    born = (repo.in_repository or holder.prefix) and resolve_commit(git, "HEAD") is not None
    history = log(git, "HEAD", most=_MOST_COMMITS, path=inside) if born else []
    if not history and not os.path.lexists(f"{repo.root}/{path}"):
        raise SnapError(
            "target-not-found", f"{target} is neither a commit nor a file", "try: git snap why PATH:LINE"
        )
    if line is not None:
        _require_line(repo, path, line)
        if history and (origin := blame(git, inside, line)):
            return for_commits(log(git, origin.commit, most=1), origin)
    if line is not None or not history or is_uncommitted(git, inside):
        if holder.prefix:
            authors = inner_authors(repo, catalog, holder, uncommitted_edits(repo, path, line), None)
        else:
            authors = _uncommitted_authors(repo, caller, catalog, path, line)
        if authors or line is not None or not history:
            return _choose(catalog, authors, [], None)
    return for_commits(history)


def _require_line(repo: Repo, path: str, line: int) -> None:
    full, count, hint = f"{repo.root}/{path}", 0, "it is not a file in the work tree now"
    if os.path.isfile(full):
        with open(full, "rb") as file:
            count = sum(1 for _ in file)
        hint = f"it has {count} lines now"
    if not 1 <= line <= count:
        raise SnapError("target-not-found", f"{path} has no line {line}", hint)


def _or_its_run(session: StoredSession, catalog: Catalog) -> StoredSession:
    """Return the session, or the `run` around it if only that one wrote a brief."""
    run = load_readable(session.repo, catalog.name_of(session.header.parent))
    return run if run and run.header.brief and not session.header.brief else session


def _uncommitted_authors(
    repo: Repo, caller: Caller, catalog: Catalog, path: str, line: int | None
) -> list[Author]:
    here = [(name, header) for name, header in catalog.headers.items() if is_here(repo, header)]
    going_on = [name for name, h in here if h.post is None and (h.opened_by != "test" or name == here[0][0])]
    # Sessions that were left open have no part in what happened after a newer one began.
    current = default_session(repo, caller)
    newest = [current.name] if current and current.name in going_on else going_on[:1]
    with Scanner(repo).temporary_capture() as (objects, now):
        head = objects.commit(now.head) if now.head else None
        changes = differences(objects.git, head.tree if head else objects.empty_tree, now.tree)
        edits = asked_changes(objects, changes, path, line)
        question = Question(objects, edits, now_ms(), dict.fromkeys(newest, now.tree))
        return find_authors(repo, catalog, question, None)


def _makers(repo: Repo, catalog: Catalog, commit: LoggedCommit) -> Iterator[StoredSession]:
    """Yield the sessions whose records say that they made a commit."""
    moment = commit.time * 1000
    for name, header in catalog.headers.items():
        if header.created - _CLOCK_SLACK_MS <= moment <= header.updated or header.ended is None:
            session = load_readable(repo, name)
            if session and _has_made(session, commit):
                yield session


def _has_made(session: StoredSession, commit: LoggedCommit) -> bool:
    latest = session.get("log", session.header.snapshot)
    return bool(latest and any(own.oid == commit.oid for own in latest.part(History).commits))


def _for_commits(
    repo: Repo,
    caller: Caller,
    catalog: Catalog,
    commits: list[LoggedCommit],
    path: str = ".",
    line: int | None = None,
) -> Why:
    """Explain the newest of the commits that a session had a part in."""
    notes = Notes(repo.shared.objects)
    worth_asking = [commit for commit in commits if commit is commits[0] or notes.on(commit.oid)]
    answers = []
    for commit in worth_asking[:_MOST_SESSIONS]:
        authors, makers = _of_commit(
            repo, caller, catalog, commit, _noted(catalog, notes, commit), path, line
        )
        answers.append(_choose(catalog, authors, makers, commit))
        if answers[-1].session or answers[-1].candidates:
            return answers[-1]
    return answers[0]


def _noted(catalog: Catalog, notes: Notes, commit: LoggedCommit) -> list[str]:
    on_commit = notes.on(commit.oid)
    return [name for name, header in catalog.headers.items() if header.uid in on_commit]


def sessions_behind(
    repo: Repo, caller: Caller, catalog: Catalog, notes: Notes, commit: LoggedCommit
) -> list[str]:
    """Return the sessions that made a commit, or whose work it took along or squashed, oldest first."""
    noted = _noted(catalog, notes, commit)
    sure = [
        author for author in _of_commit(repo, caller, catalog, commit, noted, ".", None)[0] if author.sure
    ]
    names = {*noted, *(author.session.name for author in (_with_own_lines(sure) if sure[1:] else sure))}
    return [name for name in reversed(catalog.headers) if name in names]


def _of_commit(
    repo: Repo,
    caller: Caller,
    catalog: Catalog,
    commit: LoggedCommit,
    noted: list[str],
    path: str,
    line: int | None,
) -> tuple[list[Author], list[str]]:
    """Return a commit's authors by content, and its makers, who may only have committed others' work."""
    objects = repo.shared.objects
    linked = list(filter(None, (load_readable(repo, name) for name in noted)))
    makers = [session for session in linked if _has_made(session, commit)]
    makers = (
        makers
        or list(_makers(repo, catalog, commit))
        or list(_made_since_last_snapshot(repo, caller, commit))
    )
    links = objects.commit(commit.oid)
    assert links is not None
    changes = differences(repo.git, objects.tree_before(links), links.tree)
    # A merge brings lines that others wrote, but for those that blame gives to it.
    edits = asked_changes(objects, changes, path, line) if line or len(links.parents) < 2 else []
    names = [maker.name for maker in makers]
    time = commit.time * 1000 + _CLOCK_SLACK_MS
    question = Question(objects, edits, time, dict.fromkeys(names, links.tree), [*names, *noted])
    authors = find_authors(repo, catalog, question, commit.oid)
    if not authors and line is None:  # an iteration comes before the `run` around it
        fallback = sorted(makers, key=lambda maker: -maker.header.created)[:1] if makers else linked
        authors = [with_chapter(Author(session), question, commit.oid) for session in fallback]
    return authors, names if line is None else []


def _with_own_lines(authors: list[Author]) -> list[Author]:
    return [one for one in authors if one.lines.difference(*(o.lines for o in authors if o is not one))]


def _choose(catalog: Catalog, authors: list[Author], makers: list[str], commit: LoggedCommit | None) -> Why:
    """Name a session only if it alone is sure, or made the commit and wrote lines that no other did."""
    sure = [author for author in authors if author.sure]
    own = [author for author in _with_own_lines(sure) if author.session.name in makers]
    chosen = sure[0] if len(sure) == 1 else own[0] if len(own) == 1 else None
    others = [author for author in (sure if chosen else authors) if author is not chosen]
    return _answer(catalog, chosen, commit, others)


def _made_since_last_snapshot(repo: Repo, caller: Caller, commit: LoggedCommit) -> Iterator[StoredSession]:
    session = default_session(repo, caller)
    if session and session.header.ended is None:
        history = present_history(session, resolve_commit(repo.git, "HEAD"))
        if any(own.oid == commit.oid for own in history.commits):
            yield session


def _turn(author: Author | None, catalog: Catalog) -> tuple[str | None, str | None]:
    """Return the selector of the author's turn or iteration, and its prompt."""
    if author is None or author.chapter is None:
        return None, None
    chapter, name = author.chapter, author.session.name
    run = catalog.name_of(author.session.header.parent)
    selector = (
        f"{run or name}/{chapter.ref}" if chapter.kind == "turn" or (run and chapter.ref != "@0") else name
    )
    return selector, chapter.prompt or None


def _answer(
    catalog: Catalog, author: Author | None, commit: LoggedCommit | None, others: Sequence[Author] = ()
) -> Why:
    session = _or_its_run(author.session, catalog) if author else None
    turn, prompt = _turn(author, catalog)
    candidates = tuple(
        WhyCandidate(session=other.session.name, goal=other.session.header.message, turn=at, prompt=asked)
        for other in others
        for at, asked in [_turn(other, catalog)]
    )
    briefs = session.records("briefs", "brief") if session else []
    found = None
    if session and briefs:
        # The first brief after the commit was written with it in mind.
        later = [
            record for record in briefs if commit and record.stamp.time >= (commit.author_time + 1) * 1000
        ]
        found = FoundBrief(session, later[0] if later else briefs[-1])
    document = parse(found.markdown) if found else None
    run = catalog.headers.get(catalog.name_of(session.header.parent) or "") if session else None
    message = (session.header.message if session else "") or (run.message if run else "")
    return Why(
        commit=commit.oid if commit else None,
        subject=commit.subject if commit else None,
        session=session.name if session else None,
        goal=document.goal if document else message or None,
        brief=brief_view(*found) if found else None,
        decided=document.decided if document else (),
        rejected=document.rejected if document else (),
        turn=turn,
        prompt=prompt,
        candidates=candidates,
    )
