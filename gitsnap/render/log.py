"""The rows of `log` as terminal text."""

import shlex
from collections.abc import Sequence

from gitsnap.model.log import LogRow
from gitsnap.render.outcome import painted_judgement
from gitsnap.render.text import clip, count, paint, patch_text, safe, some, table
from gitsnap.render.times import when


def others_mark(row: LogRow) -> str:
    """Return what to say of a turn that is not all the agent's work."""
    maybe = "maybe " * (row.other_owners == ("uncertain",))
    return f"{maybe}with others' changes" if row.other_owners else ""


def _cells(row: LogRow) -> list[str]:
    what = clip(row.label, 50) or paint(clip(some(row.files, 2), 50), "dim")
    if row.kind == "checkpoint" and row.ref == row.label and len(row.ref) <= 50:
        ref, what = paint("mark", "cyan"), safe(shlex.quote(row.ref))
    else:
        ref = paint("  " * (row.kind == "step") + clip(row.ref, 30), "yellow")
    undone = "undone, but back in the files" if row.back_in_files else "undone"
    marks = {undone: row.undone, "partly undone": row.partly_undone, "open": row.open}
    notes = [
        *([painted_judgement(row.tests, row.verdict)] if row.tests else []),
        *(paint(f"({word})", "bold") for word, is_so in marks.items() if is_so),
        *([paint(f"({others_mark(row)})", "dim")] if row.other_owners else []),
        *([paint(f"({safe(row.owner)})", "dim")] if row.owner not in (None, "agent") and row.owner else []),
    ]
    size = f"{count(len(row.files), 'file')} +{row.insertions} -{row.deletions}" if row.files else "no change"
    return [ref, paint(when(row.timestamp, "human"), "dim"), what, size, " ".join(notes)]


def log_text(rows: Sequence[LogRow]) -> str:
    """Lay out one line for each row and step, newest first, each followed by its flags and its patch."""
    flat = [inner for row in rows for inner in (row, *reversed(row.steps or ()))]
    lines = []
    for row, line in zip(flat, table([_cells(row) for row in flat]), strict=True):
        lines.append(line)
        on_steps = {flag for step in row.steps or () for flag in step.flags}
        lines += [
            paint(f"    ! {clip(flag.message, 300)}", "yellow") for flag in row.flags if flag not in on_steps
        ]
        if row.patch and not row.steps:
            lines += ["", patch_text(row.patch), ""]
    return "\n".join(lines).rstrip("\n")
