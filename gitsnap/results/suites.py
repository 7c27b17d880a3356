"""Adds up the runs in one output. A run that was repeated gives way to its rerun."""

from typing import NamedTuple

from gitsnap.results.tally import Tally

# Older runs are folded into a sum, so no rerun replaces them any more.
MAX_OPEN_SUITES = 64


class Suite(NamedTuple):
    """A run, the environment or workspace that it ran in, and its command if the output shows it."""

    run: Tally
    place: str
    command: str


class Suites:
    """The runs so far. Parsers go on changing a run after they hand it in, so judging is left until last."""

    def __init__(self, command: str = "") -> None:
        self._command = command
        self._open: dict[Tally, Suite] = {}
        self._folded: dict[str, Tally] = {}

    def add(self, run: Tally, place: str, command: str) -> None:
        if run in self._open:
            return
        if run.sums_up:
            self._drop_parts_of(run, place)
        self._open[run] = Suite(run, place, command or self._command)
        if len(self._open) > MAX_OPEN_SUITES:
            self._fold_one()

    def whole(self) -> Tally | None:
        suites = list(self._open.values())
        standing = (suite.run for n, suite in enumerate(suites) if _stands(suite, suites[n + 1 :]))
        runs = [*self._folded.values(), *standing]
        types = sorted({run.type for run in runs if run.type})
        if not types:  # a failed script with no run in it says nothing about tests
            return None
        whole = Tally("+".join(types))
        for run in runs:
            whole.add(run)
        return whole

    def _drop_parts_of(self, whole: Tally, place: str) -> None:
        left = whole.total

        def is_part(run: Tally) -> bool:
            fits = run.type == whole.sums_up and not run.sums_up and run.total <= left
            return fits and (run.clean or not whole.clean)

        for run in [suite.run for suite in reversed(self._open.values()) if suite.place == place]:
            if not is_part(run):
                return
            left -= run.total
            del self._open[run]
        if whole.sums_up in self._folded and is_part(self._folded[whole.sums_up]):
            del self._folded[whole.sums_up]

    def _fold_one(self) -> None:
        suites = list(self._open.values())
        # One that looks aborted may only be slower than those that run beside it.
        oldest = next((n for n, suite in enumerate(suites[:-1]) if not suite.run.aborted), 0)
        run = self._open.pop(suites[oldest].run).run
        if _stands(suites[oldest], suites[oldest + 1 :]):
            self._folded.setdefault(run.type, Tally(run.type)).add(run)


def _stands(suite: Suite, later: list[Suite]) -> bool:
    return bool(suite.run.total or suite.run.aborted) and not any(_repeats(suite, other) for other in later)


def _repeats(earlier: Suite, later: Suite) -> bool:
    """Return whether the later run is the earlier suite again, whole."""
    old, new = earlier.run, later.run
    if earlier.place != later.place or old.type not in ("", new.type) or not new.total:
        return False
    if new.aborted and old.failed:  # it may have stopped before that test
        return False
    size = max(old.total, old.planned)
    if new.total < size and not new.counts_files:
        return False
    if old.files and new.files:
        return old.files.keys() <= new.files.keys()
    names = (new.passing, new.failing, new.skipped_names)
    if old.failed and old.failing:
        if all(any(test in listed for listed in names) for test in old.failing):
            return True
        if sum(map(len, names)) >= new.total and not new.failed:  # it names all its tests, and not those
            return False
    other_tests_fail = bool(old.failing and new.failing) and old.failing.keys().isdisjoint(new.failing)
    hides_a_failure = not old.clean and (new.clean or other_tests_fail)
    if hides_a_failure and not (earlier.command or earlier.place):  # it could as well be another suite
        return False
    size_is_known = bool(old.planned) or not old.aborted
    return earlier.command == later.command and (new.total == size or not size_is_known)
