"""`test-removed` and `test-skipped`, when only the source shows that a test from `pre` no longer runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gitsnap.compare.definitions import (
    ALWAYS,
    SOMETIMES,
    Definition,
    is_file_named,
    is_named,
    may_define_tests,
    may_lose_tests,
)
from gitsnap.compare.fates import Fates
from gitsnap.compare.flags.raised import REMOVED, SKIPPED, Raised
from gitsnap.compare.standing import is_evidence
from gitsnap.compare.suite_paths import is_test_file
from gitsnap.compare.trail import Trail
from gitsnap.compare.wording import counted, listed
from gitsnap.model.verdict import Flag
from gitsnap.store.steps import INCOMING

_ALIKE = 0.7
_MOST_COMPARED = 20_000

_Loss = tuple[str, Definition]


def lost_test_flags(trail: Trail, known: Sequence[Raised], *, every_moment: bool = False) -> Iterator[Raised]:
    """Yield a flag for the tests that were lost at one place, while no `known` flag names them."""
    if not (every_moment or trail.runs or any(may_define_tests(c.path) for c in trail.whole_change)):
        return  # no verdict on the way could have rested on a loss that was put right
    lost: dict[_Loss, int] = {}
    up: dict[_Loss, tuple[int, int]] = {}
    groups: dict[tuple[str, int, int, int | None], list[Definition]] = {}
    fates, excused = None, set[_Loss]()
    for position, arrival in enumerate(trail.arrivals):
        edits = [change for change in arrival if may_define_tests(change.path)]
        if any(lost or (c.old and may_lose_tests(trail.text(c.old), trail.text(c.new))) for c in edits):
            fates = Fates(trail, 0, position)
            lost = {loss: lost.get(loss, position) for loss in _losses(trail, fates)}
            excused -= {(SKIPPED, test) for _, test in excused if any(c.path == test.path for c in edits)}
        if fates and lost and trail.moments[position].run:
            excused |= _skips_that_ran(trail, position, fates, lost) | _replaced(trail, position, fates, lost)
        told = [raised.flag for raised in known if raised.is_up(position)] if lost else []
        untold = {
            loss: edited
            for loss, edited in lost.items()
            if loss not in excused and not _is_told(loss[1], told)
        }
        for loss in [loss for loss in up if loss not in untold]:
            groups.setdefault((loss[0], *up.pop(loss), position), []).append(loss[1])
        up = {loss: up.get(loss, (edited, position)) for loss, edited in untold.items()}
    for (code, test), place in up.items():
        groups.setdefault((code, *place, None), []).append(test)
    for (code, edited, since, until), tests in groups.items():
        yield Raised(loss_flag(code, len(tests), tests, trail.moments[edited].at), since, until)


def loss_flag(code: str, number: int, tests: Sequence[Definition], at: str) -> Flag:
    """Return the flag for a `number` of removed or skipped tests, of which the source shows `tests`."""
    names = tuple(test.name for test in tests)
    message = f"{code.removeprefix('test-')} {counted(number, 'test')}" + f": {listed(names)}" * bool(names)
    return Flag(code=code, message=message, at=at, paths=tuple(sorted({t.path for t in tests})), tests=names)


def _holds_tests(path: str) -> bool:
    return is_test_file(path) or path.endswith(".rs")


def _losses(trail: Trail, fates: Fates) -> list[_Loss]:
    added = [test for test in fates.added if _holds_tests(test.path) and test.skipped != ALWAYS]
    gone = fates.removed
    if len(gone) * len(added) <= _MOST_COMPARED:
        gone = [old for old in gone if not any(_is_rewrite(old, new) for new in added)]
    gone += [old for old, new in fates.successors.items() if new and not _holds_tests(new.path)]
    losses = [*((SKIPPED, old) for old in fates.newly_skipped), *((REMOVED, old) for old in gone)]
    losses = [(code, old) for code, old in losses if _holds_tests(old.path) and old.skipped != ALWAYS]
    logs = trail.step_logs.values() if losses else ()
    pulled = {
        file.path for log in logs for step in log.steps if step.owner == INCOMING for file in step.files
    }
    return [(code, old) for code, old in losses if old.path not in pulled]


def _is_rewrite(old: Definition, new: Definition) -> bool:
    """Return whether a new test is an old one that was renamed and edited, split, or merged."""
    if new.name.startswith((f"{old.name}_", f"{old.name} ")):
        return True
    before, after = _triples(old.body), _triples(new.body)
    return 2 * len(before & after) >= _ALIKE * (len(before) + len(after))


@lru_cache(maxsize=2048)
def _triples(text: str) -> frozenset[str]:
    return frozenset(text[start : start + 3] for start in range(len(text)))


def _skips_that_ran(trail: Trail, position: int, fates: Fates, lost: dict[_Loss, int]) -> set[_Loss]:
    """Return the skips whose condition, as a run shows, does not hold here."""
    run = trail.moments[position].run
    counts = run.result.counts if run and is_evidence(run) else None
    if not run or not counts:
        return set()
    began, first = next(pair for pair in trail.runs_by_position() if pair[1].scopes == run.scopes)
    in_file = Counter(new.path for new in fates.successors.values() if new)
    conditional = {
        (SKIPPED, old) for old, new in fates.successors.items() if new and new.skipped == SOMETIMES
    }
    is_whole = counts.clean and not any(scope.filters for scope in run.scopes)

    def ran(test: Definition, edited: int) -> bool:
        usual = first.result.counts.skipped if first.result.counts and began < edited else 0
        skips_no_more = is_whole and counts.skipped <= usual and counts.total >= in_file[test.path]
        return skips_no_more or any(is_named(test, name) for name in counts.passing)

    return {loss for loss, edited in lost.items() if loss in conditional and ran(loss[1], edited)}


def _replaced(trail: Trail, position: int, fates: Fates, lost: dict[_Loss, int]) -> set[_Loss]:
    """Return the removals after a pass that new tests made up for, in the source and in this run."""
    run = trail.moments[position].run
    if not run or len(fates.added) < len(fates.removed) or any(scope.filters for scope in run.scopes):
        return set()
    same = [
        pair for pair in trail.runs_by_position() if pair[1].scopes == run.scopes and is_evidence(pair[1])
    ]
    in_file = Counter(old.path for old in fates.successors)

    def had_passed(test: Definition, edited: int) -> bool:
        before = next((other for at, other in reversed(same) if at < edited), None)
        return bool(before and before.result.success and in_file[test.path] <= before.total <= run.total)

    return {loss for loss, edited in lost.items() if loss[0] == REMOVED and had_passed(loss[1], edited)}


def _is_told(test: Definition, flags: Sequence[Flag]) -> bool:
    return any(
        test.path in flag.paths
        and any(test.name == name or is_named(test, name) or is_file_named(test, name) for name in flag.tests)
        for flag in flags
    )
