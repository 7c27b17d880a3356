"""Filling in the templates. Every value is escaped, and its control characters are spelled out."""

import shlex
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gitsnap.model.review import Review
from gitsnap.render.html.brief import brief_html
from gitsnap.render.html.chart import chart_of
from gitsnap.render.html.diffs import shown_files
from gitsnap.render.html.timeline import anchor, breaks, commands, shown_timeline, title
from gitsnap.render.report import facts, file_totals, freshness, outcome
from gitsnap.render.text import clip, count, safe, short_id, size


def _as_text(value: object) -> object:
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _clock(time: datetime, layout: str = "%H:%M") -> str:
    return time.astimezone().strftime(layout)


def review_page(review: Review) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        anchor=anchor,
        clip=clip,
        clock=_clock,
        commands=commands,
        counted=count,
        heading=title,
        number="{:,}".format,
        outcome=outcome,
        short_id=short_id,
        size=size,
    )
    report = review.report
    evidence = report.test_evidence
    return templates.get_template("page.html").render(
        review=review,
        report=report,
        evidence=evidence,
        freshness=freshness(evidence, open_session=report.open) if evidence else "",
        breaks=breaks(review.timeline),
        facts=facts(report),
        file_totals=file_totals(report),
        chart=chart_of(review.timeline),
        timeline=shown_timeline(review.timeline),
        brief=brief_html(review.brief.markdown) if review.brief else "",
        files=shown_files(report.files),
        ends=shlex.join(review.ends),
    )
