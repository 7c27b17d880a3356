"""The report as terminal text. It fits one screen whatever the session did."""

import shlex

from gitsnap.model.changes import FileChange
from gitsnap.model.records import TestRun
from gitsnap.model.report import Iteration, Report, TestEvidence
from gitsnap.render.text import clip, count, limited, paint, position, safe, size, some, table

_MARKS = {
    "added": ("A", "green"),
    "modified": ("M", "yellow"),
    "deleted": ("D", "red"),
    "renamed": ("R", "cyan"),
}
_SCREEN_LINES = 24
_ALL = 1 << 30


def outcome(run: TestRun) -> str:
    """Describe a test run in plain words, such as `2 failed, 40 passed`."""
    summary = run.summary
    if summary is None:
        return "passed" if run.success else f"failed (exit {run.exit_code})"
    numbers = ((summary.failed, "failed"), (summary.passed, "passed"), (summary.skipped, "skipped"))
    text = ", ".join(f"{number:,} {word}" for number, word in numbers if number) or "0 passed"
    if summary.aborted:
        return f"aborted after {text}" if summary.total else "aborted"
    return text if run.success or summary.failed else f"failed (exit {run.exit_code}) though {text}"


def painted_outcome(run: TestRun) -> str:
    return paint(outcome(run), "green" if run.success else "red")


def freshness(evidence: TestEvidence, *, open_session: bool) -> str:
    if evidence.current:
        return f"on the {'present' if open_session else 'final'} tree"
    if not evidence.changed_since:
        return "on a tree that is no longer stored"
    return f"but {count(len(evidence.changed_since), 'file')} changed since: {some(evidence.changed_since)}"


def file_totals(report: Report) -> str:
    groups = (report.files_added, report.files_modified, report.files_deleted, report.files_renamed)
    parts = [f"{len(group):,} {word}" for group, word in zip(groups, _MARKS, strict=True) if group]
    return f"{', '.join(parts)} (+{report.insertions:,} -{report.deletions:,})" if parts else "no changes"


def line_counts(file: FileChange) -> str:
    return "" if file.insertions is None else f"+{file.insertions} -{file.deletions}"


def artifact_changes(report: Report) -> dict[str, tuple[str, ...]]:
    groups = (report.aiwg_artifacts_created, report.aiwg_artifacts_updated, report.aiwg_artifacts_deleted)
    return dict(zip(("created", "updated", "deleted"), groups, strict=True))


def facts(report: Report) -> list[tuple[str, str]]:
    """Return the one-line findings, as (label, safe text)."""
    rows = []
    if (move := report.head_move) and not move.by_own_commits:
        ends = position(move.from_branch, move.from_commit), position(move.to_branch, move.to_commit)
        rows.append(("HEAD", "moved from {} to {}".format(*ends)))
    if report.coverage is not None:
        rows.append(("Coverage", f"{report.coverage:.1f}%"))
    if report.key_files_changed:
        rows.append(("Key files", some(report.key_files_changed, 4)))
    if parts := [f"{len(paths):,} {word}" for word, paths in artifact_changes(report).items() if paths]:
        rows.append(("Artifacts", ", ".join(parts)))
    if report.overlapping_sessions:
        others = some(report.overlapping_sessions)
        rows.append(("Overlap", f"{others} ran in this work tree too; their edits count here"))
    return rows


def _heading(label: str, text: str) -> str:
    return f"{paint(f'{label:<10}', 'bold')}{text}"


def _tests(report: Report, most: int) -> list[str]:
    evidence = report.test_evidence
    if evidence is None:
        return [_heading("Tests", "none found")]
    run, fresh = evidence.run, freshness(evidence, open_session=report.open)
    fresh = fresh if evidence.current else paint(fresh, "yellow")
    new = set(evidence.newly_failing)
    others = [name for name in run.failing if name not in new]
    groups = {"newly failing": evidence.newly_failing, "failing": others, "fixed": evidence.fixed}
    lines = [_heading("Tests", f"{painted_outcome(run)}, {fresh}"), f"  from: {clip(run.message, 68)}"]
    return lines + [f"  {label}: {some(names, most)}" for label, names in groups.items() if names]


def _iteration(row: Iteration) -> list[str]:
    tests = painted_outcome(row.tests) if row.tests else "no tests"
    note = paint("<- broke the tests", "red", "bold") if row.broke_tests else "still open" if row.open else ""
    files, commits = count(row.file_count, "file"), count(row.commit_count, "commit")
    return [clip(row.session, 30), row.duration, files, commits, tests, note]


def _file_lines(files: list[FileChange]) -> list[str]:
    rows = []
    for file in files:
        name = clip(f"{file.old_path} -> {file.path}" if file.old_path else file.path, 60, keep_end=True)
        rows.append([paint(*_MARKS[file.status]), name, paint(line_counts(file), "dim")])
    return table(rows, "  ")


def report_text(report: Report, *, full: bool = False) -> str:
    """Lay the report out. Iterations always get a row each; the other lists share the rest of the screen."""
    goal = f": {clip(report.message, 60)}" if report.message else ""
    title = paint(f"Session {safe(report.session)}", "bold") + goal
    top = [title, _heading("Duration", report.duration + (", still open" if report.open else ""))]
    top += _tests(report, _ALL if full else 2)
    notes = [_heading(label, text) for label, text in facts(report)]
    changed = set(report.skipped_changed)
    skips = [
        f"{clip(skip.path, 44, keep_end=True)} ({safe(skip.reason)}"
        + (f", {size(skip.size)}, changed)" if skip.path in changed else ")")
        for skip in sorted(report.skipped, key=lambda skip: skip.path not in changed)
    ]
    warnings = [clip(warning, 200) for warning in report.warnings]
    for label, items in (("Skipped", skips), ("Warning", warnings)):
        shown = items if full or len(items) <= 2 else [f"{items[0]} and {len(items) - 1:,} more"]
        notes += [_heading(label, item) for item in shown]
    room = _ALL if full else max(4, _SCREEN_LINES - len(top) - len(notes) - 3)
    commits = limited(
        [f"  {clip(commit, 76)}" for commit in report.commits], max(2, room // 3, room - len(report.files))
    )
    room -= len(commits)
    files = list(report.files)
    if len(files) > room:
        files = sorted(files, key=lambda file: -((file.insertions or 0) + (file.deletions or 0)))[: room - 1]
    lines = [*top, _heading("Files", file_totals(report)), *_file_lines(files)]
    if len(files) < len(report.files):
        lines.append(paint(f"  ... and {len(report.files) - len(files):,} more", "dim"))
    lines += [_heading("Commits", f"{report.commit_count:,}" if report.commits else "none"), *commits, *notes]
    if report.iterations:
        lines.append(_heading("Loop", count(len(report.iterations), "iteration")))
        lines += table([*map(_iteration, report.iterations)], "  ")
    lists_cut = len(files) < len(report.files) or len(commits) < len(report.commits)
    if not full and (lists_cut or max(len(skips), len(warnings)) > 2):
        name = safe(shlex.quote(report.session))
        lines.append(paint(f"See the rest: git snap report {name} --full", "dim"))
    return "\n".join(lines)
