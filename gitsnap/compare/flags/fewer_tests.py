"""`test-removed` and `test-skipped`, when the same command runs fewer tests or skips more."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitsnap.compare.definitions import Definition, is_named
from gitsnap.compare.fates import Fates
from gitsnap.compare.flags.lost_tests import loss_flag
from gitsnap.compare.flags.raised import REMOVED, SKIPPED, Raised
from gitsnap.compare.runs import Run
from gitsnap.compare.standing import is_evidence
from gitsnap.compare.trail import Trail
from gitsnap.model.verdict import Flag
from gitsnap.store.records import Counts, RunScope


class _Loss(NamedTuple):
    """A count that fell `between` two runs. It may only be more cases of the tests that `cases_of` name."""

    raised: Raised
    run: Run
    between: range
    cases_of: list[Raised]


def fewer_test_flags(trail: Trail, known: Sequence[Raised]) -> Iterator[Raised]:
    """Yield a flag for each loss that the `known` flags about failing tests do not account for."""
    series: dict[frozenset[RunScope], list[tuple[int, Run, Counts]]] = {}
    for position, run in trail.runs_by_position():
        counts = run.result.counts
        if counts and not counts.aborted and is_evidence(run):
            series.setdefault(run.scopes, []).append((position, run, counts))
    losses = [loss for runs in series.values() for loss in _losses(trail, runs, known)]
    losses.sort(key=lambda loss: (-loss.raised.lost, loss.between.stop))
    for index, loss in enumerate(losses):
        others = [other.raised for other in losses[:index] if _shows_too(other, loss)]
        yield from _while_untold(loss.raised, [*loss.cases_of, *others])


def is_put_back(trail: Trail, flag: Flag) -> bool:
    """Return whether the last source has all that a count lost, though no run on the trail can show it."""
    positions = trail.rounds.get(flag.at)
    if not positions or not positions[0] or flag.code not in (REMOVED, SKIPPED):
        return False

    def lost(position: int) -> list[Definition]:
        fates = Fates(trail, positions[0] - 1, position)
        tests = fates.removed if flag.code == REMOVED else fates.newly_skipped
        return [test for test in tests if test.name in flag.tests]

    tests = lost(positions[-1])
    # A count may have fallen by more than the source shows, and only an undo surely takes that back too.
    is_all = flag.message.startswith("(undone)") or flag == loss_flag(flag.code, len(tests), tests, flag.at)
    return bool(tests) and is_all and not lost(len(trail.moments) - 1)


def _shows_too(other: _Loss, loss: _Loss) -> bool:
    """Return whether another command's count fell for the same tests."""
    theirs, own = other.raised.flag, loss.raised.flag
    if theirs.code != own.code or other.run.scopes == loss.run.scopes:
        return False
    if theirs == own or own.tests:
        return {*own.tests} <= {*theirs.tests} and {*own.paths} <= {*theirs.paths}
    at_once = other.between.start < loss.between.stop and loss.between.start < other.between.stop
    pairs = ((other.run, loss.run), (loss.run, other.run))
    return at_once and any(all(map(wide.asks_for, narrow.scopes)) for wide, narrow in pairs)


def _while_untold(raised: Raised, others: Sequence[Raised]) -> Iterator[Raised]:
    """Yield a flag for the times when none of the `others` is up. It may well outlast them."""
    changes = {place for one in (raised, *others) for place in (one.since, one.until) if place is not None}
    since = None
    for place in sorted(changes):
        is_up = raised.is_up(place) and not any(other.is_up(place) for other in others)
        if since is not None and not is_up:
            yield raised._replace(since=since, until=place)
        since = (place if since is None else since) if is_up else None
    if since is not None:
        yield raised._replace(since=since, until=None)


def _losses(trail: Trail, runs: list[tuple[int, Run, Counts]], known: Sequence[Raised]) -> Iterator[_Loss]:
    start, _, old = runs[0]
    for index, (end, _, new) in enumerate(runs[1:], 1):
        fewer, more_skipped = old.total - new.total, new.skipped - old.skipped
        later = [(position, counts) for position, _, counts in runs[index + 1 :]]
        if fewer > 0 and new.failed and not Fates(trail, start, end).removed:
            continue  # it may have stopped at its first failure, so it is no baseline either
        uncounted = 0
        if fewer > 0:  # a runner may not count a skipped test, or count a skipped file as one
            fates = Fates(trail, start, end)
            unseen = len(fates.newly_skipped) - max(0, more_skipped)
            uncounted = max(0, min(fewer - len(fates.removed), unseen))
            fewer, more_skipped = fewer - uncounted, max(0, more_skipped) + uncounted
        if fewer > 0:
            back = [position for position, counts in later if counts.total >= old.total - uncounted]
            yield from _loss(trail, REMOVED, fewer, range(start, end), back, known)
        if more_skipped > 0 > fewer:  # a new test that is skipped from the start takes nothing away
            more_skipped -= min(-fewer, sum(bool(test.skipped) for test in Fates(trail, start, end).added))
        # After a run that stopped early, tests that were always skipped come into view.
        came_into_view = old.failed and more_skipped <= -fewer
        if more_skipped > 0 and (not came_into_view or Fates(trail, start, end).newly_skipped):
            back = [
                position
                for position, counts in later
                if counts.skipped <= old.skipped
                and not counts.failed
                and (not uncounted or counts.total >= new.total + uncounted)
            ]
            yield from _loss(trail, SKIPPED, more_skipped, range(start, end), back, known)
        start, old = end, new


def _loss(
    trail: Trail, code: str, number: int, between: range, recovered: list[int], known: Sequence[Raised]
) -> Iterator[_Loss]:
    start, end = between.start, between.stop

    def lost(position: int) -> list[Definition]:
        fates = Fates(trail, start, position)
        return fates.removed if code == REMOVED else fates.newly_skipped

    telling = [one for one in known if one.flag.code == code and start < one.since <= end]
    told = [name for one in telling for name in one.flag.tests]
    if len(told) >= number:
        return
    tests = [test for test in lost(end) if not any(test.name in name for name in told)]
    first = next((p for p in range(start + 1, end) if tests and tests[0] in lost(p)), end)
    # New tests can make the count up, but they bring no lost one back.
    until = next((position for position in recovered if {*tests}.isdisjoint(lost(position))), None)
    flag = loss_flag(code, number - len(told), tests, trail.moments[first].at)
    # A case goes by its test's name with something behind it, as `test_a[1]` and `TestA/one` do.
    cases = {
        name
        for name in told
        for test in lost(end)
        if is_named(test, name) and f"{test.name}[" in name.replace("/", "[")
    }
    cases_of = [one for one in telling if not tests and cases.intersection(one.flag.tests)]
    run = trail.moments[end].run
    assert run
    yield _Loss(Raised(flag, end, until, number - len(told)), run, between, cases_of)
