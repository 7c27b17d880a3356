"""The timeline's wording, and which of its events the page has room for."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from gitsnap.model.review import TimelineEvent
from gitsnap.render.text import short_id

_MOST_EVENTS = 2500
_FOLD_FROM = 4
_TITLES = {"test": "Test run", "pre": "Start", "post": "End"}


class Break(NamedTuple):
    """An event that broke the tests, and the first later one whose tests passed."""

    broken: TimelineEvent
    mended: TimelineEvent | None


class ShownTimeline(NamedTuple):
    events: list[TimelineEvent]
    omitted: int


def title(event: TimelineEvent) -> str:
    word = _TITLES.get(event.kind, event.kind.capitalize())
    return f"{word} {event.number}" if event.number else word


def anchor(event: TimelineEvent) -> str:
    return f"{event.kind}-{event.number if event.kind == 'iteration' else event.name}"


def commands(event: TimelineEvent) -> list[str]:
    """Return what a reader may want to type next about an iteration or an operation."""
    if event.kind == "iteration":
        name = shlex.quote(event.name)
        return [f"git snap diff -s {name}", f"git snap rewind -s {name} pre"]
    if event.churn and event.kind in ("turn", "rewind"):
        return [f"git snap undo -s {shlex.quote(event.session)} {short_id(event.name)}"]
    return []


def breaks(timeline: Sequence[TimelineEvent]) -> list[Break]:
    """List the breaks that still stand, oldest first; then the mended ones, newest first."""
    found, mended = [], None
    for event in reversed(timeline):
        if event.broke_tests:
            found.append(Break(event, mended))
        elif event.run and event.run.success:
            mended = event
    return [b for b in reversed(found) if not b.mended] + [b for b in found if b.mended]


def _folded(events: Sequence[TimelineEvent]) -> list[TimelineEvent]:
    """Fold each long run of unlabelled checkpoints into one event that holds them."""
    shown = []
    for plain, group in groupby(events, lambda event: event.kind == "checkpoint" and not event.message):
        run = list(group)
        if plain and len(run) >= _FOLD_FROM:
            first, message = run[0], f"{len(run):,} in a row"
            shown.append(replace(first, kind="checkpoints", message=message, churn=None, inside=run))
        else:
            shown += [replace(event, inside=_folded(event.inside)) for event in run]
    return shown


def shown_timeline(timeline: Sequence[TimelineEvent]) -> ShownTimeline:
    """Fit the timeline to the page, keeping outer events before inner ones and newer before older."""
    room = _MOST_EVENTS

    def fitted(events: Sequence[TimelineEvent]) -> list[TimelineEvent]:
        nonlocal room
        kept = events[max(0, len(events) - room) :]
        room -= len(kept)
        return [replace(event, inside=fitted(event.inside)) for event in reversed(kept)][::-1]

    events = _folded(fitted(timeline))
    total = sum(1 for top in timeline for _ in top.walk())
    return ShownTimeline(events, omitted=total - (_MOST_EVENTS - room))
