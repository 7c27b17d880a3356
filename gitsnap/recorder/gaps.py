"""Telling the user, once, that a conversation is no longer recorded, or that its folder is not."""

import contextlib
import os
import time
import zlib

from gitsnap.errors import SnapError
from gitsnap.recorder.events import END, Event
from gitsnap.repo import state_files
from gitsnap.repo.finding import recorded_location
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.system.environment import Environment

_FORGOTTEN_AFTER_SECONDS = 30 * 86400


def _whereabouts(event: Event, environment: Environment) -> StateFile:
    key = f"{zlib.crc32(event.conversation.encode(errors='replace')):08x}"
    return StateFile(environment.data_folder, state_files.CONVERSATION_WHEREABOUTS.name(key))


def note_whereabouts(repo: Repo, event: Event) -> None:
    """Note where the conversation is recorded, outside the repository, since that may be deleted."""
    note, places = _whereabouts(event, repo.environment), (repo.root, repo.state_folder(state_files.CLONE))
    with contextlib.suppress(OSError):  # a sandbox may keep us out of the home folder
        if note.text() != "\0".join(places) and os.path.isdir(places[1]):
            note.write("\0".join(places))
            for other in list(os.scandir(os.path.dirname(note.path))):  # left by agents that crashed
                if other.stat().st_mtime < time.time() - _FORGOTTEN_AFTER_SECONDS:
                    os.unlink(other.path)


def lost_records(event: Event, environment: Environment) -> str:
    """Return a warning, the first time that the conversation's records are found to be gone."""
    note = _whereabouts(event, environment)
    with contextlib.suppress(OSError):
        root, _, store = note.text().partition("\0")
        is_gone = store and not os.path.isdir(store)
        if is_gone or event.kind == END:
            note.remove()
        if is_gone:
            lost = f"git snap: {store} was deleted or moved, with this conversation's records."
            with contextlib.suppress(SnapError):  # the event's own recording reports it
                if location := recorded_location(root, environment):
                    return f"{lost} Recording goes on in {location.git_dir}"
            return f"{lost} While {root} has no repository, nothing is recorded until you run: git snap pre"
    return ""


def warn_if_ignored(repo: Repo, folder: str) -> None:
    """Warn if the agent stands in a folder that no snapshot covers."""
    if path := repo.relative(folder):
        from gitsnap.git.rules import ignored  # loads dulwich

        if ignored(repo.git, [path], even_if_tracked=True):
            repo.warn(
                f"git ignores {path}/, so what shell commands change there is not recorded;"
                " to record it, run there: git init"
            )
