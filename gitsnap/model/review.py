"""What the HTML page shows. None of this is public."""

from typing import NamedTuple

from gitsnap.model.log import LogRow
from gitsnap.model.records import BriefRecord
from gitsnap.model.report import Report


class ReviewedBrief(NamedTuple):
    """The page's brief. `files_since` changed between it and the end of the span."""

    record: BriefRecord
    markdown: str
    files_since: int


class Review(NamedTuple):
    """The page's content. `rows` are those of `log -p` within the span, oldest first.

    `ends` name the span to `git snap diff`. Prompts and typed commands come from the private store, and so
    are in no other clone's page. Only a session that was recorded `here` can be undone.
    """

    report: Report
    patch: str
    rows: tuple[LogRow, ...]
    brief: ReviewedBrief | None
    ends: tuple[str, ...]
    here: bool
    has_prompts: bool
    has_typed_commands: bool
