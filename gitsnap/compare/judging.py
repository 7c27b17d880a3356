"""The one verdict on a session, with its flags: for the whole, and for each turn or iteration."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gitsnap.compare.flags.claims import UNSUPPORTED, claim_flags
from gitsnap.compare.flags.dependencies import dependency_flags
from gitsnap.compare.flags.failing_tests import failing_test_flags
from gitsnap.compare.flags.fewer_tests import fewer_test_flags, is_put_back
from gitsnap.compare.flags.lost_tests import lost_test_flags
from gitsnap.compare.flags.lost_work import lost_work_flags
from gitsnap.compare.flags.no_progress import no_progress_flags
from gitsnap.compare.flags.runner_settings import runner_settings_flags
from gitsnap.compare.spans import Span, iterations_within, loop_above
from gitsnap.compare.timeline import restored_since, undone_selectors
from gitsnap.compare.trail import Trail
from gitsnap.compare.verdict import Verdicts
from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView
from gitsnap.model.base import replaced
from gitsnap.model.records import TestRun
from gitsnap.model.verdict import DOUBTFUL, DOUBTING_CODES, FAILED, NONE, PASSED, STALE, Flag, Verdict
from gitsnap.sessions.losses import NO_COPY, without_advice
from gitsnap.sessions.states import State, comparable, stored_state
from gitsnap.store.catalog import Catalog, read_catalog
from gitsnap.store.lookup import work_before
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import AGENT, OUTSIDE, step_log


class RoundJudgement(NamedTuple):
    """A turn or iteration: the verdict at its end, the flags raised in it, and its last run.

    If the tests began to fail in it, `broke_in` are the selectors of every round since they last ran,
    then `OUTSIDE_ROUNDS` if files also changed in none.
    `other_owners` are those of a turn's changes, besides the agent.
    `lost_tests` are those of the verdict's reasons that flags about tests give.
    """

    verdict: Verdict
    flags: tuple[Flag, ...] = ()
    tests: TestRun | None = None
    broke_in: tuple[str, ...] = ()
    other_owners: tuple[str, ...] = ()
    lost_tests: tuple[str, ...] = ()


class Judgement(NamedTuple):
    """A span's verdict and flags. `rounds` are its turns or iterations by selector, such as `@3`."""

    verdict: Verdict
    flags: tuple[Flag, ...]
    rounds: Mapping[str, RoundJudgement]


class _Rounds(Mapping[str, RoundJudgement]):
    """Judges a round when it is asked for, since most callers want only the whole."""

    def __init__(self, trail: Trail, verdicts: Verdicts, flags: tuple[Flag, ...]) -> None:
        self._trail, self._verdicts, self._flags = trail, verdicts, flags

    def __getitem__(self, at: str) -> RoundJudgement:
        positions = self._trail.rounds[at]
        runs = [run for position in positions if (run := self._trail.moments[position].run)]
        flags = tuple(flag for flag in self._flags if flag.at.partition(".")[0] == at)
        tests = runs[-1].view if runs else None
        others = tuple(sorted(set[str]().union(*self._trail.owners(at).values()) - {AGENT}))
        verdict, lost = self._verdicts.at(positions[-1]), tuple(self._verdicts.lost_tests(positions[-1]))
        return RoundJudgement(verdict, flags, tests, self._verdicts.broke_in(at), others, lost)

    def __iter__(self) -> Iterator[str]:
        return iter(self._trail.rounds)

    def __len__(self) -> int:
        return len(self._trail.rounds)


def trail_of(span: Span, catalog: Catalog) -> Trail:
    return Trail(span, catalog, iterations_within(span, catalog))


def _last_like(trail: Trail, tree: str, paths: tuple[str, ...]) -> int:
    """Return the last moment that has these paths, or with none all files, as `tree` has; else the end."""
    objects, positions = trail.span.objects, range(len(trail.moments))[::-1]

    def files(of: str) -> object:
        return [TreeView(objects, of).file(path) for path in paths] or of

    wanted = files(tree)
    return next((at for at in positions if files(trail.moments[at].tree) == wanted), positions[0])


def judge_trail(trail: Trail, *, shareable: bool = False, tip: str | None = None) -> Judgement:
    """Judge a trail. A flag that went down is kept if the tree `tip` lacks what put the test back."""
    raised = list(failing_test_flags(trail, shareable=shareable))
    raised += list(fewer_test_flags(trail, raised))
    raised += list(lost_test_flags(trail, raised, every_moment=bool(tip)))
    verdicts, end = Verdicts(trail, raised, shareable=shareable), len(trail.moments) - 1
    for find in (runner_settings_flags, dependency_flags, lost_work_flags, no_progress_flags):
        raised += find(trail)
    raised += claim_flags(trail, verdicts.at)
    flags = tuple(
        one.flag
        for one in sorted(raised, key=lambda one: one.since)
        if one.is_up(end)
        or (tip and one.flag.code in DOUBTING_CODES and one.is_up(_last_like(trail, tip, one.flag.paths)))
    )
    undone = undone_selectors(trail.span.session, trail.iterations) if flags else set()
    flags = tuple(_qualified(trail, flag, undone) for flag in flags)
    return Judgement(verdicts.at(end), flags, _Rounds(trail, verdicts, flags))


def judge_in_context(trail: Trail, catalog: Catalog, *, shareable: bool = False) -> Judgement:
    """Judge a span that may be part of a session or a loop. What came before bears on its verdict."""
    own = judge_trail(trail, shareable=shareable)
    passes = own.verdict.state in (PASSED, STALE, DOUBTFUL)
    claims = any(moment.claims_a_pass for moment in trail.moments)
    doubts = any(flag.code in DOUBTING_CODES for flag in own.flags)
    matters = own.verdict.state != NONE or claims or doubts or trail.iterations
    if not matters or not (so_far := _from_the_start(trail.span, catalog)):
        return own
    whole = judge_trail(so_far, shareable=shareable)
    in_doubt = passes and whole.verdict.state in (DOUBTFUL, FAILED)
    turns = {turn.record.id for turn in trail.turns if claims}
    rounds = {turn.at for turn in so_far.turns if turn.record.id in turns}
    codes = {UNSUPPORTED, *(DOUBTING_CODES if in_doubt or doubts else ())}
    loop = "" if so_far.span.session.uid == trail.span.session.uid else f"{so_far.span.session.name}/"
    taken = (
        replaced(flag, at=flag.at if "/" in flag.at else loop + flag.at)
        for flag in whole.flags
        if flag.code in codes and (flag.code != UNSUPPORTED or flag.at in rounds)
    )
    flags = (*taken, *(flag for flag in own.flags if flag.code not in codes))
    rows = whole.rounds if trail.iterations and not loop else own.rounds
    # The break may lie before the span.
    both_fail = own.verdict.state == whole.verdict.state == FAILED
    return Judgement(whole.verdict if in_doubt or both_fail else own.verdict, flags, rows)


def _from_the_start(span: Span, catalog: Catalog) -> Trail | None:
    """Return the trail from the pre of a span's loop, or else of its session, if the span begins later."""
    session = loop_above(span.session, catalog) or span.session
    pre = session.snapshot(session.header.pre)
    # A step's state has the id of its turn's start, and a time of its own.
    if (span.old.id, span.old.time) == (pre.id, pre.stamp.time) or span.old.time < session.header.created:
        return None
    old, new = comparable(stored_state(session, pre.id), span.new)
    return trail_of(Span(span.objects, session, old, new, (), whole=False), catalog)


def _qualified(trail: Trail, flag: Flag, undone: set[str]) -> Flag:
    """Return the flag, saying so if its cause was not the agent's, or was taken back."""
    owners = trail.owners(flag.at) if flag.paths else {}
    if owners and all(owners.get(path) == {OUTSIDE} for path in flag.paths):
        return replaced(flag, message=f"(outside the agent's calls) {flag.message}")
    is_undone = undone & {flag.at, flag.at.partition(".")[0]} or _are_steps_undone(trail, flag, undone)
    if is_undone and not _is_still_lost(trail, flag):
        return replaced(flag, message=f"(undone) {without_advice(flag.message)}")
    return flag


def _are_steps_undone(trail: Trail, flag: Flag, undone: set[str]) -> bool:
    """Return whether each step of a flag's turn that changed its files is undone."""
    turn = next((turn for turn in trail.turns if turn.at == flag.at), None)
    if not turn or not any(ref.startswith(f"{flag.at}.") for ref in undone):
        return False
    causes = {
        f"{flag.at}.{number}"
        for number, step in enumerate(step_log(turn.session, turn.record.id).steps, 1)
        if any(file.path in flag.paths for file in step.files)
    }
    return bool(causes) and causes <= undone


def _is_still_lost(trail: Trail, flag: Flag) -> bool:
    """Return whether a flag names what no restore brought back. A rewind leaves protected files alone."""
    session, at = trail.span.session, flag.at.partition(".")[0]
    if flag.code not in ("work-discarded", "ignored-changed"):
        return False
    turn = next((turn for turn in trail.turns if turn.at == at), None)
    trees = [TreeView(trail.span.objects, trail.moments[p].tree) for p in trail.rounds.get(at, ())[:1]]
    protected = {
        path
        for path in flag.paths
        if session.repo.settings.protected(path) and not any(t.file(path) for t in trees)
    }
    if protected and turn:
        protected -= restored_since((session, *trail.iterations.values()), turn.record.stamp.time)
    return bool(protected) or flag.message.endswith(NO_COPY)


def judge(span: Span, *, shareable: bool = False, tip: str | None = None) -> Judgement:
    """Return what the evidence says of a span."""
    return judge_trail(trail_of(span, read_catalog(span.session.repo.shared)), shareable=shareable, tip=tip)


def judge_session(
    session: StoredSession,
    end: State | None = None,
    *,
    shareable: bool = False,
    tip: str | None = None,
    with_loop: bool = False,
) -> Judgement:
    """Return what the evidence says of a session as of `end`, or of its final snapshot. It scans nothing.

    `with_loop` judges an iteration's whole loop up to then, in the loop's numbers.
    """
    old, new = stored_state(session, session.header.pre), end or stored_state(session, session.header.final)
    span = Span(session.repo.shared.objects, session, old, new, (), whole=True)
    catalog = read_catalog(session.repo.shared)
    so_far = _from_the_start(span, catalog) if with_loop else None
    return judge_trail(so_far or trail_of(span, catalog), shareable=shareable, tip=tip)


def with_earlier_doubts(
    verdict: Verdict, session: StoredSession, end: State, objects: Objects, *, shareable: bool = False
) -> Verdict:
    """Return a pass as doubtful if it only tests the work before its session, and a doubt of that stands."""
    work = work_before(session) if verdict.state in (PASSED, STALE) else None
    if work is None:
        return verdict
    old, new = comparable(stored_state(work, work.header.pre), end)
    trail = trail_of(Span(objects, work, old, new, (), whole=True), read_catalog(work.repo.shared))
    doubts = tuple(
        f"{work.name}/{flag.at} {flag.message}"
        for flag in judge_trail(trail, shareable=shareable).flags
        if flag.code in DOUBTING_CODES and not is_put_back(trail, flag)
    )
    return Verdict(state=DOUBTFUL, reasons=(*doubts, *verdict.reasons)) if doubts else verdict


def doubted_claim(session: StoredSession) -> str | None:
    """Return what speaks against the claim that a session's last turn has just made, by its report's name."""
    header, judgement = session.header, judge_session(session, with_loop=True)
    loop = loop_above(session, read_catalog(session.repo.shared)) if header.parent else None
    at = f"@{header.iteration if loop else header.turns}"
    claims = [flag for flag in judgement.flags if (flag.code, flag.at) == (UNSUPPORTED, at)]
    if not claims or (loop and judgement.verdict.state == PASSED):  # an earlier turn of the iteration
        return None
    return f"{f'{loop.name}/' if loop else ''}{at} {claims[-1].message}"
