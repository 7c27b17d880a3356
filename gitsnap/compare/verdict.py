"""The verdict at any moment of a trail."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gitsnap.capture.uncovered import unseen_changes
from gitsnap.compare.flags.raised import Raised
from gitsnap.compare.runs import Run, changed_since, skips_changed_since, without_by_products
from gitsnap.compare.standing import Failure, is_evidence, standing_failures
from gitsnap.compare.trail import Trail
from gitsnap.compare.wording import break_text, counted, listed, short_name
from gitsnap.errors import first_few
from gitsnap.model.verdict import (
    DOUBTFUL,
    DOUBTING_CODES,
    FAILED,
    LAST_RUN_FAILED,
    NONE,
    OUTSIDE_ROUNDS,
    PASSED,
    STALE,
    Verdict,
)
from gitsnap.store.records import RunScope

_LONGEST_COMMAND = 40
_MOST_BREAKS = 3
_FAIL_FAST = re.compile(r"\s(-[qvs]*x[qvs]*|--exitfirst|--maxfail|--?fail-?fast|--bail)\b")


class Verdicts:
    """Weighs a trail's runs and flags. If `shareable`, its reasons quote no command, file or parameter."""

    def __init__(self, trail: Trail, raised: Sequence[Raised], *, shareable: bool = False) -> None:
        self._trail = trail
        self._shareable = shareable
        self._command = (lambda _: "a test command") if shareable else _command
        self._doubts = [one for one in raised if one.flag.code in DOUBTING_CODES]
        self._runs = [(position, run) for position, run in trail.runs_by_position()]
        self._changed: dict[tuple[int, int], tuple[str, ...] | None] = {}
        self.standing = standing_failures(trail)

    def at(self, now: int) -> Verdict:
        runs = [(position, run) for position, run in self._runs if position <= now]
        if not runs or not runs[-1][0]:  # the baseline is another session's
            return Verdict(state=NONE)
        # A linter, or a run on a stash, does not speak for the tests unless nothing else does.
        telling = [pair for pair in runs if is_evidence(pair[1]) and not pair[1].is_linter]
        position, last = (telling or runs)[-1]
        standing, changed = self.standing[now], self.changed(position, now)
        staleness = [] if changed == () else [_staleness(last, changed, self._shareable)]
        doubts = list(self.lost_tests(now))
        failed = [
            one for one in standing if one.position >= position or self.changed(one.position, now) == ()
        ]
        if failed:
            others = [self._failure_text(one) for one in reversed(standing) if one.run is not runs[-1][1]]
            reasons = (*others, *doubts, *staleness, *self._break_texts(now))
            return Verdict(state=FAILED, reasons=reasons or (LAST_RUN_FAILED,))
        doubts = [*map(self._failure_text, reversed(standing)), *doubts]
        if _ran_no_test(last, [run for _, run in runs]) or runs[-1][1].result.empty:
            doubts.insert(0, "no test ran")
        if doubts or staleness:
            return Verdict(state=DOUBTFUL if doubts else STALE, reasons=(*doubts, *staleness))
        span = self._trail.span
        unseen = unseen_changes(
            span.new.detail, span.new.inner, in_repository=span.session.repo.in_repository
        )
        return Verdict(state=PASSED, reasons=(*self._partial(telling, now), *unseen))

    def changed(self, position: int, now: int) -> tuple[str, ...] | None:
        """Return what changed since the run at `position`, or None if its tree is not known."""
        trail, run = self._trail, self._trail.moments[position].run
        assert run is not None
        if (position, now) not in self._changed:
            span, found = trail.span, None
            if now == len(trail.moments) - 1:
                found = changed_since(span.objects, run, span.new.tree, span.new.detail.skipped)
            elif not run.result.untied:
                paths = [change.path for change in trail.changes(position, now)]
                found = without_by_products(span.objects, run, (*paths, *run.result.edited_after))
                if not found and (snapshot := trail.moments[now].snapshot):
                    skips = skips_changed_since(span.objects, run, *snapshot)
                    found = without_by_products(span.objects, run, skips)
            self._changed[position, now] = found
        return self._changed[position, now]

    def _failure_text(self, failure: Failure) -> str:
        run, at = failure.run, self._trail.moments[failure.position].at
        names = [short_name(name, shareable=self._shareable) for name in run.failing]
        what = listed(names, most=2) or self._command(run)
        where = "before the session" if not failure.position else f"{'in' if at[0] == '@' else 'at'} {at}"
        rerun = f"{self._command(run)} has" if run.failing else "has"
        return f"{what} failed {where}{',' * bool(run.failing)} and {rerun} not passed since"

    def lost_tests(self, now: int) -> Iterator[str]:
        """Yield the reason that counts the removed, skipped and changed tests, if there are any."""
        flags = Counter[str]()
        for raised in self._doubts:
            flags[raised.flag.code] += raised.is_up(now) * (raised.lost or len(raised.flag.tests))
        parts = [(flags[code], code.removeprefix("test-")) for code in DOUBTING_CODES if flags[code]]
        if parts:
            (number, word), *others = parts
            first = f"{counted(number, 'test')} {'was' if number == 1 else 'were'} {word}"
            yield listed([first, *(f"{number} {word}" for number, word in others)])

    def _partial(self, runs: list[tuple[int, Run]], now: int) -> Iterator[str]:
        """Yield a remark if a larger run than the last was not repeated on this tree."""
        position, largest = max(reversed(runs), key=lambda pair: pair[1].total)
        repeated = any(all(map(run.asks_for, largest.scopes)) for at, run in runs if at > position)
        if largest is not runs[-1][1] and not repeated and self.changed(position, now) != ():
            size = counted(largest.total, "test")
            yield f"{self._command(largest)} ({size}) ran only before the last changes"

    def _break_texts(self, now: int) -> Iterator[str]:
        """Yield where the tests that fail now broke, oldest first. A break that was mended is left out."""
        unexplained = _failing(failure.run for failure in self.standing[now])
        breaks: list[tuple[str, ...]] = []
        for at, positions in reversed(self._trail.rounds.items()):
            if positions[-1] > now:
                continue
            if not self.standing[positions[-1]] or (breaks and not unexplained):
                break
            suspects, names = self._break(at)
            if suspects and (names & unexplained or not names or not unexplained):
                breaks.insert(0, suspects)
                unexplained -= names
        tested = {self._trail.moments[position].at for position, _ in self._runs}
        for number, suspects in enumerate(dict.fromkeys(breaks)):
            if number == _MOST_BREAKS:
                yield "more broke later"
                return
            rounds = [at for at in suspects if at != OUTSIDE_ROUNDS]
            kind = "iterations" if self._trail.iterations else "turns"
            text = break_text(
                rounds, [at for at in rounds if at not in tested], kind * (OUTSIDE_ROUNDS in suspects)
            )
            yield "more " * bool(number) + text

    def broke_in(self, at: str) -> tuple[str, ...]:
        """If a round ends with a new failure, return the suspects, unless no round is among them."""
        suspects = self._break(at)[0]
        return () if suspects == (OUTSIDE_ROUNDS,) else suspects

    def _break(self, at: str) -> tuple[tuple[str, ...], set[str]]:
        """Return the suspects of a round's new failure, and the tests that began to fail."""
        trail, positions = self._trail, self._trail.rounds[at]
        failures = [failure for failure in self.standing[positions[-1]] if failure.position in positions]
        earlier = [pair for pair in self._runs if pair[0] < positions.start and is_evidence(pair[1])]
        if not failures or not (earlier or trail.earlier):  # they may have been failing all along
            return (), set()
        run = failures[0].run
        baseline = [trail.earlier] if trail.earlier else []
        short = set(stopped_short([*baseline, *(other for _, other in earlier)], run))
        whole = [pair for pair in earlier if pair[1] not in short]
        before = [failure.run for failure in self.standing[positions.start - 1]]
        # What failed before a run that stopped short may have been failing ever since.
        if whole:
            before += (failure.run for failure in self.standing[whole[-1][0]])
        else:
            before += (other for other in baseline if not other.result.success)
        known = _failing(before)
        names = _failing(failure.run for failure in failures) - known
        if before and not (known and names):
            return (), set()
        starts = [p for p, other in whole if all(map(other.asks_for, run.scopes))]
        starts = starts or [p for p, other in whole if not may_have_left_out(other, run)]
        if not starts and all(other in short or may_have_left_out(other, run) for other in baseline):
            return (), set()
        start = max(starts, default=0)
        changers = dict.fromkeys(
            trail.moments[position].at
            for position in range(start + 1, failures[0].position + 1)
            if without_by_products(
                trail.span.objects, run, (change.path for change in trail.arrivals[position])
            )
        )
        suspects = [one for one in changers if one in trail.rounds]
        if len(suspects) < len(changers) or (not starts and self._changed_before_the_start()):
            suspects.append(OUTSIDE_ROUNDS)
        return tuple(suspects) or (at,), names

    def _changed_before_the_start(self) -> bool:
        """Return whether files changed between the previous session's last run and this one's pre."""
        span, earlier = self._trail.span, self._trail.earlier
        if not span.whole or not earlier:
            return False
        return bool(changed_since(span.objects, earlier, span.old.tree, span.old.detail.skipped))


def _failing(runs: Iterable[Run]) -> set[str]:
    return {name for run in runs for name in run.failing}


def stopped_short(earlier: Iterable[Run], run: Run) -> Iterator[Run]:
    """Yield the failed runs that may have ended before a later one's failure, as at an import error."""
    usual: dict[frozenset[RunScope], int] = {}
    for other in earlier:
        counts = other.result.counts
        may_be_short = counts and not other.result.success and other.total < run.total
        shrank = other.total < usual.get(other.scopes, 0)
        if may_be_short and (shrank or (counts and counts.aborted) or _FAIL_FAST.search(other.view.message)):
            yield other
        else:
            usual[other.scopes] = other.total


def may_have_left_out(earlier: Run, run: Run) -> bool:
    """Return whether an earlier run was smaller, or of another part of the suite."""
    if all(map(earlier.asks_for, run.scopes)):
        return False
    same_suite = {scope.suite for scope in earlier.scopes} & {scope.suite for scope in run.scopes}
    is_beside = bool(same_suite) and not all(map(run.asks_for, earlier.scopes))
    return is_beside or 0 < earlier.total < run.total


def _command(run: Run) -> str:
    text = " ".join(run.view.message.split())
    return f"`{text if len(text) <= _LONGEST_COMMAND else text[: _LONGEST_COMMAND - 3] + '...'}`"


def _staleness(run: Run, changed: tuple[str, ...] | None, shareable: bool) -> str:
    if changed is None:
        return "the tested tree is not known" if run.result.untied else "the tested tree is no longer stored"
    when = "during or since the run" if run.result.source != "file" and run.result.edited_after else "since"
    return f"{counted(len(changed), 'file')} changed {when}" + (
        "" if shareable else f": {first_few(changed)}"
    )


def _ran_no_test(last: Run, runs: list[Run]) -> bool:
    if counts := last.result.counts:
        return not counts.passed and not counts.failed
    # Some runners count only when they fail, so only an earlier pass shows that counts are missing.
    used_to_count = any(run.result.success and run.total and run.scopes == last.scopes for run in runs)
    return last.result.empty or last.is_linter or used_to_count
