"""A branch's report as the description of a pull request."""

from gitsnap.model.choice import Choice
from gitsnap.model.history import BranchReport, BranchSession
from gitsnap.model.verdict import NONE
from gitsnap.render.markdown import escaped, section, table
from gitsnap.render.outcome import outcome
from gitsnap.render.report import line_counts
from gitsnap.render.text import count


def _tests(session: BranchSession) -> str:
    verdict = session.verdict
    if verdict.state == NONE:
        return f"Session {session.name} recorded no test run"
    reasons = f" ({'; '.join(verdict.reasons)})" if verdict.reasons else ""
    if session.on_tip:
        return f"Session {session.name}, which ended on exactly these files: {verdict.state}{reasons}"
    elsewhere = f"session {session.name} ended on different ones, where its verdict was {verdict.state}"
    return f"No verdict on these files: {elsewhere}"


def _choice(choice: Choice) -> str:
    return f"{choice.what}, because {choice.reason}" if choice.reason else choice.what


def branch_markdown(report: BranchReport) -> str:
    sessions = report.sessions
    goals = list(dict.fromkeys(session.goal for session in sessions if session.goal))
    title = goals[0] if len(goals) == 1 else f"{report.base}..{report.tip}"
    size = f"{count(len(report.files), 'file')} (+{report.insertions:,} -{report.deletions:,})"
    origin = f"{count(len(report.commits), 'commit')} from {count(len(sessions), 'recorded session')}"
    lines = [f"# {escaped(title)}", "", f"{origin}, changing {size}."]
    lines += section("Goals", goals if goals[1:] else ())
    runs = (f"Last run of {run.message} on exactly these files: {outcome(run)}" for run in report.tip_runs)
    lines += section("Tests", (*map(_tests, sessions), *dict.fromkeys(runs)))
    lines += section("Look at", (f"{s.name}/{flag.at} {flag.message}" for s in sessions for flag in s.flags))
    lines += section("Decided", dict.fromkeys(_choice(c) for s in sessions for c in s.decided))
    lines += section("Rejected", dict.fromkeys(_choice(c) for s in sessions for c in s.rejected))
    unrecorded = set(report.unrecorded_commits)
    lines += section(
        "Commits", (c + " (from no recorded session)" * (c in unrecorded) for c in report.commits)
    )
    files = (
        (f.status, f"{f.old_path} → {f.path}" if f.old_path else f.path, line_counts(f)) for f in report.files
    )
    return "\n".join([*lines, "", "## Files", *table(("Change", "File", "Lines"), files)])
