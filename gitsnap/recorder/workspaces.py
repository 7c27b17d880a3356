"""An agent that was started above several repositories."""

import os
import re

from gitsnap.git.discover import Location
from gitsnap.git.nesting import inner_roots, root_of
from gitsnap.recorder.events import BEFORE_TOOL, PROMPT, START, Event
from gitsnap.repo import state_files
from gitsnap.repo.finding import folder_store
from gitsnap.repo.repo import Repo
from gitsnap.repo.workspace import repositories_behind, repositories_holding, repositories_near
from gitsnap.system.environment import Environment

_MOST_WORDS = 200


def reached_repositories(root: str, event: Event, environment: Environment) -> set[str]:
    """Return the repositories below `root` that a call stands in, edits, or names in its command."""
    call = event.call
    folder = call.folder or event.folder
    words = re.findall(r"""'([^']+)'|"([^"]+)"|([^\s'";&|<>()=]+)""", call.command or "")[:_MOST_WORDS]
    named = [os.path.join(folder, environment.expanded("".join(word).replace("\0", ""))) for word in words]
    direct = repositories_holding(root, (folder, *call.paths, *named))
    return direct | repositories_behind(root, named, environment)


def is_in_inner_repository(repo: Repo, folder: str) -> bool:
    """Return whether a folder lies in a submodule, nested repository or member that snapshots cover."""
    if repo.is_workspace:
        return bool(repositories_holding(repo.root, [folder]))
    path = repo.relative(os.path.realpath(folder))
    return bool(path and root_of(f"{path}/.", inner_roots(repo.git)))


def new_workspace(event: Event, environment: Environment) -> Location | None:
    """Make the agent's plain folder a workspace, if it has repositories or the event reaches one."""
    root = os.path.realpath(event.launch_folder or event.folder)
    if event.kind in (START, PROMPT):
        found = bool(repositories_near(root, environment))
    else:
        found = event.kind == BEFORE_TOOL and bool(reached_repositories(root, event, environment))
    if not found or os.path.lexists(f"{root}/.git"):
        return None
    store = folder_store(root, environment)
    location = Location(root, store, store, "sha1", in_repository=False)
    repo = Repo(location, environment)
    repo.shared.create(marker=f"gitsnap/{state_files.WORKSPACE.pattern}")
    return location
