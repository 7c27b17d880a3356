"""Finding the first turn or iteration, and then step, after which a command fails."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitsnap.compare.spans import selected_span
from gitsnap.compare.suite_paths import is_test_file
from gitsnap.compare.timeline import Chapter, read_timeline
from gitsnap.errors import SnapError
from gitsnap.git.trees import differences
from gitsnap.history.past_runs import PastRunner, Trial, past_runner
from gitsnap.model.history import Bisection, Suspect
from gitsnap.repo.caller import Caller
from gitsnap.sessions.states import whole_tree
from gitsnap.store.selectors import Selected, resolve
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_log

_SKIP = 125
_ENDED_BY_SOMEONE = (129, 130, 137, 143)  # hang-up, Ctrl-C, kill and terminate say nothing of the code


class _Point(NamedTuple):
    """A state to test, and the change that led to it."""

    state: Selected
    suspect: Suspect
    chapter: Chapter | None = None


def _points(session: StoredSession, caller: Caller) -> list[_Point]:
    """Return the session's distinct states in order, from its pre to its last."""
    pre = session.snapshot(session.header.pre)
    points, tree = [_Point(Selected(session, pre), Suspect(ref="pre", label=""))], whole_tree(session, pre.id)
    with read_timeline(session) as (_, chapters):
        inner = {chapter.around: chapter for chapter in chapters if chapter.around}  # it has the steps
        for chapter in (
            chapter for chapter in chapters if chapter.trees[0] != chapter.trees[1] and not chapter.around
        ):
            if chapter.trees[0] != tree:
                between = Suspect(ref=chapter.before.id, label=f"changes before {chapter.ref}, in no turn")
                points.append(_Point(Selected(chapter.selected.session, chapter.before), between))
            points.append(
                _Point(
                    chapter.selected,
                    Suspect(ref=chapter.ref, label=chapter.label),
                    inner.get(chapter, chapter),
                )
            )
            tree = chapter.trees[1]
    last = resolve(session.repo, caller, f"{session.name}/last")
    with selected_span(last, last) as span:
        if span.new.tree != tree:
            points.append(_Point(last, Suspect(ref="last", label=f"changes after {points[-1].suspect.ref}")))
    return points


def _step_points(chapter: Chapter) -> Iterator[_Point]:
    session, own = chapter.selected.session, chapter.selected.turn
    turns = ([own] if own else session.records("log", "turn")) if chapter.ref.startswith("@") else []
    steps = [(t, n, step) for t in turns for n, step in enumerate(step_log(session, t.id).steps, 1)]
    for position, (turn, number, step) in enumerate(steps, 1):
        suspect = Suspect(ref=f"{chapter.ref}.{position}", label=step.label or step.owner, within=chapter.ref)
        yield _Point(Selected(session, turn, number), suspect)


def _changed_tests(start: Selected, end: Selected) -> tuple[str, ...]:
    """Return the test files of one state that a later one has changed or lacks."""
    with selected_span(start, end) as span:
        changes = differences(span.objects.git, span.old.tree, span.new.tree)
        return tuple(change.path for change in changes if change.old and is_test_file(change.path))


class _Search:
    def __init__(self, runner: PastRunner, tell: Callable[[str], None]) -> None:
        self._runner, self._tell = runner, tell
        self.runs = 0

    def fails(self, point: _Point, left: int) -> bool | None:
        """Return whether the command fails there, or None if it asks to skip."""
        ref, label = point.suspect.ref, point.suspect.label
        self._tell(f"Testing {ref}{f' ({label})' if label else ''}; about {left} more after this")
        run = self._runner.run(point.state, ref)
        self.runs += 1
        if run.exit_code in _ENDED_BY_SOMEONE:
            message = f"the command was killed at {ref} (exit {run.exit_code})"
            raise SnapError("interrupted", message, "the files are back; run it again")
        verdict = None if run.exit_code == _SKIP else not run.success
        self._tell(f"{ref} {'is skipped' if verdict is None else 'fails' if verdict else 'passes'}")
        return verdict

    def narrow(self, points: list[_Point], *, end_fails: bool) -> list[_Point]:
        """Return the first failing point, with the skipped ones just before it. None may be found failing.

        The state before the first is known to pass.
        """
        good, bad = -1, len(points) - end_fails
        skipped: set[int] = set()
        while untested := [place for place in range(good + 1, bad) if place not in skipped]:
            place = untested[len(untested) // 2]
            verdict = self.fails(points[place], len(untested).bit_length() - 1)
            if verdict is None:
                skipped.add(place)
            else:
                good, bad = (good, place) if verdict else (place, bad)
        return points[good + 1 : bad + 1] if bad < len(points) else []


def bisect(session: StoredSession, caller: Caller, trial: Trial, tell: Callable[[str], None]) -> Bisection:
    session.require_own()
    with past_runner(session.repo, caller, trial) as runner:
        search, points = _Search(runner, tell), _points(session, caller)
        left, skipped = max(0, len(points) - 2).bit_length(), []
        while points and (end_fails := search.fails(points[-1], left + 1)) is None:
            points.pop()
        if not points:
            raise SnapError("all-skipped", "the command skipped every state", "it must not always exit 125")
        if not end_fails:
            changed = () if trial.tests_from else _changed_tests(points[0].state, points[-1].state)
            return Bisection(first_bad=None, runs=search.runs, changed_tests=changed)
        start_fails = None
        while points[1:] and (start_fails := search.fails(points[0], left)) is None:
            skipped.append(points.pop(0))
        if start_fails is False:
            found = search.narrow(points[1:], end_fails=True)
        elif skipped:
            found = [*skipped, points[0]]
        else:
            hint = (
                "if the code that it tests came later, drop --tests-from and name no test file that is new"
                if trial.tests_from
                else "if its tests came later, add --tests-from last"
            ) + "; a command that exits 125 skips a state"
            raise SnapError("fails-at-start", f"the command fails already at {session.name}/pre", hint)
        if len(found) == 1 and (chapter := found[0].chapter):
            # Not all that an iteration changes need be in a step, so its last step is tested too.
            found = search.narrow(list(_step_points(chapter)), end_fails=False) or found
        suspects = tuple(point.suspect for point in found)
        return Bisection(first_bad=suspects[-1], runs=search.runs, candidates=suspects if found[1:] else ())
