"""`test-removed` and `test-skipped`, when the same command runs fewer tests or skips more."""

from collections.abc import Iterator, Sequence

from gitsnap.compare.definitions import Definition
from gitsnap.compare.fates import Fates
from gitsnap.compare.flags.lost_tests import loss_flag
from gitsnap.compare.flags.raised import REMOVED, SKIPPED, Raised
from gitsnap.compare.runs import Run
from gitsnap.compare.standing import is_evidence
from gitsnap.compare.trail import Trail
from gitsnap.store.records import Counts, RunScope


def fewer_test_flags(trail: Trail, known: Sequence[Raised]) -> Iterator[Raised]:
    """Yield a flag for each loss that the `known` flags about failing tests do not account for."""
    series: dict[frozenset[RunScope], list[tuple[int, Run, Counts]]] = {}
    for position, run in trail.runs_by_position():
        counts = run.result.counts
        if counts and not counts.aborted and is_evidence(run):
            series.setdefault(run.scopes, []).append((position, run, counts))
    losses = (raised for runs in series.values() for raised in _losses(trail, runs, known))
    # Two commands may show the same loss.
    yield from {(raised.flag, raised.until is None): raised for raised in losses}.values()


def _losses(trail: Trail, runs: list[tuple[int, Run, Counts]], known: Sequence[Raised]) -> Iterator[Raised]:
    start, _, old = runs[0]
    for index, (end, _, new) in enumerate(runs[1:], 1):
        fewer, more_skipped = old.total - new.total, new.skipped - old.skipped
        later = [(position, counts) for position, _, counts in runs[index + 1 :]]
        if fewer > 0 and new.failed and not Fates(trail, start, end).removed:
            continue  # it may have stopped at its first failure, so it is no baseline either
        if fewer > 0:
            back = [position for position, counts in later if counts.total >= old.total]
            yield from _loss(trail, REMOVED, fewer, range(start, end), back, known)
        if more_skipped > 0 > fewer:  # a new test that is skipped from the start takes nothing away
            more_skipped -= min(-fewer, sum(bool(test.skipped) for test in Fates(trail, start, end).added))
        # After a run that stopped early, tests that were always skipped come into view.
        came_into_view = old.failed and more_skipped <= -fewer
        if more_skipped > 0 and (not came_into_view or Fates(trail, start, end).newly_skipped):
            back = [
                position for position, counts in later if counts.skipped <= old.skipped and not counts.failed
            ]
            yield from _loss(trail, SKIPPED, more_skipped, range(start, end), back, known)
        start, old = end, new


def _loss(
    trail: Trail, code: str, number: int, between: range, recovered: list[int], known: Sequence[Raised]
) -> Iterator[Raised]:
    start, end = between.start, between.stop

    def lost(position: int) -> list[Definition]:
        fates = Fates(trail, start, position)
        return fates.removed if code == REMOVED else fates.newly_skipped

    told = [name for r in known if r.flag.code == code and start < r.since <= end for name in r.flag.tests]
    if len(told) >= number:
        return
    tests = [test for test in lost(end) if not any(test.name in name for name in told)]
    first = next((p for p in range(start + 1, end) if tests and tests[0] in lost(p)), end)
    # New tests can make the count up, but they bring no lost one back.
    until = next((position for position in recovered if {*tests}.isdisjoint(lost(position))), None)
    flag = loss_flag(code, number - len(told), tests, trail.moments[first].at)
    yield Raised(flag, end, until, number - len(told))
