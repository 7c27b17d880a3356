"""The geometry of the picture of churn and test results.

Columns are steps in their order, not minutes: one idle night would squeeze a day's work into a corner.
Across is in percent, so that the picture fits any width and its text keeps its size.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.model.records import TestRun
from gitsnap.model.review import TimelineEvent

_MOST_COLUMNS = 100
_FEWEST_SLOTS = 6
_TICKS = 6
_HEIGHT = 130


class Column(NamedTuple):
    """One bar of the chart. `run` is the last test run of its `events`."""

    events: Sequence[TimelineEvent]
    insertions: int
    deletions: int
    run: TestRun | None
    broke_tests: bool


class Chart(NamedTuple):
    """The layout: `slot` is a column's width, `scale` the pixels for one line, `zero` the axis's depth."""

    columns: list[Column]
    slot: float
    scale: float
    zero: int
    height: int
    most_added: int
    most_removed: int
    tick_every: int


def _steps(events: Sequence[TimelineEvent]) -> list[list[TimelineEvent]]:
    """Group each change with the test runs that followed it."""
    steps: list[list[TimelineEvent]] = []
    alone = sum(event.kind == "iteration" for event in events) == 1
    for event in events:
        if event.kind == "iteration" and alone:
            steps += _steps(event.inside)
        elif event.kind == "test" and steps and not any(earlier.run for earlier in steps[-1]):
            steps[-1].append(event)
        elif event.churn or event.run or event.kind in ("iteration", "turn"):
            steps.append([event])
    return steps


def _column(events: Sequence[TimelineEvent]) -> Column:
    return Column(
        events,
        insertions=sum(event.churn.insertions for event in events if event.churn),
        deletions=sum(event.churn.deletions for event in events if event.churn),
        run=next((event.run for event in reversed(events) if event.run), None),
        broke_tests=any(event.broke_tests for event in events),
    )


def chart_of(timeline: Sequence[TimelineEvent]) -> Chart | None:
    """Lay out the chart, or return None where there is no course of events to draw."""
    steps = _steps(timeline)
    if len(steps) < 2:
        return None
    each = math.ceil(len(steps) / _MOST_COLUMNS)
    columns = [
        _column([event for step in steps[first : first + each] for event in step])
        for first in range(0, len(steps), each)
    ]
    added, removed = max(c.insertions for c in columns), max(c.deletions for c in columns)
    scale = _HEIGHT / max(1, added + removed)
    slots = max(len(columns), _FEWEST_SLOTS)
    return Chart(
        columns,
        slot=100 / slots,
        scale=scale,
        zero=round(added * scale),
        height=_HEIGHT,
        most_added=added,
        most_removed=removed,
        tick_every=math.ceil(slots / _TICKS),
    )
