"""The sessions as an overview of parallel work: where each is, whether it is busy, and how it stands."""

import contextlib
from collections import defaultdict
from dataclasses import replace

from gitsnap.compare.judging import judge_trail, trail_of
from gitsnap.compare.report import file_changes
from gitsnap.compare.spans import session_span
from gitsnap.conversations.interrupts import was_interrupted
from gitsnap.errors import SnapError
from gitsnap.history.listing import session_infos
from gitsnap.model.status import SessionInfo
from gitsnap.model.verdict import Verdict
from gitsnap.repo.repo import Repo
from gitsnap.repo.work_trees import work_trees
from gitsnap.sessions.activity import Activity, OpenTurn
from gitsnap.sessions.crashes import is_surely_dead
from gitsnap.store.catalog import Catalog, is_running, read_catalog
from gitsnap.store.conversations import known_transcript
from gitsnap.store.lookup import named_session
from gitsnap.store.names import now_ms
from gitsnap.store.records import Header
from gitsnap.store.session import StoredSession

_MEASURED = 10
# Not every transcript tells of an interrupt. After this long without a sign of life, it is idle.
_QUIET_MS = 30 * 60_000


def overview(repo: Repo, *, full: bool) -> list[SessionInfo]:
    """List the sessions. Unless `full`, only the most recent and each work tree's newest are measured."""
    catalog = read_catalog(repo.shared)
    infos, headers = session_infos(repo, catalog), catalog.headers
    places = work_trees(repo) if headers else {}
    children: dict[str | None, list[Header]] = defaultdict(list)
    for header in headers.values():
        children[header.parent].append(header)
    top = [info.name for info in infos if info.name in headers and not info.parent]
    top.sort(key=lambda name: -max(h.updated for h in (headers[name], *children[headers[name].uid])))
    newest = {headers[name].worktree: name for name in reversed(top) if headers[name].worktree in places}
    measured = set(headers) if full else {*top[:_MEASURED], *newest.values()}
    in_run: dict[str, Verdict] = {}
    with contextlib.ExitStack() as stack:
        repos = {
            token: repo
            if place == repo.location
            else stack.enter_context(Repo(place, repo.environment).request())
            for token, place in places.items()
            if place
        }
        activities = {token: Activity(one) for token, one in repos.items()}

        def described(info: SessionInfo) -> SessionInfo:
            header, is_own = headers[info.name], info.origin != "fetched"
            home = repos.get(header.worktree) if is_own else None
            family = [header, *children[header.uid]]
            info = replace(
                info,
                task=header.message,
                author=header.author or None,
                work_tree=home.root if home else None,
                work_tree_gone=is_own and header.worktree not in places,
                working=bool(home and _is_working(home, family, activities[header.worktree])),
                iteration_count=len(family) - 1,
            )
            if info.name not in measured:
                return info
            return _measure(home or repo, catalog, info, in_run if full else None)

        infos = [described(info) if info.name in headers else info for info in infos]
    return [replace(info, verdict=info.verdict and in_run.get(info.name, info.verdict)) for info in infos]


def _is_working(repo: Repo, family: list[Header], activity: Activity) -> bool:
    """Return whether a session or one of its iterations is in a turn, or its `run` goes on."""
    if not is_running(family[0]):
        return False
    turns = [turn for h in family if (turn := activity.turns.get(h.uid)) and not is_cut_off(repo, h, turn)]
    signs = [header.updated for header in family] + [turn.started for turn in turns]
    signs += [
        call.started
        for call in activity.calls.values()
        for turn in turns
        if call.conversation == turn.conversation
    ]
    return bool(turns or family[0].is_run) and max(signs) > now_ms() - _QUIET_MS


def is_cut_off(repo: Repo, header: Header, turn: OpenTurn) -> bool:
    """Return whether an open turn is known to be over: it was interrupted, or its agent has died."""
    transcript = known_transcript(repo, turn.conversation)
    return is_surely_dead(repo, header.uid) or was_interrupted(header.agent, transcript, since=turn.started)


def _measure(
    home: Repo, catalog: Catalog, info: SessionInfo, in_run: dict[str, Verdict] | None
) -> SessionInfo:
    """Add what `report` would say in the session's own work tree: an open one ends at the present.

    A run adds its tested iterations' verdicts to `in_run`: alone, each misses the doubts of earlier ones.
    """
    try:
        session = named_session(home, info.name)
        with session_span(session) as span:
            files = file_changes(span)
            trail = trail_of(span, catalog)
            verdict, _, rounds = judge_trail(trail)
            for at, child in trail.iterations.items():
                if in_run is not None and (judged := rounds[at]).tests:
                    in_run[child.name] = judged.verdict
    except SnapError as error:
        return replace(info, error=error.message)
    return replace(
        info,
        task=info.message or _first_prompt(session) or "; ".join(c.subject for c in reversed(span.commits)),
        file_count=len(files),
        insertions=sum(file.insertions or 0 for file in files),
        deletions=sum(file.deletions or 0 for file in files),
        verdict=verdict,
    )


def _first_prompt(session: StoredSession) -> str:
    turns = session.records("log", "turn") if session.header.turns else []
    return next(filter(None, (session.annex(turn.id).label for turn in turns)), "")
