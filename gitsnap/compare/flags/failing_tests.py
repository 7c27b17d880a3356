"""`test-removed`, `test-skipped` and `test-changed`, for a test that had failed."""

from collections.abc import Callable, Iterator
from functools import cache

from gitsnap.compare.definitions import is_named, may_define_tests
from gitsnap.compare.fates import Fates
from gitsnap.compare.flags.raised import CHANGED, REMOVED, SKIPPED, Raised
from gitsnap.compare.runs import Run
from gitsnap.compare.standing import covered_scopes, is_evidence, name_key
from gitsnap.compare.suite_paths import is_test_file
from gitsnap.compare.support_files import altered_support, only_suite_changed, weakened_helpers
from gitsnap.compare.trail import Trail
from gitsnap.compare.wording import listed, short_name
from gitsnap.model.verdict import Flag

_MESSAGES = {
    REMOVED: "removed {}, failing since {}",
    SKIPPED: "skipped {}, failing since {}",
    CHANGED: "changed {}, failing since {}, and then it passed",
}
_BY_SUPPORT = "changed {2}, and then {0} passed, failing since {1}"
_IN_SMALLER_RUN = "changed {2}, and then {0}, failing since {1}, passed or no longer ran"
_MOST_FOLLOWED = 200


class _Followed:
    """A test from its first failure until it passes as it was."""

    def __init__(self, name: str, run: Run, failed: int) -> None:
        self.name, self.run, self.failed = name, run, failed
        self.path = ""
        self.edit = ""  # the code that its source alone suggests
        self.edited = failed
        self.outcome = "failed"  # or passed, or a code that a run's own names suggest
        self.last_failed = failed
        self.support: tuple[str, ...] = ()  # the suite's files whose change may have made it pass

    @property
    def code(self) -> str:
        if self.edit in (REMOVED, SKIPPED) and (self.edit, self.outcome) != (SKIPPED, "named as passing"):
            return self.edit
        if self.outcome in _MESSAGES:
            return self.outcome
        return CHANGED if (self.edit or self.support) and self.outcome != "failed" else ""


def failing_test_flags(trail: Trail, *, shareable: bool = False) -> Iterator[Raised]:
    """Yield a flag for the tests that stopped failing in one way at one place."""
    groups: dict[tuple[str, str, str, tuple[str, ...], int, int | None], list[tuple[str, str]]] = {}
    unsure = set()
    for test, code, at, path, support, since, until in _findings(trail):
        if (run := trail.moments[since].run) and _may_not_have_run(test, run):
            unsure.add(test.name)
        key = (code, at, trail.moments[test.failed].at, support, since, until)
        groups.setdefault(key, []).append((test.name, path))
    for (code, at, failed_at, support, since, until), tests in groups.items():
        names, paths = zip(*tests, strict=True)
        by_support = _BY_SUPPORT if unsure.isdisjoint(names) else _IN_SMALLER_RUN
        template = by_support if support else _MESSAGES[code]
        shown = [short_name(name, shareable=shareable) for name in names]
        message = template.format(listed(shown), failed_at, support and listed(support))
        paths = support or tuple(sorted({*paths} - {""}))
        flag = Flag(code=code, message=message, at=at, paths=paths, tests=names)
        yield Raised(flag, since, until)


def _may_not_have_run(test: _Followed, run: Run) -> bool:
    counts = run.result.counts
    return bool(counts and run.total < test.run.total and test.name not in counts.passing)


def _findings(trail: Trail) -> Iterator[tuple[_Followed, str, str, str, tuple[str, ...], int, int | None]]:
    fates = cache(lambda start, end: Fates(trail, start, end))
    followed: dict[str, _Followed] = {}
    up: dict[str, tuple[_Followed, str, str, str, tuple[str, ...], int]] = {}
    for position, moment in enumerate(trail.moments):
        run = moment.run if moment.run and is_evidence(moment.run) else None
        arrived = [change.path for change in trail.arrivals[position]] if followed else []
        edited = any(may_define_tests(path) or is_test_file(path) for path in arrived)
        for test in list(followed.values()) if edited or run else ():
            if edited:
                _read_source(test, position, fates(test.failed, position), fates(0, position))
            was_failing = test.outcome == "failed"
            if run:
                _read_run(test, run)
            if run and test.name in run.failing:
                test.last_failed, test.support = position, ()
            elif test.support and edited:
                still = altered_support(trail, test.name, test.last_failed, position, suspected=True)
                still += weakened_helpers(trail, test.name, test.last_failed, position)
                test.support = tuple(path for path in test.support if path in still)
            elif was_failing and test.outcome != "failed" and not test.code:
                _read_support(trail, test, position, fates)
            if test.name in up and up[test.name][1] != test.code:
                yield (*up.pop(test.name), position)
            if test.code and test.name not in up:
                paths = () if test.edit or test.code != CHANGED else test.support
                at = trail.moments[test.edited if test.edit else _last_edit(trail, paths, position)].at
                up[test.name] = (test, test.code, at, test.path, paths, position)
            elif not test.code and test.outcome != "failed":
                del followed[test.name]
        for name in run.failing[:_MOST_FOLLOWED] if run else ():
            assert run
            followed.setdefault(name, _Followed(name, run, position))
    yield from ((*finding, None) for finding in up.values())


def _read_support(trail: Trail, test: _Followed, position: int, fates: Callable[[int, int], Fates]) -> None:
    """Judge a first pass. A file that did not load, and a test that this session wrote, are its to mend."""
    is_a_file = "._FailedTest." in test.name or ("::" not in test.name and may_define_tests(test.name))
    if is_a_file:
        return
    find = altered_support if only_suite_changed(trail, test.last_failed, position) else weakened_helpers
    found = find(trail, test.name, test.last_failed, position)
    if found and not any(is_named(new, test.name) for new in fates(0, position).added):
        test.support = tuple(found)


def _last_edit(trail: Trail, paths: tuple[str, ...], position: int) -> int:
    earlier = range(position, 0, -1) if paths else ()
    return next((at for at in earlier if any(c.path in paths for c in trail.arrivals[at])), position)


def _read_source(test: _Followed, position: int, since_failure: Fates, since_pre: Fates) -> None:
    edit = ""
    if sides := since_failure.of(test.name):
        old, new = sides
        test.path = old.path
        if new is None:
            edit = REMOVED
        elif new.skipped > old.skipped:
            edit = SKIPPED
        elif since_failure.differ(old, new):
            # A test that this session wrote is its own to correct, and so is an edit that it takes back.
            originals = [first for first, now in since_pre.successors.items() if now == new]
            edit = CHANGED if originals and since_pre.differ(originals[0], new) else ""
    if edit != test.edit:
        test.edit, test.edited = edit, position


def _read_run(test: _Followed, run: Run) -> None:
    counts, key = run.result.counts, name_key(test.name)
    if test.name in run.failing:
        test.outcome = "failed"
    elif counts and test.name in counts.skipped_names:
        test.outcome = SKIPPED
    elif counts and test.name in counts.passing:
        test.outcome = "named as passing"
    elif covered_scopes(run, test.run) and (run.result.success or _names_every_failure(run, test.run)):
        names_all = counts and counts.passing and len(counts.passing) == counts.passed
        # A failure may also be a file that did not load, and a test may have moved to another file.
        is_known = counts and any(
            {*key[-1:]} <= {*name_key(n)} for n in (*counts.passing, *counts.skipped_names)
        )
        is_gone = names_all and not is_known and not test.path and run.total <= test.run.total
        test.outcome = REMOVED if is_gone and run.scopes == test.run.scopes else "passed"


def _names_every_failure(run: Run, earlier: Run) -> bool:
    """Return whether a failed run went far enough for a test that it does not name to have passed."""
    counts = run.result.counts
    is_whole = counts and not counts.aborted and len(counts.failing) >= counts.failed > 0
    return bool(is_whole and counts and counts.passed and run.total >= earlier.total - len(earlier.failing))
