"""The report as terminal text. It fits one screen whatever the session did."""

import re
import shlex

from gitsnap.model.changes import FileChange
from gitsnap.model.report import Iteration, Report, TestEvidence
from gitsnap.model.verdict import DOUBTING_CODES, FAILED, LAST_RUN_FAILED, OUTSIDE_ROUNDS, PASSED, STALE, Flag
from gitsnap.render.outcome import outcome, painted_judgement
from gitsnap.render.text import clip, count, limited, paint, position, safe, size, some, table

_MARKS = {
    "added": ("A", "green"),
    "modified": ("M", "yellow"),
    "deleted": ("D", "red"),
    "renamed": ("R", "cyan"),
}
_SCREEN_LINES = 24
_COLOURS = {FAILED: "red", PASSED: "green"}
_MOST_FLAGS = 5
_ALL = 1 << 30


def last_tree(report: Report) -> str:
    """Return what to call the files that a report ends on."""
    return "tree at its end" if report.selection else "present tree" if report.open else "final tree"


def subject(report: Report) -> str:
    return report.session + f", {report.selection}" * bool(report.selection)


def freshness(evidence: TestEvidence, report: Report) -> str:
    if evidence.current:
        return f"on the {last_tree(report)}"
    if not evidence.changed_since:
        return "on a tree that is not known"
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


def verdict_lines(report: Report) -> list[str]:
    """Return the verdict in one line, and then its other reasons."""
    evidence, verdict = report.test_evidence, report.verdict
    if evidence is None:
        return ["none found"]
    ran, reasons = outcome(evidence.run), [safe(reason) for reason in verdict.reasons]
    if verdict.state == FAILED and not evidence.run.success:
        where = freshness(evidence, report)
        said = r"\d[\d,]* files? changed |the tested tree "
        others = (reason for reason in reasons if reason != LAST_RUN_FAILED and not re.match(said, reason))
        return [f"FAILED: {ran}, {where}", *others]
    if verdict.state == PASSED:
        return ["; ".join([f"{ran}, on the {last_tree(report)}", *reasons])]
    state = "" if verdict.state == STALE else f"{verdict.state.upper()}: "
    return [", but ".join([state + ran, *reasons[:1]]), *reasons[1:]]


def break_note(row: Iteration) -> str:
    """Return what to say of an iteration in which the tests began to fail."""
    if row.broke_in in ((), (row.ref,)):
        return "broke the tests" * row.broke_tests
    span = [at for at in row.broke_in if at != OUTSIDE_ROUNDS]
    where = f"{span[0]} to {span[-1]}" if span[3:] else " or ".join(span)
    return f"broke in {where}" + ", or outside the iterations" * (OUTSIDE_ROUNDS in row.broke_in)


def _flag_lines(flags: list[Flag], most: int) -> list[str]:
    """Return a line for each flag. Where some must go, one of each kind stays."""
    codes = [flag.code for flag in flags]
    kept = sorted(range(len(flags)), key=lambda index: codes[:index].count(codes[index]))[:most]
    lines = [f"{safe(flags[index].at):<4} {clip(flags[index].message, 200)}" for index in sorted(kept)]
    return lines + [paint(f"... and {len(flags) - most:,} more", "dim")] * (len(flags) > most)


def _flags(report: Report, most: int) -> list[str]:
    doubts = _flag_lines([flag for flag in report.flags if flag.code in DOUBTING_CODES], most)
    others = _flag_lines([flag for flag in report.flags if flag.code not in DOUBTING_CODES], most)
    headed = (_heading("" if index else "Look at", line) for index, line in enumerate(others))
    return [*(f"  {line}" for line in doubts), *headed]


def _tests(report: Report, most: int) -> list[str]:
    evidence = report.test_evidence
    if evidence is None:
        return [_heading("Tests", "none found")]
    run, (first, *reasons) = evidence.run, verdict_lines(report)
    new = set(evidence.newly_failing)
    others = [name for name in run.failing if name not in new]
    groups = {"newly failing": evidence.newly_failing, "failing": others, "fixed": evidence.fixed}
    lines = [_heading("Tests", paint(first, _COLOURS.get(report.verdict.state, "yellow")))]
    lines += [*limited([f"  {reason}" for reason in reasons], most + 2), f"  from: {clip(run.message, 68)}"]
    return lines + [f"  {label}: {some(names, most)}" for label, names in groups.items() if names]


def _iteration(row: Iteration) -> list[str]:
    tests = painted_judgement(row.tests, row.verdict) if row.tests else "no tests"
    note = paint(f"<- {break_note(row)}", "red", "bold") if row.broke_tests else "still open" * row.open
    files, commits = count(row.file_count, "file"), count(row.commit_count, "commit")
    result = "  ".join(filter(None, (tests, note, paint("(undone)", "bold") * row.undone)))
    return [clip(row.session, 30), row.ref, row.duration, files, commits, clip(row.label, 32), result]


def _file_lines(files: list[FileChange]) -> list[str]:
    rows = []
    for file in files:
        name = clip(f"{file.old_path} -> {file.path}" if file.old_path else file.path, 60, keep_end=True)
        rows.append([paint(*_MARKS[file.status]), name, paint(line_counts(file), "dim")])
    return table(rows, "  ")


def report_text(report: Report, *, full: bool = False) -> str:
    """Lay the report out. Iterations always get a row each; the other lists share the rest of the screen."""
    goal = f": {clip(report.message, 60)}" if report.message else ""
    title = paint(f"Session {safe(subject(report))}", "bold") + goal
    top = [title, _heading("Duration", report.duration + (", still open" if report.open else ""))]
    top += _tests(report, _ALL if full else 2) + _flags(report, _ALL if full else _MOST_FLAGS)
    notes = [_heading(label, text) for label, text in facts(report)]
    changed = set(report.skipped_changed)
    skips = [
        f"{clip(skip.path, 44, keep_end=True)} ({safe(skip.reason)}"
        + (f", {size(skip.size)}, changed)" if skip.path in changed else ")")
        for skip in sorted(report.skipped, key=lambda skip: skip.path not in changed)
    ]
    warnings = [clip(warning, 200) for warning in report.warnings]
    # The first two warnings may say that the verdict is no longer the work tree's.
    for label, items, most in (("Skipped", skips, 1), ("Warning", warnings, 2)):
        cut = not full and len(items) > most + 1
        shown = [*items[: most - 1], f"{items[most - 1]} and {len(items) - most:,} more"] if cut else items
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
    if not full and (lists_cut or len(report.flags) > _MOST_FLAGS or max(len(skips), len(warnings)) > 2):
        command = f"git snap report {safe(shlex.quote(report.session))}"
        lines.append(paint(f"See the rest: {'add' if report.selection else command} --full", "dim"))
    return "\n".join(lines)
