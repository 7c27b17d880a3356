"""What the HTML page shows. None of this is public."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from gitsnap.model.log import FileChurn, LogRow
from gitsnap.model.records import BriefRecord, TestRun
from gitsnap.model.report import Report


class Churn(NamedTuple):
    files: int
    insertions: int
    deletions: int
    largest: tuple[FileChurn, ...]


@dataclass(kw_only=True, eq=False)
class TimelineEvent:
    """A record, or a `commit`, an `iteration` or `now`. Iterations and operations have events `inside`.

    `name` is what commands call it: a record's id, a commit's hash or an iteration's session.
    `trees` are the two that `churn` compares.
    """

    kind: str
    name: str
    session: str
    time: datetime
    message: str = ""
    number: int | None = None
    duration: str | None = None
    unfinished: bool = False
    trees: tuple[str, str] | None = None
    churn: Churn | None = None
    run: TestRun | None = None
    broke_tests: bool = False
    inside: list[TimelineEvent] = field(default_factory=list)

    def walk(self) -> Iterator[TimelineEvent]:
        yield self
        for event in self.inside:
            yield from event.walk()


class ReviewedBrief(NamedTuple):
    """The page's brief. `since` is what changed between it and the end of the span."""

    record: BriefRecord
    markdown: str
    since: Churn | None


class Review(NamedTuple):
    """The page's content. `timeline` is oldest first. `ends` name the span to `git snap diff`.

    `rows` are those of `log -p` within the span, oldest first.
    The flags tell of text that came from the private store, and so is in no other clone's page.
    """

    report: Report
    timeline: tuple[TimelineEvent, ...]
    brief: ReviewedBrief | None
    ends: tuple[str, ...]
    has_prompts: bool
    has_typed_commands: bool
    rows: tuple[LogRow, ...] = ()
