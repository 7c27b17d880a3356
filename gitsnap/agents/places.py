"""Which work tree an event is recorded in."""

from __future__ import annotations

import os

from gitsnap.agents.events import Event
from gitsnap.agents.protocols import EDIT, END, TURN_END
from gitsnap.errors import SnapError
from gitsnap.store.workspace import Place, find_place


def recorded_place(folder: str) -> Place | None:
    """None outside a repository, unless `pre` was run there."""
    if not os.path.isdir(folder):
        return None
    try:
        place = find_place(folder)
    except SnapError as error:
        if error.code != "no-work-tree":
            raise
        return None
    return place if place.in_repository or os.path.isdir(place.location.git_dir) else None


def places_for(event: Event, tested_folder: str | None) -> list[Place]:
    """The agent's own work tree, so that a `cd` into a submodule or /tmp does not split its session."""
    current = recorded_place(event.folder)
    launch = current if event.launch_folder in ("", event.folder) else recorded_place(event.launch_folder)
    homes = [home] if (home := launch or current) else []
    if current and launch and _is_sibling(current, launch):
        # The agent moved to a linked work tree. What it left open in the first still has to be closed.
        homes = [current, launch] if event.kind in (TURN_END, END) else [current]
    if tested_folder is not None:
        tested = current if tested_folder == event.folder else recorded_place(tested_folder)
        return [home for home in homes if tested and tested.location == home.location]
    if event.kind == EDIT and not homes:
        found = (recorded_place(_existing_folder(path)) for path in event.edited_paths())
        return list({place.location: place for place in found if place}.values())
    return homes


def _is_sibling(one: Place, other: Place) -> bool:
    return one.location != other.location and one.location.common_dir == other.location.common_dir


def _existing_folder(path: str) -> str:
    folder = os.path.dirname(os.path.realpath(path))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder
