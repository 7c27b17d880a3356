"""What a watcher holds of its work tree, and what it may do there."""

import contextlib
import os
from collections.abc import Iterable, Mapping

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.capture.event_scanner import EventScanner
from gitsnap.capture.hints import Hints
from gitsnap.capture.resting import Resting
from gitsnap.capture.watches import Watches
from gitsnap.errors import SnapError
from gitsnap.git.config import Preferences
from gitsnap.git.discover import Location
from gitsnap.git.rules import ancestors, ignored
from gitsnap.policy import is_safe_path
from gitsnap.recorder.delivery import deliver
from gitsnap.recorder.events import END, PROMPT, START, TURN_END, Event, Reply
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller, names_a_session
from gitsnap.repo.resident import ResidentRepo
from gitsnap.repo.watcher_process import watcher_folder
from gitsnap.sessions.edits import record_edits
from gitsnap.sessions.opening import recording_session, session_to_record_in
from gitsnap.store.catalog import read_catalog
from gitsnap.store.conversations import known_transcript
from gitsnap.store.names import now_ms
from gitsnap.store.pointers import conversation_key
from gitsnap.store.retention import thin_edits_now
from gitsnap.store.session import is_here
from gitsnap.system import folder_events
from gitsnap.system.environment import Environment

_STEPS_BETWEEN_THINNINGS = 100
_BYTES_BETWEEN_THINNINGS = 64 << 20


class Resident:
    """One work tree's Repo and Scanner, kept up to date by file events. Catch up before each request."""

    def __init__(self, location: Location, environment: Environment, *, opens_sessions: bool) -> None:
        own = {name: value for name, value in environment.variables.items() if not names_a_session(name)}
        own["TERM"] = "xterm"  # each client says whether it has a terminal that can show colour
        self.repo = repo = ResidentRepo(location, environment._replace(variables=own))
        listener = Watches if folder_events.AVAILABLE else Hints
        self.watches = listener(repo, watcher_folder(repo))
        self.scanner = EventScanner(repo, self.watches)
        self.resting = Resting(self.watches.changed_at)
        self._opens_sessions = opens_sessions
        self._steps = self._thinned_at_bytes = 0

    def close(self) -> None:
        self.watches.close()
        self.repo.close()

    def own_places(self) -> list[str]:
        """Return the real paths outside the work tree that recording has to open."""
        repo = self.repo
        whereabouts = f"{repo.environment.data_folder}/{state_files.CONVERSATION_WHEREABOUTS.name()}"
        places = (repo.git_dir, repo.shared.path, repo.personal_ignore_file, whereabouts)
        return [os.path.realpath(place) for place in places]

    def is_own_folder(self, folder: str) -> bool:
        """Return whether git is sure to find this work tree from an absolute folder."""
        repo = self.repo
        path = repo.relative(os.path.realpath(folder)) if folder.startswith("/") else None
        if not path:
            return path == ""
        if not (is_safe_path(path) and os.path.isdir(folder) and repo.in_repository):
            return False
        nested = any(os.path.lexists(f"{repo.root}/{up}/.git") for up in (path, *ancestors(path)))
        return not nested and not Bounds(git_folders(repo)).folder_around(f"{path}/")

    def are_own_files(self, paths: Iterable[str]) -> bool:
        """Return whether these absolute paths, and whatever they lead to, lie in the work tree."""
        places = (
            place
            for path in paths
            for place in (os.path.realpath(path), f"{os.path.realpath(os.path.dirname(path))}/file")
        )
        return all(is_safe_path(self.repo.relative(place) or "") for place in places)

    def may_record(self, event: Event) -> bool:
        """Return whether an event needs nothing from outside the work tree."""
        if event.kind in (START, END):  # they start and end the watcher
            return False
        if event.kind == TURN_END and (
            event.transcript or os.path.isdir(f"{self.repo.shared.path}/worktrees")
        ):
            return False
        if event.kind == PROMPT and event.transcript not in (
            "",
            known_transcript(self.repo, conversation_key(event.conversation)),
        ):
            return False  # a later command would read that file
        folders = {event.folder, event.launch_folder or event.folder}
        return all(map(self.is_own_folder, folders)) and self.are_own_files(event.call.paths)

    def deliver(self, event: Event, variables: Mapping[str, str]) -> Reply:
        """Record an event. Of its caller's `variables`, only those that name a session count."""
        naming = {name: value for name, value in variables.items() if names_a_session(name)}
        environment = self.repo.environment
        return deliver(
            event, environment._replace(variables={**environment.variables, **naming}), self.scanner
        )

    def do_afterwards(self) -> None:
        """Do what requests have left until after their answers."""
        while self.repo.afterwards:
            work = self.repo.afterwards.pop()
            with contextlib.suppress(SnapError), self.repo.request():
                self.scanner.catch_up()
                work()

    def wants_colour(self, *, terminal: bool) -> bool:
        return Preferences(self.repo.git).wants_colour(terminal=terminal, paged=False)

    def record_edits(self, *, regardless: bool = False) -> bool:
        """Record the files that have rested as a step. Unless `regardless`, return False if none matters."""
        repo, caller = self.repo, Caller(self.repo.root)
        rested, restless = self.resting.take_rested()
        self.scanner.catch_up()
        with repo.request():
            if not regardless and not self._may_matter(rested):
                return False
            session = session_to_record_in(repo, caller, even_closed=True)
            if session is None and self._opens_sessions:
                session = recording_session(self.scanner, caller, opened_by="watch")
            if session is None:
                self.scanner.sight()  # which watches new folders
                return True
            self.resting.charge(repo.root, record_edits(session, self.scanner, restless))
            self._steps += 1
            added = repo.private.objects.writer.bytes_added
            if (
                self._steps > _STEPS_BETWEEN_THINNINGS
                or added > self._thinned_at_bytes + _BYTES_BETWEEN_THINNINGS
            ):
                self._steps, self._thinned_at_bytes = 0, added
                thin_edits_now(repo)
        return True

    def _may_matter(self, paths: set[str]) -> bool:
        """Return whether these paths are worth a look. Where that is a full scan, a build's files are not."""
        if self.watches.is_exact or "" in paths or any(map(self.repo.settings.protected, paths)):
            return bool(paths)
        return bool(paths - ignored(self.repo.git, paths))

    def has_open_sessions(self, within_seconds: float, *, of_agents: bool) -> bool:
        """Return whether a session here is open, and was written to of late."""
        since = now_ms() - within_seconds * 1000
        self.scanner.catch_up()
        with self.repo.request() as repo:
            headers = read_catalog(repo.shared).headers.values()
            return any(
                (h.agent or not of_agents) and h.ended is None and h.updated > since and is_here(repo, h)
                for h in headers
            )
