"""The list of sessions as text."""

import os
import shlex
from collections.abc import Sequence

from gitsnap.model.status import SessionInfo
from gitsnap.render.text import clip, count, paint, safe, table
from gitsnap.render.times import when

_TITLES = ("SESSION", "STATE", "WORK TREE", "BRANCH", "AUTHOR", "BEGAN", "CHANGE", "TESTS", "TASK")
_VERDICT_STYLES = {"passed": "green", "failed": "red", "none": "dim"}
_MOST_HINTS = 3


def _state(info: SessionInfo) -> str:
    if info.state == "open" and info.work_tree:
        return paint("working", "green", "bold") if info.working else "open, idle"
    return paint(info.state, "red") if info.state == "unreadable" else info.state


def _place(info: SessionInfo) -> str:
    if info.work_tree_gone:
        return paint("gone", "red")
    if info.origin == "worktree":
        return clip(os.path.basename(info.work_tree or "") or "another", 24, keep_end=True)
    return info.origin or ""


def _cells(info: SessionInfo, depth: int) -> list[str]:
    change = "" if info.file_count is None else "none"
    if info.file_count:
        change = f"{count(info.file_count, 'file')} +{info.insertions} -{info.deletions}"
    state = info.verdict.state if info.verdict else ""
    task = clip(info.error, 200) if info.error else clip(info.task or info.message, 60)
    return [
        "  " * depth + paint(safe(info.name), "yellow"),
        _state(info),
        _place(info),
        clip(info.branch or "", 30),
        clip(", ".join(filter(None, (info.author, info.agent))), 30),
        paint(when(info.started_at), "dim") if info.started_at else "",
        change,
        paint(state, _VERDICT_STYLES.get(state, "yellow")),
        f"({count(info.iteration_count, 'iteration')}) " * bool(info.iteration_count) + task,
    ]


def sessions_text(infos: Sequence[SessionInfo], *, full: bool = False) -> str:
    """Lay out one row for each session. Iterations are counted in their run's row, and listed if `full`."""
    names = {info.name for info in infos}
    below: dict[str | None, list[SessionInfo]] = {}
    for info in infos:
        below.setdefault(info.parent if info.parent in names else None, []).append(info)

    def rows(parent: str | None, depth: int) -> list[list[str]]:
        return [
            row
            for info in below.get(parent, ())
            for row in (_cells(info, depth), *(rows(info.name, depth + 1) if full else ()))
        ]

    cells, top = rows(None, 0), below.get(None, [])
    titles = [paint(title, "dim") * any(row[n] for row in cells) for n, title in enumerate(_TITLES)]
    lines = table([titles, *cells]) if cells else []
    for info in [info for info in top if info.work_tree_gone][:_MOST_HINTS]:
        name = safe(shlex.quote(info.name))
        lines.append(f"The work tree of {name} is gone. Get its work with: git snap resume {name}")
    if not full and any(info.verdict is None and not info.error for info in infos):
        lines.append(paint("Every iteration, size and verdict: git snap list --full", "dim"))
    return "\n".join(lines)
