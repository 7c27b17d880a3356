"""Which work trees an event is recorded in."""

import os

from gitsnap.git.discover import Location
from gitsnap.recorder.events import BEFORE_TOOL, END, TURN_END, Event
from gitsnap.repo.finding import recorded_location
from gitsnap.system.environment import Environment


def locations_for(event: Event, environment: Environment) -> list[Location]:
    """Return the agent's own work tree, so that a `cd` into a submodule does not split its session."""
    current = launch = recorded_location(event.folder, environment)
    if event.launch_folder not in ("", event.folder):
        launch = recorded_location(event.launch_folder, environment)
    if current and launch and current != launch and current.common_dir == launch.common_dir:
        # The agent moved to a linked work tree. What it left open in the first still has to be closed.
        return [current, launch] if event.kind in (TURN_END, END) else [current]
    if own := launch or current:
        return [own]
    edited = event.call.paths if event.kind == BEFORE_TOOL else ()
    found = (recorded_location(_nearest_folder(path), environment) for path in edited)
    return list(dict.fromkeys(filter(None, found)))


def _nearest_folder(path: str) -> str:
    folder = os.path.dirname(os.path.realpath(path))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder
