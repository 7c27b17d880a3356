"""Filling in the templates. Every value is escaped, and its control characters are spelled out."""

import base64
import hashlib
import re
import shlex
from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gitsnap.model.log import LogRow
from gitsnap.model.page import PAGE_OPENING
from gitsnap.model.review import Review
from gitsnap.render.html.brief import brief_html
from gitsnap.render.html.chart import chart_of
from gitsnap.render.html.diffs import MOST_CHANGED_LINES, MOST_FILES, Diff, shown_diffs, split_patch
from gitsnap.render.html.timeline import ShownRow, linked_flags, shown_rows
from gitsnap.render.log import others_mark
from gitsnap.render.outcome import outcome
from gitsnap.render.report import facts, file_totals, last_tree, subject
from gitsnap.render.text import clip, count, safe, size


def _as_text(value: object) -> object:
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _clock(time: datetime, layout: str = "%H:%M") -> str:
    return time.astimezone().strftime(layout)


def _tone(row: LogRow) -> str:
    """Return the colour of a row's test run: green only if the verdict at its end agrees."""
    if row.tests and not row.tests.success:
        return "fail"
    return "pass" if row.verdict and row.verdict.state == "passed" else "warn"


def _with_links(text: str, rows: Sequence[ShownRow]) -> Markup:
    """Return the text with each selector of a row as a link to it."""
    anchors = {shown.row.ref: shown.anchor for shown in rows}
    link = Markup('<a href="#{}">{}</a>')
    parts = re.split(r"(?<!\w)(@\d+)", safe(text))
    return Markup().join(
        link.format(anchors[p], p) if n % 2 and p in anchors else p for n, p in enumerate(parts)
    )


def review_page(review: Review) -> str:
    report, rows = review.report, shown_rows(review)
    command = f"git snap diff {shlex.join(review.ends)}"
    (whole,) = shown_diffs([Diff("file", command, report.files, split_patch(review.patch))])
    flags = linked_flags(report.flags, rows, whole)
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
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
        clip=clip,
        clock=_clock,
        counted=count,
        number="{:,}".format,
        others_mark=others_mark,
        outcome=outcome,
        last_tree=last_tree,
        subject=subject,
        size=size,
        tone=_tone,
        with_links=lambda text: _with_links(text, rows),
    )
    templates.globals.update(
        flagged={anchor for flag in flags for anchor in (flag.row, flag.file, flag.hunk)},
        most_files=MOST_FILES,
        most_lines=MOST_CHANGED_LINES,
    )
    return PAGE_OPENING + templates.get_template("page.html").render(
        review=review,
        report=report,
        evidence=report.test_evidence,
        flags=flags,
        facts=facts(report),
        file_totals=file_totals(report),
        chart=chart_of(rows),
        rows=rows,
        brief=brief_html(review.brief.markdown) if review.brief else "",
        whole=whole,
        ends=shlex.join(review.ends),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
