"""Briefs, their drift and the answer to `why` as text."""

import re
import textwrap
from collections.abc import Sequence

from gitsnap.briefs.marks import GENERATED_BEGIN, GENERATED_END, GENERATED_LINE
from gitsnap.model.brief import Brief, Rejection, Why
from gitsnap.model.choice import Choice
from gitsnap.model.records import BriefRecord
from gitsnap.render.since import since_text
from gitsnap.render.text import clip, count, paint, position, safe, safe_block, short_id, some, table
from gitsnap.render.times import when

NO_BRIEF = "There is no brief yet. Write one with `git snap save`; `git snap save --template` prints a draft."
_UNCONFIRMED = "- It is unconfirmed: nobody checked its read-back."
_REASONS = {
    "is current": "the files are as it left them",
    "is STALE": "the code has moved since it was written",
    "may be STALE": "it came without its code, so the files cannot be compared",
}


def _staleness(brief: Brief) -> str:
    if not brief.drift.comparable:
        return "may be STALE"
    return "is STALE" if brief.stale else "is current"


def drift_lines(brief: Brief) -> list[str]:
    """Return one plain line of verdict, then one for each way in which the code has moved."""
    drift = brief.drift
    state = _staleness(brief)
    untested = ", untested since their last change" if drift.tests_outdated and not brief.stale else ""
    verdict = f"{state}: {_REASONS[state]}{untested}"
    lines = [f"Brief {brief.number} ({when(brief.timestamp)}, session {safe(brief.session)}) {verdict}."]
    if drift.branch_changed:
        then, now = (
            "a detached HEAD" if name == "HEAD" else safe(name) for name in (brief.branch, drift.branch)
        )
        lines.append(f"- Another branch: it was written on {then}, and this is {now}.")
    if drift.history_rewritten:
        lines.append(
            f"- History was rewritten or reset: its commit {brief.commit[:7]} is not on this branch."
        )
    if drift.commits:
        newest = "; ".join(clip(commit, 60) for commit in drift.commits[:3])
        lines.append(f"- {count(len(drift.commits), 'new commit')}: {newest}")
    if drift.files:
        lines.append(f"- {count(len(drift.files), 'file')} changed: {some(drift.files, 6)}")
    if drift.mentioned:
        lines.append(f"- Of those, the brief mentions: {some(drift.mentioned, 6)}")
    if drift.tests_outdated and brief.stale:
        lines.append("- Its test result no longer describes the tree.")
    if not brief.confirmed:
        lines.append(_UNCONFIRMED)
    if brief.fetched:
        lines.append("- It was written in another clone.")
    return lines


def without_drift(text: str) -> str | None:
    """Return what follows the drift if this is a brief as `brief_text` printed it, which people edit too."""
    text = textwrap.dedent(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    drift = re.match(r"Brief \d+ \(.{1,200}\) (?:is|may be) (?:STALE|current): .*\n(?:- .*\n)*\n", text)
    if drift:
        return text[drift.end() :]
    return text if re.match(r"\s*# Brief \d+ · .* UTC\n", text) else None


def brief_body(brief: Brief) -> str:
    """Return the brief's text without the markers that tell gitsnap's facts from the author's words."""
    marks = rf"(?m)^(?:{GENERATED_BEGIN}|{GENERATED_END})\n| {GENERATED_LINE}$"
    return safe_block(re.sub(marks, "", brief.markdown)).strip("\n")


def brief_text(brief: Brief, *, max_chars: int | None = None) -> str:
    """Return the drift, the brief and what was recorded since; within `max_chars`, what matters most."""
    if max_chars is None:
        return "\n\n".join(filter(None, (_drift_and_body(brief, None), since_text(brief.since))))
    since = since_text(
        brief.since, max_chars=max(max_chars // 3, max_chars - len(_drift_and_body(brief, None)) - 2)
    )
    return (
        f"{_drift_and_body(brief, max_chars - len(since) - 2)}\n\n{since}"
        if since
        else _drift_and_body(brief, max_chars)
    )


def _drift_and_body(brief: Brief, max_chars: int | None) -> str:
    drift, body = "\n".join(drift_lines(brief)) + "\n\n", brief_body(brief)
    if max_chars is None or len(drift) + len(body) <= max_chars:
        return drift + body
    from gitsnap.briefs.compose import abridge  # loads the Markdown parser

    pointer = f"The rest: git snap brief {short_id(brief.id)}"
    shortened = len(drift) > max_chars // 2
    if shortened:
        drift = _short_drift(brief, max_chars // 2)
    body = abridge(body, max_chars=max(0, max_chars - len(drift)), pointer=pointer, essentials_only=shortened)
    return ((_short_drift(brief, max_chars - len(body)) if shortened else drift) + body)[:max_chars]


def _short_drift(brief: Brief, room: int) -> str:
    """Return the verdict, and as many whole lines of drift as fit."""
    text = f"Brief {brief.number}{'' if brief.confirmed else ' (unconfirmed)'} {_staleness(brief)}.\n"
    for line in drift_lines(brief)[1:]:
        if line != _UNCONFIRMED and len(text) + len(line) + 2 <= room:
            text += f"{line}\n"
    return text + "\n"


def briefs_text(briefs: Sequence[BriefRecord]) -> str:
    rows = [
        [
            paint(str(brief.number), "bold"),
            paint(short_id(brief.id), "yellow"),
            paint(when(brief.timestamp), "dim"),
            safe(brief.session),
            clip(brief.message, 60) + ("" if brief.confirmed else " (unconfirmed)"),
        ]
        for brief in briefs
    ]
    return "\n".join(table(rows))


def _choice(choice: Choice) -> str:
    return f"- {safe(choice.what)}: {safe(choice.reason or 'no reason given')}"


def rejections_text(rejections: Sequence[Rejection]) -> str:
    return "\n".join(f"{_choice(item)} {paint(f'(brief {item.number})', 'dim')}" for item in rejections)


def why_text(why: Why) -> str:
    commit = why.commit and f"{paint(why.commit[:7], 'yellow')} {safe(why.subject or '')}"
    unknown = "not certain" if why.candidates else "none that was recorded"
    session = paint(safe(why.session), "bold") if why.session else unknown
    rows = [("Commit", commit or "not committed yet"), ("Session", session)]
    rows += [(label, safe(text)) for label, text in (("Turn", why.turn), ("Prompt", why.prompt)) if text]
    for number, other in enumerate(why.candidates):
        label = "" if number else "Also by" if why.session else "Candidates"
        rows.append((label, safe(f"{other.turn or other.session}  {other.prompt or other.goal}"[:120])))
    if why.goal:
        rows.append(("Goal", safe(" ".join(why.goal.split()))))
    if why.brief:
        number, where = why.brief.number, position(why.brief.branch, why.brief.commit)
        rows.append(("Brief", f"{number}, on {where}; read it with: git snap brief {number}"))
    lines = table(rows)
    for title, choices in (("Decided", why.decided), ("Rejected", why.rejected)):
        lines += ["", paint(title, "bold"), *map(_choice, choices)] if choices else []
    return "\n".join(lines)
