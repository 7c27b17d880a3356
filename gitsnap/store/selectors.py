"""What a selector means: `@3`, `@3.2`, `@{TIME}`, `last`, a name, a message or an id."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.dates import parse_time
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import last_moment, load_readable, read_catalog
from gitsnap.store.edits import journal_keys
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.lookup import (
    current_session,
    default_session,
    find_record,
    named_session,
    no_such_session,
    session_to_review,
)
from gitsnap.store.names import name_fault
from gitsnap.store.records import OperationPart, SnapshotPart
from gitsnap.store.session import StoredSession, is_here
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import step_log

_NUMBERED = r"@(\d{1,9})(?:\.(\d{1,9}))?"
_MOST_SUGGESTED = 4


class Selected(NamedTuple):
    """A record of `session`, mostly a turn, or its `step` counted from 1; with no `turn`, an iteration.

    An `instant` is no change but a state: the one after the step, or with no `turn` the work tree.
    """

    session: StoredSession
    turn: StoredRecord | None = None
    step: int | None = None
    instant: bool = False

    @property
    def is_change(self) -> bool:
        """Whether it is a turn, an iteration or a step, and so has a patch of its own."""
        return not self.instant and (self.turn is None or self.turn.kind == "turn")

    @property
    def ends(self) -> tuple[str | None, str | None]:
        """The snapshots before and after it. None stands for the work tree, as while it is open."""
        if self.turn is None:
            return (None, None) if self.instant else (self.session.header.pre, _end_of(self.session))
        if self.turn.kind != "turn":
            return self.turn.snapshot_id(), self.turn.snapshot_id()
        operation = self.turn.part(OperationPart)
        return operation.before, operation.after or (None if self.session.here else self.session.header.final)


def _end_of(session: StoredSession) -> str | None:
    """Return the snapshot that a session ends on, or None if it goes on in this work tree."""
    header = session.header
    if header.post or not session.here:
        return header.final
    others = read_catalog(session.repo.shared).headers.values() if header.parent else ()
    superseded = any(other.parent == header.parent and other.created > header.created for other in others)
    return header.final if superseded else None


def numbered_whole(spec: str) -> str | None:
    """Return a selector such as `@3.2` or `night/@3` without its step, or None if it has no number."""
    found = re.search(rf"(?:^|/){_NUMBERED}$", spec)
    return spec[: found.end(1)] if found else None


def numbered_turns(session: StoredSession) -> dict[int, StoredRecord]:
    """Return the session's turns by number. Those of the first release have only their position."""
    turns = enumerate(session.records("log", "turn"), 1)
    return {turn.part(OperationPart).number or position: turn for position, turn in turns}


def numbered_iterations(session: StoredSession) -> dict[int, str]:
    """Return the names of the sessions beneath a `run`, by number."""
    headers = reversed(read_catalog(session.repo.shared).headers.items())
    children = enumerate(((name, header) for name, header in headers if header.parent == session.uid), 1)
    return dict(sorted((header.iteration or position, name) for position, (name, header) in children))


def latest_worked_in(repo: Repo) -> str | None:
    """Return this work tree's newest session that has turns or iterations, and is no iteration itself."""
    headers = read_catalog(repo.shared).headers
    parents = {header.parent for header in headers.values()}
    worked_in = ((name, h) for name, h in headers.items() if not h.parent and (h.turns or h.uid in parents))
    return next((name for name, header in worked_in if is_here(repo, header)), None)


def steps_of(whole: Selected) -> list[Selected]:
    """Return the steps of a turn or an iteration, oldest first."""
    inside = [whole.turn] if whole.turn else whole.session.records("log", "turn")
    return [
        Selected(whole.session, turn, step)
        for turn in inside
        for step in range(1, len(step_log(whole.session, turn.id).steps) + 1)
    ]


def session_called(repo: Repo, name: str) -> StoredSession | None:
    return None if name in ("pre", "post") or name_fault(name) else StoredSession.load(repo, name)


def select(repo: Repo, caller: Caller, spec: str) -> Selected | None:
    """Return what `@3`, `@3.2`, `@{TIME}`, `last` or an iteration's name means, or None for other text.

    A session of that name wins.
    """
    if named := session_called(repo, spec):
        return Selected(named) if named.header.parent else None
    found = re.fullmatch(r"(?:([^/{]+)/)?(@\{.*\}|[^/]+)", spec, re.DOTALL)
    if found is None or (found[1] and name_fault(found[1])):
        return None
    caller, rest = caller.naming(found[1]), found[2]
    if numbers := re.fullmatch(_NUMBERED, rest):
        return _numbered(session_to_review(repo, caller), rest, int(numbers[1]), numbers[2])
    if rest.startswith("@{"):
        return _at_time(repo, caller, rest[2:-1])
    if rest == "last":
        session = session_to_review(repo, caller, past_edits=False)
        end = _end_of(session)
        return Selected(session, session.snapshot(end) if end else None, instant=True)
    inner = session_called(repo, rest) if found[1] else None
    return Selected(inner) if inner and inner.header.parent == current_session(repo, caller).uid else None


def qualified(repo: Repo, caller: Caller, spec: str, beside: str | None) -> str:
    """Return `pre`, `post`, `last` or `@3` with the session in front that an `@N` `beside` it counts in."""
    is_relative = re.fullmatch(f"pre|post|last|{_NUMBERED}", spec) and re.fullmatch(_NUMBERED, beside or "")
    if not is_relative or session_called(repo, spec) or session_called(repo, beside or ""):
        return spec
    return f"{session_to_review(repo, caller).name}/{spec}"


def resolve(repo: Repo, caller: Caller, spec: str) -> Selected:
    """Return what any selector means. The error for an unknown one lists the nearest."""
    if selected := select(repo, caller, spec):
        return selected
    try:
        return Selected(*find_record(repo, caller, spec))
    except SnapError as error:
        reserved = spec.rpartition("/")[2] in ("pre", "post") and error.code == "record-not-found"
        if reserved or error.code not in ("record-not-found", "session-not-found", "bad-name"):
            raise
        failure = error
    prefix, slash, rest = spec.partition("/")
    named = session_called(repo, prefix) if slash else None
    session = named or (
        default_session(repo, caller) if caller.session is None else named_session(repo, caller.session)
    )
    labelled = list(_labelled(session)) if session else []
    matches = [found for message, found in labelled if message == (rest if named else spec)]
    if matches[1:]:
        ids = ", ".join(f"{found.session.name}/{found.ends[0]}" for found in matches[-_MOST_SUGGESTED:])
        raise SnapError("ambiguous-record", f"{len(matches)} checkpoints say {spec!r}", f"name one of: {ids}")
    if matches:
        return matches[0]
    if session_called(repo, spec):
        hint = f"name a moment of it, such as {spec}/pre or {spec}/last"
        raise SnapError("record-not-found", f"{spec!r} is a session, not a record", hint)
    known = _known_selectors(session, [message for message, _ in labelled]) if session else []
    sessions = list(read_catalog(repo.shared).headers)
    if named:
        known = [f"{prefix}/{selector}" for selector in known]
    else:
        known += [f"{name}/{rest}" if slash else name for name in sessions]
    raise SnapError(failure.code, failure.message, _nearest_hint(spec, known) or failure.hint)


def spelled_out(repo: Repo, caller: Caller, spec: str) -> list[str]:
    """Return the selector of each turn, iteration or step of a range such as `@3..@5`; else only `spec`."""
    found = re.fullmatch(rf"([^/]+/)?(?:{_NUMBERED})?\.\.\.?\1?(?:{_NUMBERED})?", spec)
    if not found or not (found[2] or found[4]):
        return [spec]
    prefix, first, first_step, last, last_step = found.groups("")
    session = session_to_review(repo, caller.naming(prefix[:-1] or None))
    for number, step in ((first, first_step), (last, last_step)):
        if number:
            whole = _numbered(session, f"@{number}.{step}".rstrip("."), int(number), step or None)._replace(
                step=None
            )
    if first_step or last_step:
        if not (first and last) or int(first) != int(last):
            hint = "give the steps of each turn apart, as in @3.2..@3.4"
            raise SnapError("bad-usage", f"{spec} is a range of steps, but not within one turn", hint)
        prefix += f"@{first}."
        known, first, last = list(range(1, len(steps_of(whole)) + 1)), first_step, last_step
    else:
        prefix += "@"
        known = list(numbered_iterations(session) or numbered_turns(session))
    if within := [f"{prefix}{n}" for n in known if int(first or n) <= n <= int(last or n)]:
        return within
    raise SnapError("bad-usage", f"{spec} runs backwards", f"write: {prefix}{last}..{prefix}{first}")


def resolve_end(repo: Repo, caller: Caller, spec: str, *, start: bool) -> Selected:
    """Return one end of a comparison. A session means its pre at the `start`, and else its end."""
    if session := session_called(repo, spec):
        return Selected(session, session.snapshot(session.header.pre if start else session.header.final))
    try:
        selected = resolve(repo, caller, spec)
    except SnapError as error:
        like_a_name = not name_fault(spec) and spec[0] != "@" and spec[-4:].strip("0123456789abcdef")
        if error.code == "record-not-found" and like_a_name and spec not in ("pre", "post"):
            raise SnapError("session-not-found", no_such_session(spec).message, error.hint) from None
        raise
    if selected.turn and selected.turn.kind == "backup":
        hint = f"try: git snap show {spec} --raw"
        raise SnapError("not-a-snapshot", f"{spec} is a backup of one file", hint)
    return selected


def _with_iterations(session: StoredSession) -> list[StoredSession]:
    children = (load_readable(session.repo, name) for name in numbered_iterations(session).values())
    return [session, *filter(None, children)]


def _labelled(session: StoredSession) -> Iterator[tuple[str, Selected]]:
    for owner in _with_iterations(session):
        for record in owner.records("log", "checkpoint"):
            if message := record.part(SnapshotPart).message:
                yield message, Selected(owner, record)


def _known_selectors(session: StoredSession, messages: list[str]) -> list[str]:
    iterations = numbered_iterations(session)
    numbers = [f"@{number}" for number in iterations or numbered_turns(session)]
    return ["pre", "last", *(["post"] if session.header.post else []), *messages, *numbers[::-1]]


def _nearest_hint(spec: str, known: list[str]) -> str | None:
    import difflib  # loads heapq, and only an error needs it

    close = difflib.get_close_matches(spec, dict.fromkeys(known), _MOST_SUGGESTED, 0.5)
    containing = [selector for selector in known if spec.lower() in selector.lower()]
    nearest = list(dict.fromkeys(close + containing or known))[:_MOST_SUGGESTED]
    shown = ", ".join(map(shlex.quote, nearest))
    return f"the nearest are {shown}\nsee more with: git snap log, or git snap list" if nearest else None


def _numbered(session: StoredSession, spec: str, number: int, step: str | None) -> Selected:
    iterations = numbered_iterations(session)
    turns = {} if iterations else numbered_turns(session)
    if number in iterations:
        whole = Selected(named_session(session.repo, iterations[number]))
    elif number in turns:
        whole = Selected(session, turns[number])
    else:
        raise _unknown(spec, session, "@", number, list(iterations or turns))
    if step is None:
        return whole
    steps = steps_of(whole)
    if not 1 <= int(step) <= len(steps):
        raise _unknown(spec, session, f"@{number}.", int(step), list(range(1, len(steps) + 1)))
    return steps[int(step) - 1]


def _unknown(spec: str, session: StoredSession, prefix: str, wanted: int, known: list[int]) -> SnapError:
    nearest = sorted(sorted(known, key=lambda number: abs(number - wanted))[:_MOST_SUGGESTED])
    if nearest:
        hint = "the nearest are " + ", ".join(f"{prefix}{number}" for number in nearest)
    elif prefix == "@":
        other = shlex.quote(f"{latest_worked_in(session.repo) or 'SESSION'}/@N")
        hint = f"an agent's hooks record turns; name another session's as {other}; see: git snap list"
    else:
        hint = f"{prefix[:-1]} has no steps here; they stay in the clone that recorded them"
    return SnapError("record-not-found", f"session {session.name!r} has no {spec}", hint)


def _at_time(repo: Repo, caller: Caller, text: str) -> Selected:
    """Return the newest snapshot or step up to a time: in the named session, or else in this work tree."""
    seconds = parse_time(repo.git, text)
    if seconds is None:
        hint = 'write it as for git log --since, such as "10 minutes ago" or "2030-01-31 14:05"'
        raise SnapError("bad-usage", f"{text!r} is not a time", hint)
    limit = seconds * 1000 + 999
    current = current_session(repo, caller)
    sessions = _with_iterations(current) if caller.session is not None else _sessions_around(repo, limit)
    instants = [found for session in sessions for found in _instants(session, limit)]
    if not instants:
        from gitsnap.model.base import moment  # loads datetime, which no hook needs

        began = f"{moment(current.header.created).astimezone():%Y-%m-%d %H:%M:%S}"
        hint = f"the nearest is {current.name}/pre, of {began}"
        raise SnapError("record-not-found", f"nothing was recorded by {text!r}", hint)
    return max(reversed(instants), key=lambda found: found[0])[1]


def _sessions_around(repo: Repo, time: int) -> list[StoredSession]:
    """Return this work tree's sessions that ran at that time or hold edits, and the last to write before."""
    headers = read_catalog(repo.shared).headers
    begun = {name: h for name, h in headers.items() if h.created <= time and is_here(repo, h)}
    names = {name for name, header in begun.items() if max(last_moment(header), header.updated) >= time}
    names.update(sorted(begun.keys() - names, key=lambda name: begun[name].updated)[-1:])
    edited = {uid for _, uid in journal_keys(repo)}  # a watcher's steps leave no time in a header
    names.update(name for name, header in begun.items() if header.uid in edited)
    return [session for name in sorted(names) if (session := load_readable(repo, name))]


def _instants(session: StoredSession, limit: int) -> Iterator[tuple[int, Selected]]:
    """Yield the snapshots and steps up to `limit`, with their times. A snapshot may have steps too."""
    for record in session.records("log", "turn", *SNAPSHOT_KINDS):
        if record.stamp.time > limit:
            continue
        if record.kind != "turn":
            yield record.stamp.time, Selected(session, record, instant=True)
        for number, step in enumerate(step_log(session, record.id).steps, 1):
            if step.time <= limit:
                yield step.time, Selected(session, record, number, instant=True)
