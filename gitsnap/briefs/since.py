"""What was recorded in this work tree after a brief, or in place of one."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile

from gitsnap.briefs.finding import FoundBrief
from gitsnap.compare.judging import judge, with_earlier_doubts
from gitsnap.compare.spans import Span, loop_above, session_span, was_restored_since
from gitsnap.compare.timeline import undone_selectors
from gitsnap.git.trees import differences
from gitsnap.model.base import moment
from gitsnap.model.brief import RecordedPrompt, SinceBrief
from gitsnap.model.verdict import NONE
from gitsnap.repo.repo import Repo
from gitsnap.sessions.crashes import has_crashed
from gitsnap.sessions.states import comparable, stored_state
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.records import OperationPart
from gitsnap.store.selectors import numbered_turns
from gitsnap.store.session import StoredSession, is_here
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.unfinished import without_finished_visits

_MOST_SESSIONS = 3
_MOST_PROMPTS = 5


def worked_here(repo: Repo, but: str = "") -> Iterator[StoredSession]:
    """Yield this work tree's sessions with a turn or a test run, `but` one uid, the last written first."""
    headers = [item for item in read_catalog(repo.shared).headers.items() if is_here(repo, item[1])]
    # An undo writes to the iteration that it reverses, which does not make that one the loop's last.
    written = {h.parent: h.updated for _, h in sorted(headers, key=lambda item: item[1].updated)}
    headers.sort(key=lambda i: (-written[i[1].parent], -i[1].created) if i[1].parent else (-i[1].updated, 0))
    for name, header in headers:
        if header.uid != but and (header.turns or header.test) and (session := load_readable(repo, name)):
            yield session


def is_cut_off(session: StoredSession) -> bool:
    """Return whether a limit or a crash ended the session, in a turn or after one."""
    return _ends_in_mid_turn(session) or (session.header.ended is None and has_crashed(session))


def _ends_in_mid_turn(session: StoredSession) -> bool:
    """Return whether the last thing in a session is a turn that never came to its end."""
    newest = session.get("log", session.header.operation)
    return newest is not None and newest.kind == "turn" and _is_unfinished(session, newest)


def _is_unfinished(session: StoredSession, turn: StoredRecord) -> bool:
    after = turn.part(OperationPart).after
    if after is None:
        return True
    if (failed := session.annex(turn.id).failed) is not None:
        return failed
    closed_on = session.get("log", after)  # the agent never said that it had stopped
    return closed_on is not None and closed_on.kind == "post"


def since_brief(repo: Repo, found: FoundBrief | None, but: str = "") -> SinceBrief | None:
    """Return what was recorded after the brief. With none, the last session and those it took over from."""
    written = found.record.stamp.time if found else 0
    recent: Iterator[StoredSession] = islice(worked_here(repo, but), _MOST_SESSIONS)
    if found is None:
        newest = list(islice(recent, 1))
        if newest and newest[0].header.opened_by == "test" and not newest[0].header.turns:
            newest += islice(recent, 1)  # the work that it tested
        recent = chain(newest, takewhile(is_cut_off, recent))
    sessions = [s for s in recent if s.header.updated >= written]
    if not sessions:
        return None
    last = sessions[0]
    turns = sorted(
        (
            (session, number, turn)
            for session in sessions
            for number, turn in numbered_turns(session).items()
            if turn.stamp.time > written or (turn.id == last.header.operation and _ends_in_mid_turn(last))
        ),
        key=lambda item: item[2].stamp.time,
    )[-_MOST_PROMPTS:]
    test = last.get("log", last.header.test)
    if not turns and not (found and test and test.stamp.time > written):
        return None
    annexes = [session.annex(turn.id) for session, _, turn in turns]
    operations = without_finished_visits(last.records("log", *OPERATION_KINDS))
    catalog = read_catalog(repo.shared)
    wholes = {session.uid: loop_above(session, catalog) or session for session in sessions}

    def ref_of(session: StoredSession, number: int) -> str:
        whole = wholes[session.uid]
        return f"{whole.name}/@{number if whole is session else session.header.iteration}"

    with session_span(wholes[last.uid]) as span:
        judgement, files = judge(span), _changed_files(span, wholes[sessions[-1].uid], found)
        restored = bool(operations and operations[-1].kind != "turn") or was_restored_since(span)
        verdict = with_earlier_doubts(judgement.verdict, last, span.new, span.objects)
        tested = next((s for s in sessions[1:] if s.header.test and verdict.state == NONE), None)
        if tested:
            tested = wholes[tested.uid]
            start = stored_state(tested, tested.header.pre)
            verdict = judge(Span(span.objects, tested, start, span.new, (), whole=True)).verdict
    undone = {(session.uid, at) for session in sessions for at in undone_selectors(session, {})}
    for session in sessions:
        whole, at = wholes[session.uid], f"@{session.header.iteration}"
        if whole is not session and at in undone_selectors(whole, {at: session}):
            undone.update((session.uid, f"@{number}") for own, number, _ in turns if own is session)
    return SinceBrief(
        brief=found.brief.number if found else None,
        session=wholes[last.uid].name,
        agent=last.header.agent,
        timestamp=moment(last.header.updated),
        cut_off=(cut_off := is_cut_off(last)),
        between_turns=cut_off and not _ends_in_mid_turn(last),
        restored=bool(turns) and restored,
        prompts=tuple(
            RecordedPrompt(
                ref=ref_of(session, number),
                agent=session.header.agent,
                text=text,
                undone=(session.uid, f"@{number}") in undone,
            )
            for (session, number, _), annex in zip(turns, annexes, strict=True)
            if (text := annex.prompt or annex.label)
        ),
        last_message=next((annex.last_message for annex in reversed(annexes) if annex.last_message), ""),
        files=files,
        verdict=verdict,
        tested_in=tested.name if tested else None,
        flags=judgement.flags,
    )


def _changed_files(span: Span, first: StoredSession, found: FoundBrief | None) -> tuple[str, ...]:
    """Return the files that changed from the brief, or from the first session's start if that is later."""
    old, new = comparable(stored_state(first, first.header.pre), span.new)
    trees = old.tree, new.tree
    if found and found.record.stamp.time > first.header.created and span.objects.find(found.brief.tree):
        trees = found.trees_up_to(span.new)
    return tuple(sorted(change.path for change in differences(span.objects.git, *trees)))
