"""Everything that the HTML page shows of a span: its report, timeline and brief."""

import heapq
from itertools import groupby

from gitsnap.briefs.finding import FoundBrief
from gitsnap.compare.report import build_report
from gitsnap.compare.spans import Span
from gitsnap.compare.verdict import children_of
from gitsnap.git.churn import Pair, changed_lines
from gitsnap.git.process import Git
from gitsnap.history.log import LogQuery, log_rows
from gitsnap.history.timeline import Row, events_of
from gitsnap.model.base import moment
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.model.review import Churn, Review, ReviewedBrief
from gitsnap.store.catalog import read_catalog
from gitsnap.store.records import TestRunPart
from gitsnap.store.session import StoredSession
from gitsnap.store.views import brief_view

_NAMED_FILES = 5


def gather_review(span: Span) -> Review:
    report = build_report(span, with_patches=True)
    session = span.session
    children = children_of(session, read_catalog(session.repo.shared)) if span.whole else []
    # A merge, not a sort: within a session the numbers decide, since the clock may have been set back.
    rows = list(
        heapq.merge(*(_rows(span, s) for s in (session, *children)), key=lambda row: row.record.stamp.time)
    )
    timeline = events_of(span, rows, report.iterations)
    events = [event for top in timeline for event in top.walk()]
    brief = next((FoundBrief(*row) for row in reversed(rows) if row.record.kind == "brief"), None)
    pairs = [event.trees for event in events if event.trees]
    churn = _churn(span.objects.git, [*pairs, (brief.brief.tree, span.new.tree)] if brief else pairs)
    for event in events:
        event.churn = churn.get(event.trees) if event.trees else None
    return Review(
        report=report,
        timeline=tuple(timeline),
        brief=ReviewedBrief(brief_view(*brief), brief.markdown, churn.get((brief.brief.tree, span.new.tree)))
        if brief
        else None,
        ends=(session.name,) if span.whole else tuple(filter(None, (span.old.id, span.new.id))),
        has_prompts=any(event.kind == "turn" and event.message for event in events),
        has_typed_commands=any(
            row.record.kind == "test" and row.session.annex(row.record.id).command for row in rows
        ),
        rows=_log_within(span),
    )


def _log_within(span: Span) -> tuple[LogRow, ...]:
    rows = reversed(log_rows(span.session, LogQuery(patches=True)))
    start, end = moment(span.old.time), moment(span.new.time)
    return tuple(row for row in rows if span.whole or start <= row.timestamp <= end)


def _churn(git: Git, pairs: list[Pair]) -> dict[Pair, Churn]:
    found = {}
    for pair, rows in groupby(changed_lines(git, pairs), key=lambda row: row[0]):
        files = [FileChurn(*row[1:]) for row in rows]
        largest = heapq.nlargest(_NAMED_FILES, files, key=lambda file: file.insertions + file.deletions)
        insertions, deletions = sum(file.insertions for file in files), sum(file.deletions for file in files)
        found[pair] = Churn(len(files), insertions, deletions, tuple(largest))
    return found


def _rows(span: Span, session: StoredSession) -> list[Row]:
    """List the span's records, oldest first. Tests and briefs after its end count; later edits do not."""
    records = [*session.records("log"), *session.records("briefs", "brief")]
    end = next((record.stamp.seq for record in records if record.id == span.new.id), None)
    rows = []
    for record in sorted(records, key=lambda record: record.stamp.seq):
        late = end is not None and record.stamp.seq > end
        if span.whole:
            wanted = not late or record.kind in ("test", "brief")
        else:
            tests_the_end = record.kind == "test" and record.part(TestRunPart).snapshot == span.new.id
            wanted = tests_the_end or (not late and record.stamp.time >= span.old.time)
        if wanted:
            rows.append(Row(session, record))
    return rows
