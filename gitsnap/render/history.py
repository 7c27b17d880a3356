"""The results of `test --at`, `bisect` and `keep` as terminal text."""

import shlex

from gitsnap.model.history import Bisection, KeepPlan, Kept, PastRun, Suspect
from gitsnap.render.text import (
    clip,
    count,
    limited,
    paint,
    safe,
    safe_block,
    short_id,
    some,
    table,
    warning_lines,
)

_MOST_LEFT_OUT = 20


def past_run_text(run: PastRun) -> str:
    result = paint("passed", "green") if run.success else paint(f"failed (exit {run.exit_code})", "red")
    counts = f"; {run.summary.failed:,} failed, {run.summary.passed:,} passed" if run.summary else ""
    tests = f", with the tests of {safe(run.tests_from)}" if run.tests_from else ""
    return f"At {safe(run.at)}{tests}: {result}{counts}. The files are back."


def _suspect(suspect: Suspect) -> str:
    return f"{paint(safe(short_id(suspect.ref)), 'yellow')}  {clip(suspect.label, 70)}".rstrip()


def bisection_text(result: Bisection, session: str | None) -> str:
    runs, bad = count(result.runs, "run"), result.first_bad
    if bad is None and result.changed_tests:
        return (
            f"The command passes at the end ({runs}), but tests were changed: {some(result.changed_tests)}\n"
            "To search with the original tests, add: --tests-from pre"
        )
    if bad is None:
        return f"The command passes at the end, so there is nothing to find ({runs})."
    if result.candidates:
        head = f"States were skipped, so the first to fail is one of these ({runs}):"
        return "\n".join([head, *(f"  {_suspect(suspect)}" for suspect in result.candidates)])
    lines = [f"First to fail, after {runs}: {_suspect(bad)}"]
    if bad.ref.startswith("@"):
        name = safe(shlex.quote(f"{session}/{bad.ref}" if session else bad.ref))
        lines += [f"See it:       git snap diff {name}", f"Take it back: git snap undo {name}"]
    return "\n".join(lines)


def keep_plan_text(plan: KeepPlan) -> str:
    """Show every message whole, since one may be a private prompt."""
    start = plan.base[:7] if plan.base else "nothing"
    lines = [paint(f"Branch {safe(plan.branch)}: {count(len(plan.commits), 'commit')} on {start}", "bold")]
    rows = []
    for commit in plan.commits:
        subject, *body = safe_block(commit.message).split("\n")
        rows.append(
            [
                paint(clip(commit.ref, 24), "yellow"),
                f"{subject}  {paint(f'({some(commit.files, 2)})', 'dim')}",
            ]
        )
        rows += [["", line] for line in body]
    lines += table(rows, "  ")
    if dropped := (*plan.dropped, *(f"part of {ref}" for ref in plan.partly_undone)):
        lines.append(f"Dropped or undone: {', '.join(map(safe, dropped))}")
    kept = {path for commit in plan.commits for path in commit.files}
    left_out = [
        f"Left out: {'a change to ' * (item.path in kept)}{safe(item.path)} ({item.reason})"
        for item in plan.left_out
    ]
    lines += limited(left_out, _MOST_LEFT_OUT, "; --dry-run --json lists them all")
    return "\n".join([*lines, *warning_lines(plan.warnings)])


def kept_text(kept: Kept) -> str:
    branch = safe(shlex.quote(kept.branch))
    lines = [f"Made branch {branch} with {count(len(kept.commits), 'commit')}. Your files are as they were."]
    if kept.base:
        lines.append(f"For a pull request: git snap report {kept.base[:7]}..{branch} --markdown")
    return "\n".join(lines)
