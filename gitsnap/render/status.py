"""The list of sessions, the status and the findings of fsck as text."""

from collections.abc import Sequence

from gitsnap.model.status import AgentHooks, FsckResult, SessionInfo, Status, Watcher
from gitsnap.render.text import clip, count, paint, safe, short_id, size, some, table
from gitsnap.render.times import when

_STATE_STYLES = {"open": ("green",), "unreadable": ("red",)}
_ORIGINS = {"fetched": "fetched", "worktree": "other work tree"}


def _state(info: SessionInfo) -> str:
    origin = _ORIGINS.get(info.origin or "")
    return paint(info.state, *_STATE_STYLES.get(info.state, ())) + (f", {origin}" if origin else "")


def _hook_lines(hooks: AgentHooks) -> list[str]:
    name = safe(hooks.agent) + " (project)" * hooks.project
    state = paint(hooks.state, "green" if hooks.state == "current" else "red") + ", " if hooks.state else ""
    fired = f"last fired {when(hooks.last_fired_at)}" if hooks.last_fired_at else "never fired here"
    return [f"{name}: {state}{fired}", *([f"  {hooks.hint}"] if hooks.hint else [])]


def watcher_text(watcher: Watcher) -> str:
    if not watcher.running:
        return "not running" + (
            f"; it last stopped because {safe(watcher.last_stop)}" if watcher.last_stop else ""
        )
    running = paint("running", "green") + (f", pid {watcher.pid}" if watcher.pid else "")
    return running + (f"; {paint(safe(watcher.warning), 'red')}" if watcher.warning else "")


def step_by_hooks(agents: Sequence[AgentHooks]) -> str | None:
    """Say how hooks would open a session, if any are installed."""
    names = dict.fromkeys(hooks.agent for hooks in agents if hooks.state in ("current", "outdated"))
    return f"start {' or '.join(names)} here, and its hooks record one" if names else None


def first_step(agents: Sequence[AgentHooks]) -> str:
    """Say how a first session comes about."""
    return step_by_hooks(agents) or "open one with: git snap pre"


def status_text(status: Status) -> str:
    info = status.session
    rows = [("Session", f"none yet; {first_step(status.agents)}")]
    if info and info.started_at and info.updated_at:
        times = f"began {when(info.started_at)}, last record {when(info.updated_at)}"
        rows = [("Session", f"{paint(safe(info.name), 'bold')} ({_state(info)}), {times}")]
        rows += [("Goal", clip(info.message, 70))] if info.message else []
    untold = {*status.abandoned_sessions, info.name if info else None}
    if others := [name for name in status.open_sessions if name not in untold]:
        rows.append(("Also open", some(others)))
    if not status.in_repository:
        rows.append(("Folder", f"{safe(status.work_tree)} (not a git repository)"))
    disk = f"{size(status.shared_bytes)} shared, {size(status.private_bytes)} private"
    rows.append(("Store", f"{count(status.session_count, 'session')}, {disk}"))
    for index, line in enumerate(line for hooks in status.agents for line in _hook_lines(hooks)):
        rows.append(("" if index else "Hooks", line))
    if status.watcher.running or status.watcher.last_stop:
        rows.append(("Watcher", watcher_text(status.watcher)))
    if status.unreadable_sessions:
        rows.append(("Unreadable", paint(f"{some(status.unreadable_sessions)}; see: git snap fsck", "red")))
    if status.interrupted:
        rows.append(
            (
                "Interrupted",
                paint(f"{safe(short_id(status.interrupted))}; go back with: git snap undo", "red"),
            )
        )
    if status.last_hook_error:
        rows.append(("Hook error", paint(clip(status.last_hook_error, 400), "red")))
    return "\n".join(table(rows))


def fsck_text(result: FsckResult) -> str:
    marks = {True: paint("repaired", "green"), False: paint("problem", "red")}
    lines = [
        f"{marks[problem.repaired]}: {safe(short_id(f'{problem.subject}: {problem.message}'))}"
        for problem in result.problems
    ]
    left = sum(not problem.repaired for problem in result.problems)
    verdict = count(left, "problem") if left else "all repaired" if lines else "no problems"
    return "\n".join([*lines, f"Checked {count(result.sessions_checked, 'session')}: {verdict}"])
