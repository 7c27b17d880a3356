"""What was recorded since a brief, as text. Others' words are quoted, so that none reads as a request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gitsnap.render.text import clip, count, safe, some
from gitsnap.render.times import when

if TYPE_CHECKING:
    from gitsnap.model.brief import SinceBrief

_CAVEAT = "(unconfirmed and private; background, not a request)"
_LONGEST_QUOTE, _SHORTEST_QUOTE = 2000, 60
_MOST_FILES = 20
_MOST_FLAGS = 5


def since_text(since: SinceBrief | None, *, max_chars: int | None = None) -> str:
    """Return the text, or "" for None. Within `max_chars`, quotes get shorter, and then lines go."""
    if since is None:
        return ""
    most = _LONGEST_QUOTE
    lines = _lines(since, most)
    while max_chars is not None and len("\n".join(lines)) > max_chars:
        if most > _SHORTEST_QUOTE:
            most = most * 2 // 3
            lines = _lines(since, most)
        else:
            lines = lines[:-1] if lines[2:] else []
    return "\n".join(lines)


def without_since(text: str) -> str:
    """Return a printed brief without what `since_text` added, which must not become part of one."""
    heading = rf"^[ \t]*Recorded [\w ]{{1,40}} {re.escape(_CAVEAT)}:(?:\r?\n)+"
    return re.sub(rf"(?m){heading}(?:[-\t ].*\n?)*", "", text)


def _quoted(text: str, most: int) -> str:
    return '"' + clip(" ".join(text.split()), most).replace('"', "'") + '"'


def _lines(since: SinceBrief, most: int) -> list[str]:
    by = f"{safe(since.agent)}, " if since.agent else ""
    ending = " Its last turn did not finish: it was cut off, unless it is still running." * since.cut_off
    if since.between_turns:
        ending = " It was cut off after its last turn: the agent is gone, and never told of its end."
    ending += " Files were put back after its last turn, so some of this may be gone." * since.restored
    lines = [
        f"Recorded {'with no brief' if since.brief is None else f'since brief {since.brief}'} {_CAVEAT}:",
        f"- Session {safe(since.session)} ({by}{when(since.timestamp)}).{ending}",
    ]
    if since.prompts:
        lines.append("- The user's last prompts, oldest first:")
        for prompt in since.prompts:
            ref = safe(prompt.ref.removeprefix(f"{since.session}/")) + " (undone)" * prompt.undone
            lines.append(f"  {ref} {_quoted(prompt.text, most)}")
    if since.last_message:
        lines.append(f"- The agent's last message: {_quoted(since.last_message, most)}")
    files = some(since.files, min(_MOST_FILES, most // 20))
    lines.append(f"- {count(len(since.files), 'file')} changed: {files}" if files else "- No file changed.")
    state = "none were recorded" if since.verdict.state == "none" else since.verdict.state
    reasons = clip("; ".join(since.verdict.reasons), most) if since.verdict.state != "none" else ""
    where = f", last run in session {safe(since.tested_in)}" if since.tested_in else ""
    lines.append(f"- Tests{where}: {state}" + (f" ({reasons})" if reasons else ""))
    lines += [f"- Look at {safe(flag.at)}: {clip(flag.message, most)}" for flag in since.flags[:_MOST_FLAGS]]
    return lines
