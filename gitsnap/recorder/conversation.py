"""Which session an agent's conversation records in."""

import os

from gitsnap.capture.scanner import Scanner
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.sessions.opening import open_session, reopen_session
from gitsnap.store.lookup import default_session, enclosing_run, follow, pointer_to
from gitsnap.store.names import checked_name
from gitsnap.store.pointers import conversation_key
from gitsnap.store.session import StoredSession
from gitsnap.store.write import writing


def _if_open(session: StoredSession | None) -> StoredSession | None:
    return session if session and session.header.ended is None else None


class Conversation:
    """One conversation's sessions in one work tree.

    Its `own` session is the one that hooks opened and will post. It records there, unless a `pre` or
    `resume` in the agent's shell has made another its `current` one.
    """

    def __init__(self, scanner: Scanner, caller: Caller, conversation_id: str) -> None:
        self._scanner = scanner
        self._repo = repo = scanner.repo
        self._caller = caller
        self._opens_unasked = repo.in_repository or repo.is_workspace
        self._key = conversation_key(conversation_id)
        self._current = repo.state(state_files.CONVERSATION_SESSION, self._key)
        self._own = repo.state(state_files.CONVERSATION_OWN_SESSION, self._key)
        self._last_active = repo.state(state_files.LAST_CONVERSATION, caller.agent or "")
        self._left_open = repo.state(state_files.SESSION_LEFT_OPEN, caller.agent or "")
        self.compacted = repo.state(state_files.CONVERSATION_COMPACTED, self._key)
        self.started = repo.state(state_files.CONVERSATION_STARTED, self._key)
        self._request = repo.state(state_files.CONVERSATION_REQUEST, self._key)
        self.aside = repo.state(state_files.CONVERSATION_ASIDE, self._key)
        self.unbriefed = repo.state(state_files.CONVERSATION_UNBRIEFED, self._key)

    def _follow(self, pointer: StateFile) -> StoredSession | None:
        session = follow(self._repo, pointer.text())
        return session if session and session.here else None

    def own(self) -> StoredSession | None:
        return self._follow(self._own)

    def current(self) -> StoredSession | None:
        """Return the open session that it records in, if it has one."""
        if self._caller.session:
            return _if_open(StoredSession.load(self._repo, checked_name(self._caller.session)))
        if not self._opens_unasked:
            return _if_open(default_session(self._repo, self._caller))
        return _if_open(self._follow(self._current))

    def session(self, predecessor: StoredSession | None = None) -> StoredSession | None:
        """Return its current session, opened if need be. In a plain folder only `pre` opens one."""
        if (session := self.current()) or not self._opens_unasked:
            return session
        self._repo.prepare_to_record()
        with self._repo.tree_lock:  # of several parallel hooks, one opens it and the others find it
            return self.current() or self._open(predecessor)

    def _open(self, predecessor: StoredSession | None) -> StoredSession:
        name = self._caller.session
        session = (
            StoredSession.load(self._repo, name)
            if name
            else self._take_resumed() or self.own() or predecessor or self._iteration()
        )
        if session is None:
            session = open_session(self._scanner, self._caller)
        elif session.header.ended is not None:
            session = reopen_session(session, self._caller)
        if session.header.agent:
            self._own.write(pointer_to(session))
        self._current.write(pointer_to(session))
        return session

    def _take_resumed(self) -> StoredSession | None:
        """Make the session that `resume` has just opened this agent's, if no other has worked in it."""
        session = _if_open(self._follow(self._repo.state(state_files.LATEST_SESSION)))
        if session is None or not session.header.resumed or session.header.agent or session.header.turns:
            return None
        if self._caller.parent:  # beneath `run`, each agent is an iteration
            return None
        with writing(session) as write:
            write.update(agent=self._caller.agent)
            write.shelf("log")
        return write.session

    def _iteration(self) -> StoredSession | None:
        """Return the iteration that a loop's script has opened for this agent to work in."""
        run = enclosing_run(self._repo, self._caller)
        latest = _if_open(default_session(self._repo, self._caller)) if run else None
        is_iteration = run and latest and latest.header.parent == run.uid and not latest.header.agent
        return latest if is_iteration else None

    def start(self, cause: str) -> tuple[StoredSession | None, StoredSession | None]:
        """Return its session, and the one that the user left to come here, if that one is now over."""
        left = _if_open(self._follow(self._left_open)) if cause in ("clear", "resume") else None
        # A clear changes the conversation's id. Codex does not announce it, so the last active one is meant.
        last_key = self._last_active.text().removeprefix("agents/") if cause in ("clear", "compact") else ""
        last_own, last_current = (
            _if_open(self._follow(self._repo.state(pointer, last_key))) if last_key else None
            for pointer in (state_files.CONVERSATION_OWN_SESSION, state_files.CONVERSATION_SESSION)
        )
        predecessor = left or last_own
        session = self.session(predecessor)
        if predecessor and not self.own():  # GIT_SNAP_SESSION named it, so nothing had to be opened
            self._own.write(pointer_to(predecessor))
        if left:
            self._left_open.remove()
        if last_current and last_current.header.agent is None:  # opened by hand, so it carries over too
            self._current.write(pointer_to(last_current))
            return last_current, None
        own = self.own()
        return session, left if left and own and left.uid != own.uid else None

    def mark_active(self) -> None:
        """Note that this is the agent's latest conversation, and the one that will post its own session."""
        uid = self._own.text().partition(" ")[2]
        holder = [self._repo.state(state_files.SESSION_HOLDER, uid)] if uid.isalnum() else []
        for state in (self._last_active, *holder):
            if state.text() != self._current.name:
                state.write(self._current.name)

    def repeats_request(self, request: str, *, is_guess: bool) -> bool:
        """Return whether a prompt has the id of the last one, as one typed in mid-turn does, and note it."""
        if not request:
            return False
        noted = f"{self._current.text()}\0{request}"
        repeats = self._request.text() == noted and (
            not is_guess or 0 < self._started_at() <= self._asked_at()
        )
        self._request.write(noted)
        return repeats

    def last_heard_at(self) -> int:
        """Return when it last started or was asked, in milliseconds, or 0 if that was not noted."""
        return max(self._started_at(), self._asked_at())

    def _started_at(self) -> int:
        time = self.started.text().partition("\0")[2]
        return int(time) if time.isdecimal() else 0

    def _asked_at(self) -> int:
        try:
            return os.stat(self._request.path).st_mtime_ns // 1_000_000
        except OSError:
            return 0

    def hand_over(self) -> None:
        """Leave its own session open for the conversation that starts next."""
        if session := self.own():
            self._left_open.write(pointer_to(session))
            self._last_active.write(self._current.name)

    def session_to_post(self) -> StoredSession | None:
        """Return the open session that this conversation must close, unless a later one took it over."""
        session = _if_open(self.own())
        holder = self._repo.state(state_files.SESSION_HOLDER, session.uid).text() if session else ""
        return session if holder in ("", self._current.name) else None


def unheard(repo: Repo, conversation_id: str, warnings: list[str]) -> list[str]:
    """Return those warnings that a conversation's user has not heard, and note that now they have."""
    key = conversation_key(conversation_id)
    told = repo.state(state_files.CONVERSATION_WARNINGS, key)
    heard = told.text().split("\0")[1:]
    if new := [warning for warning in warnings if warning not in heard]:
        told.write("\0".join([repo.state(state_files.CONVERSATION_SESSION, key).text(), *heard, *new]))
    return new
