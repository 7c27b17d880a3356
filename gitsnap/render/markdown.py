"""The report as Markdown, complete, for a pull request or a ticket."""

import re
from collections.abc import Iterable, Sequence

from gitsnap.model.report import Report
from gitsnap.render.outcome import judged_outcome
from gitsnap.render.report import (
    artifact_changes,
    break_note,
    facts,
    file_totals,
    line_counts,
    subject,
    verdict_lines,
)
from gitsnap.render.text import safe, size


def escaped(value: str) -> str:
    """Escape a name or a message, so that it can open no markup, link or table cell."""
    return re.sub(r"[\\`*\[\]<>|&~#!$@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", safe(value))


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(escaped(str(cell)) for cell in row) + " |" for row in rows]
    return ["", "| " + " | ".join(head) + " |", "|" + "---|" * len(head), *body] if body else []


def section(title: str, items: Iterable[str]) -> list[str]:
    bullets = [f"- {escaped(item)}" for item in items]
    return ["", f"## {title}", "", *bullets] if bullets else []


def report_markdown(report: Report) -> str:
    evidence = report.test_evidence
    summary = [
        *([("Goal", report.message)] if report.message else []),
        ("Duration", report.duration + (", still open" if report.open else "")),
        ("Tests", "; ".join(verdict_lines(report))),
        *([("Tests from", evidence.run.message)] if evidence else []),
        ("Files", file_totals(report)),
        ("Commits", str(report.commit_count)),
        *facts(report),
    ]
    lines = [f"# Session {escaped(subject(report))}", ""]
    lines += [f"- **{label}:** {escaped(text)}" for label, text in summary]
    lines += section("Look at", (f"{flag.at} {flag.message}" for flag in report.flags))
    if evidence:
        lines += section("Newly failing", evidence.newly_failing) + section("Failing", evidence.run.failing)
        lines += section("Fixed", evidence.fixed)
        lines += section("Changed since the tests", evidence.changed_since)
    if report.iterations:
        rows = (
            (
                row.session,
                f"{row.ref} {row.label}" + " (undone)" * row.undone,
                row.duration,
                row.file_count,
                row.commit_count,
                judged_outcome(row.tests, row.verdict) if row.tests else "",
                break_note(row),
            )
            for row in report.iterations
        )
        head = ("Session", "Did", "Duration", "Files", "Commits", "Tests", "")
        lines += ["", "## Iterations", *table(head, rows)]
    if report.files:
        files = (
            (f.status, f"{f.old_path} → {f.path}" if f.old_path else f.path, line_counts(f))
            for f in report.files
        )
        lines += ["", "## Files", *table(("Change", "File", "Lines"), files)]
    lines += section("Commits", report.commits) + section("Key files changed", report.key_files_changed)
    for word, paths in artifact_changes(report).items():
        lines += section(f"Artifacts {word}", paths)
    skips = (f"{s.path} ({s.reason}{f', {size(s.size)}' if s.size else ''})" for s in report.skipped)
    return "\n".join(lines + section("Skipped", skips) + section("Warnings", report.warnings))
