"""install and uninstall: which parts go into which of the agents' files."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from gitsnap.agents.adapter import Scope
from gitsnap.agents.adapters import ADAPTERS, INSTALLABLE
from gitsnap.agents.editors import EDITORS, NAME, OWN_FILES
from gitsnap.agents.extra import require_mcp
from gitsnap.agents.skill import edit_skill
from gitsnap.api.setup import WantedEdit, change_setup
from gitsnap.api.work_tree import WorkTree
from gitsnap.errors import SnapError
from gitsnap.model.setup import Change, Outcome


def install(targets: Sequence[str], *, hooks: bool, mcp: bool, project: bool, dry_run: bool) -> Outcome:
    """Set up the named agents, or git; with no name, each agent whose settings folder the user has."""
    user = _scope(project=False)
    targets = targets or [name for name in INSTALLABLE if os.path.isdir(ADAPTERS[name].settings_folder(user))]
    if not targets:
        raise SnapError(
            "bad-usage",
            "found no agent's settings folder",
            "name one, as in: git snap install claude --hooks",
        )
    if set(targets) == {"git"} and (hooks or mcp):
        raise SnapError(
            "bad-usage", "--hooks and --mcp need an agent", "try: git snap install claude --hooks"
        )
    if mcp:
        require_mcp()
    parts = ["skill", *["hooks"] * hooks, *["mcp"] * mcp]
    # A committed file has to work on every machine, so it finds the program on PATH.
    changes = _carry_out(targets, parts, NAME if project else _executable(), project, dry_run)
    done = {(change.target, part) for change in changes for part in change.parts}
    notes = [a.after_installing_hooks for a in ADAPTERS.values() if (a.name, "hooks") in done]
    if project and any(target != "git" for target, _ in done):
        notes.append(
            "Commit these files. They take effect where git-snap is on PATH and the folder is trusted."
        )
    if not hooks and any(part == "skill" for _, part in done):
        notes.append("To record and brief automatically, run it again with --hooks.")
    return Outcome(dry_run=dry_run, changes=changes, notes=tuple(filter(None, notes)))


def uninstall(targets: Sequence[str], *, project: bool, dry_run: bool) -> Outcome:
    """Remove what `install` added; with no name, for every agent, and for git in a repository."""
    targets = targets or [*INSTALLABLE, *["git"] * WorkTree(os.curdir).location.in_repository]
    changes = _carry_out(targets, ["skill", "hooks", "mcp"], None, project, dry_run)
    return Outcome(dry_run=dry_run, changes=changes)


def _executable() -> str:
    """Return this program's path, unresolved: a link such as pipx's outlives an upgrade of its target."""
    called = sys.argv[0] if os.path.basename(sys.argv[0]) == NAME else None
    found = called or shutil.which(NAME, path=sysconfig.get_path("scripts")) or shutil.which(NAME)
    if found is None:
        raise SnapError(
            "no-executable", f"{NAME} is not on PATH", "install gitsnap, then run: git snap install"
        )
    return os.path.abspath(found)


def _scope(*, project: bool) -> Scope:
    return Scope(WorkTree(os.curdir).location.root if project else None, str(Path.home()), os.environ)


def _carry_out(
    targets: Sequence[str], parts: Sequence[str], program: str | None, project: bool, dry_run: bool
) -> tuple[Change, ...]:
    scope = _scope(project=project)
    files: dict[tuple[str, str, bool], dict[str, Callable[[str], str]]] = {}
    for adapter in (ADAPTERS[target] for target in targets if target != "git"):
        for part, path, layout in adapter.placements(scope):
            if part in parts:
                files.setdefault((adapter.name, path, layout in OWN_FILES), {})[part] = (
                    _skill_editor(path, targets, scope, installing=program is not None)
                    if layout == "skill"
                    else partial(EDITORS[layout], adapter=adapter, program=program)
                )
    changes = [WantedEdit(agent, path, editors, own) for (agent, path, own), editors in files.items()]
    return change_setup(changes, git="git" in targets, installing=program is not None, dry_run=dry_run)


def _skill_editor(
    path: str, targets: Sequence[str], scope: Scope, *, installing: bool
) -> Callable[[str], str]:
    """Return the change of one skill file, for all the targets that read it, by any path."""
    readers = [
        (name, place.path)
        for name, adapter in ADAPTERS.items()
        for place in adapter.placements(scope)
        if place.part == "skill" and os.path.realpath(place.path) == os.path.realpath(path)
    ]
    # Before skills named their agents, each path had one: the first that is listed with it.
    presumed = {own_path: name for name, own_path in reversed(readers)}.values()
    agents = [name for name, _ in readers if name in targets]
    return partial(edit_skill, agents=agents, presumed=presumed, installing=installing)
