"""The report as Markdown, complete, for a pull request or a ticket."""

import re
from collections.abc import Iterable, Sequence

from gitsnap.model.report import Report
from gitsnap.render.report import facts, file_totals, freshness, line_counts, outcome
from gitsnap.render.text import safe, size


def _text(value: str) -> str:
    """Escaped, so that a name or a message can open no markup, link or table cell."""
    return re.sub(r"[\\`*\[\]<>|&~#!$@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", safe(value))


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(_text(str(cell)) for cell in row) + " |" for row in rows]
    return ["", "| " + " | ".join(head) + " |", "|" + "---|" * len(head), *body] if body else []


def _section(title: str, items: Iterable[str]) -> list[str]:
    bullets = [f"- {_text(item)}" for item in items]
    return ["", f"## {title}", "", *bullets] if bullets else []


def report_markdown(report: Report) -> str:
    evidence = report.test_evidence
    tests = (
        f"{outcome(evidence.run)}, {freshness(evidence, open_session=report.open)}"
        if evidence
        else "none found"
    )
    summary = [
        *([("Goal", report.message)] if report.message else []),
        ("Duration", report.duration + (", still open" if report.open else "")),
        ("Tests", tests),
        *([("Tests from", evidence.run.message)] if evidence else []),
        ("Files", file_totals(report)),
        ("Commits", str(report.commit_count)),
        *facts(report),
    ]
    lines = [
        f"# Session {_text(report.session)}",
        "",
        *(f"- **{label}:** {_text(text)}" for label, text in summary),
    ]
    if evidence:
        lines += _section("Newly failing", evidence.newly_failing) + _section("Failing", evidence.run.failing)
        lines += _section("Fixed", evidence.fixed) + _section(
            "Changed since the tests", evidence.changed_since
        )
    if report.iterations:
        rows = (
            (
                row.session,
                row.duration,
                row.file_count,
                row.commit_count,
                outcome(row.tests) if row.tests else "",
                "broke the tests" * row.broke_tests,
            )
            for row in report.iterations
        )
        lines += [
            "",
            "## Iterations",
            *_table(("Session", "Duration", "Files", "Commits", "Tests", ""), rows),
        ]
    if report.files:
        files = (
            (f.status, f"{f.old_path} → {f.path}" if f.old_path else f.path, line_counts(f))
            for f in report.files
        )
        lines += ["", "## Files", *_table(("Change", "File", "Lines"), files)]
    lines += _section("Commits", report.commits) + _section("Key files changed", report.key_files_changed)
    artifacts = (report.aiwg_artifacts_created, report.aiwg_artifacts_updated, report.aiwg_artifacts_deleted)
    for word, paths in zip(("created", "updated", "deleted"), artifacts, strict=True):
        lines += _section(f"Artifacts {word}", paths)
    lines += _section(
        "Skipped",
        (
            f"{skip.path} ({skip.reason}{f', {size(skip.size)}' if skip.size else ''})"
            for skip in report.skipped
        ),
    )
    return "\n".join(lines + _section("Warnings", report.warnings))
