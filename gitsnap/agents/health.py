"""Whether each agent's installed hooks are those that `install` would write now."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from gitsnap.agents.adapter import Adapter, Placement, Scope
from gitsnap.agents.adapters import ADAPTERS
from gitsnap.agents.editors import EDITORS, NAME, program_in
from gitsnap.model.status import AgentHooks, Status


def with_installed_hooks(status: Status) -> Status:
    """Return the status with an entry for each set of hooks, the user's and this project's."""
    fired = {hooks.agent: hooks for hooks in status.agents}
    home = str(Path.home())
    projects = [None] if status.work_tree == os.path.realpath(home) else [None, status.work_tree]
    agents: list[AgentHooks] = []
    for adapter in ADAPTERS.values():
        known = fired.get(adapter.name) or AgentHooks(agent=adapter.name)
        installed = [
            replace(known, state=state, path=place.path, project=bool(project))
            for project in projects
            for place in adapter.placements(Scope(project, home, os.environ))
            if place.part == "hooks" and (state := _state(adapter, place))
        ]
        agents += [replace(hooks, hint=_hint(adapter, hooks)) for hooks in installed]
        if known.last_fired_at and not installed:
            agents.append(known)
    hooked = {hooks.agent for hooks in agents if hooks.state}
    return replace(status, agents=tuple(h for h in agents if h.state or ADAPTERS[h.agent].borrows in hooked))


def _state(adapter: Adapter, place: Placement) -> str | None:
    """Return the state of the hooks in one file, or None if it has none of ours."""
    try:
        text = Path(place.path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None
    try:
        program = program_in(text, adapter)
        if program is None:
            return None
        if shutil.which(program) is None:
            return "broken"
        return "current" if EDITORS[place.layout](text, adapter, program) == text else "outdated"
    except (ValueError, RecursionError):
        return "unreadable" if NAME in text else None


def _hint(adapter: Adapter, hooks: AgentHooks) -> str | None:
    project = hooks.project
    again = f"git snap install {adapter.name} --hooks{' --project' * project}"
    hints = {
        "outdated": f"They may miss events. Run: {again}",
        "broken": f"{NAME} is not on PATH."
        if project
        else f"The {NAME} that they call is gone. Run: {again}",
        "unreadable": f"Their settings file cannot be parsed. To see why, run: {again}",
    }
    if hooks.state in hints:
        return hints[hooks.state]
    # Trust may be what is missing, and no agent says so.
    fired = hooks.last_fired_at.timestamp() if hooks.last_fired_at else 0
    if adapter.after_installing_hooks and hooks.path and fired < os.path.getmtime(hooks.path):
        return adapter.after_installing_hooks
    return "A project's hooks may need the folder to be trusted." if project and not fired else None
