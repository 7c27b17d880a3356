"""Everything that the HTML page shows of a span: its report, patch, timeline and brief."""

from gitsnap.briefs.finding import FoundBrief
from gitsnap.compare.own_pages import own_pages
from gitsnap.compare.report import build_report
from gitsnap.compare.spans import Span, as_part_of_loop
from gitsnap.git.churn import changed_lines
from gitsnap.git.pairs import pair_patches
from gitsnap.git.trees import differences, patch_tree
from gitsnap.history.log import log_rows
from gitsnap.history.log_search import LogQuery
from gitsnap.model.base import moment
from gitsnap.model.log import LogRow
from gitsnap.model.review import Review, ReviewedBrief
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.session import StoredSession
from gitsnap.store.views import brief_view


def gather_review(span: Span) -> Review:
    span = _without_own_pages(span)
    report = build_report(span)
    span = as_part_of_loop(span, read_catalog(span.session.repo.shared))
    session, rows = span.session, _rows_within(span)
    children = (load_readable(session.repo, row.session) for row in report.iterations)
    sessions = [session, *filter(None, children)]
    trees = span.old.tree, span.new.tree
    return Review(
        report=report,
        patch=pair_patches(span.objects.git, [trees]).get(trees, ""),
        rows=rows,
        brief=_newest_brief(span, sessions),
        ends=(session.name,) if span.whole else tuple(filter(None, (span.old.id, span.new.id))),
        here=session.here,
        has_prompts=any(row.prompt for row in rows),
        has_typed_commands=any(
            owner.annex(run.id).command
            for owner in sessions
            if owner.header.test
            for run in owner.records("log", "test")
        ),
    )


def _without_own_pages(span: Span) -> Span:
    """Leave out of the present state the file that this page is going to, and earlier pages."""
    if span.new.id is not None:
        return span
    objects, trees = span.objects, (span.old.tree, span.new.tree)
    before = {change.path: change.old for change in differences(objects.git, *trees)}
    pages = own_pages(objects, trees, before.keys() & span.new.detail.untracked)
    if not pages:
        return span
    tree = patch_tree(objects, span.new.tree, {path: before[path] for path in pages})
    objects.flush()
    return span._replace(new=span.new._replace(tree=tree))


def _rows_within(span: Span) -> tuple[LogRow, ...]:
    rows = reversed(log_rows(span.session, LogQuery(patches=True)))
    start, end = moment(span.old.time), moment(span.new.time)
    return tuple(row for row in rows if span.whole or start <= row.timestamp <= end)


def _newest_brief(span: Span, sessions: list[StoredSession]) -> ReviewedBrief | None:
    briefs = [
        FoundBrief(session, record)
        for session in sessions
        for record in session.records("briefs", "brief")
        if span.whole or span.old.time <= record.stamp.time <= span.new.time
    ]
    if not briefs:
        return None
    found = max(briefs, key=lambda brief: brief.brief.number)
    since = changed_lines(span.objects.git, [found.trees_up_to(span.new)])
    return ReviewedBrief(brief_view(*found), found.markdown, len(since))
