"""Which failures stand: each does until a later run that covers it passes."""

import re
from typing import NamedTuple

from gitsnap.compare.runs import Run
from gitsnap.compare.trail import Trail
from gitsnap.store.records import SWAPPED, RunScope


class Failure(NamedTuple):
    """A failed run at a `position` of the trail. `unrun` are its scopes that nothing has covered since."""

    run: Run
    position: int
    unrun: frozenset[RunScope]


def name_key(test: str) -> tuple[str, ...]:
    """Return what a test's name has in common between a console and a result file."""
    return tuple(word for word in re.findall(r"\w+", test) if word != "py")


def is_evidence(run: Run) -> bool:
    """Return whether a run can raise or clear a failure. One on a stash says nothing of the present code."""
    return not run.result.empty and run.result.untied != SWAPPED


def covered_scopes(later: Run, earlier: Run) -> frozenset[RunScope]:
    """Return the scopes of an earlier run whose tests a later one is known to include."""
    counts = later.result.counts
    asked = frozenset(filter(later.asks_for, earlier.scopes))
    if later.total < earlier.total:  # settings can narrow a run in ways that its command does not show
        return asked if later.result.success and len(earlier.scopes) > 1 else earlier.scopes & later.scopes
    passing = set(map(name_key, counts.passing)) if counts and earlier.failing else set()
    names_them_all = passing and passing.issuperset(map(name_key, earlier.failing))
    return earlier.scopes if names_them_all else asked


def standing_failures(trail: Trail) -> list[tuple[Failure, ...]]:
    """Return the failures that stand at each moment, oldest first."""
    standing: tuple[Failure, ...] = ()
    history = []
    for position, moment in enumerate(trail.moments):
        if (run := moment.run) and is_evidence(run):
            # A covering run that fails takes the earlier failure's place.
            left = (old._replace(unrun=old.unrun - covered_scopes(run, old.run)) for old in standing)
            standing = tuple(failure for failure in left if failure.unrun)
            if not run.result.success:
                standing += (Failure(run, position, run.scopes),)
        history.append(standing)
    return history
