"""A test run's result in a few words."""

from gitsnap.model.records import TestRun
from gitsnap.model.verdict import PASSED, STALE, Verdict
from gitsnap.render.text import clip, paint


def outcome(run: TestRun) -> str:
    """Describe a test run in plain words, such as `2 failed, 40 passed`."""
    summary = run.summary
    if summary is None:
        return "passed" if run.success else f"failed (exit {run.exit_code})" if run.exit_code else "failed"
    numbers = ((summary.failed, "failed"), (summary.passed, "passed"), (summary.skipped, "skipped"))
    text = ", ".join(f"{number:,} {word}" for number, word in numbers if number) or "0 passed"
    if summary.aborted:
        return f"aborted after {text}" if summary.total else "aborted"
    return text if run.success or summary.failed else f"failed (exit {run.exit_code}) though {text}"


def painted_outcome(run: TestRun) -> str:
    return paint(outcome(run), "green" if run.success else "red")


def judged_outcome(run: TestRun, verdict: Verdict | None) -> str:
    """Describe a row's run. A pass that the verdict does not bear out says why."""
    if not run.success or verdict is None or verdict.state == PASSED:
        return outcome(run)
    why = f": {clip(verdict.reasons[0], 70)}" if verdict.reasons and verdict.state != STALE else ""
    return f"{outcome(run)} ({verdict.state}{why})"


def painted_judgement(run: TestRun, verdict: Verdict | None) -> str:
    text = judged_outcome(run, verdict)
    return painted_outcome(run) if text == outcome(run) else paint(text, "yellow")
