"""Which work trees an event is recorded in."""

import os
from collections.abc import Iterator

from gitsnap.git.discover import Location
from gitsnap.recorder.events import BEFORE_TOOL, END, LEFT_WORK_TREE, TURN_END, Event
from gitsnap.recorder.workspaces import new_workspace
from gitsnap.repo.finding import recorded_location
from gitsnap.repo.state import StateFile
from gitsnap.repo.state_files import CONVERSATION_SESSION
from gitsnap.store.pointers import conversation_key
from gitsnap.system.environment import Environment


def locations_for(event: Event, environment: Environment) -> list[Location]:
    """Return the agent's own work tree, so that a `cd` into a submodule does not split its session."""
    current = launch = recorded_location(event.folder, environment)
    if event.launch_folder not in ("", event.folder):
        launch = recorded_location(event.launch_folder, environment)
    if launch is None and (
        current is None or current.root.startswith(f"{event.launch_folder or event.folder}/")
    ):
        launch = new_workspace(event, environment)
    moved = current and launch and current != launch and current.common_dir == launch.common_dir
    if event.cause == LEFT_WORK_TREE:
        return [current] if current and moved else []
    if own := current if moved else launch or current:
        # What it left open in other work trees has to be closed too. The last one's reply is given.
        others = _visited(own, event, environment) if event.kind in (TURN_END, END) else ()
        return [*(location for location in others if location != own), own]
    edited = event.call.paths if event.kind == BEFORE_TOOL else ()
    found = (recorded_location(_nearest_folder(path), environment) for path in edited)
    return list(dict.fromkeys(filter(None, found)))


def _visited(own: Location, event: Event, environment: Environment) -> Iterator[Location]:
    """Yield the repository's work trees in which the conversation has had a session."""
    linked = f"{own.common_dir}/worktrees"
    if not os.path.isdir(linked):
        return
    pointer = CONVERSATION_SESSION.name(conversation_key(event.conversation))
    for git_dir in (own.common_dir, *(f"{linked}/{name}" for name in sorted(os.listdir(linked)))):
        if git_dir != own.git_dir and os.path.exists(f"{git_dir}/gitsnap/{pointer}"):
            link = StateFile(git_dir, "gitdir").text().removesuffix("\n")
            folder = os.path.dirname(os.path.join(git_dir, link) if link else git_dir)
            location = recorded_location(folder if link else event.launch_folder or folder, environment)
            if location and location.git_dir == git_dir:
                yield location


def _nearest_folder(path: str) -> str:
    folder = os.path.dirname(os.path.realpath(path))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder
