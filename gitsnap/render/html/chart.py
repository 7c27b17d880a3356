"""The geometry of the picture of churn and test results.

Columns are rows in their order, not minutes: one idle night would squeeze a day's work into a corner.
Across is in percent, so that the picture fits any width and its text keeps its size.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.model.log import LogRow
from gitsnap.render.html.timeline import ShownRow

_MOST_COLUMNS = 100
_FEWEST_SLOTS = 6
_FEWEST_ROWS = 3
_TICKS = 16
_HEIGHT = 90


class Column(NamedTuple):
    """One bar of the chart. `tested` is the last of its `rows` that ran tests."""

    rows: Sequence[ShownRow]
    insertions: int
    deletions: int
    tested: LogRow | None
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


def _column(rows: Sequence[ShownRow]) -> Column:
    return Column(
        rows,
        insertions=sum(shown.row.insertions for shown in rows),
        deletions=sum(shown.row.deletions for shown in rows),
        tested=next((shown.row for shown in reversed(rows) if shown.row.tests), None),
        broke_tests=any(shown.broke_tests for shown in rows),
    )


def chart_of(rows: Sequence[ShownRow]) -> Chart | None:
    """Lay out the chart, or return None where there is no course of events to draw."""
    if len(rows) < _FEWEST_ROWS:
        return None
    each = math.ceil(len(rows) / _MOST_COLUMNS)
    columns = [_column(rows[first : first + each]) for first in range(0, len(rows), each)]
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
