"""Which session an agent's conversation records in."""

from __future__ import annotations

from gitsnap.agents.events import Event
from gitsnap.store.lookup import agent_pointer, chosen_name, default_session, follow, pointer_to
from gitsnap.store.names import checked_name
from gitsnap.store.session import StoredSession
from gitsnap.store.workspace import Workspace


def _if_open(session: StoredSession | None) -> StoredSession | None:
    return session if session and session.header.ended is None else None


class Conversation:
    """Its `own` session is the one that hooks opened and will post.

    It records there unless a `pre` or `resume` in the agent's shell has moved its pointer to another.
    """

    def __init__(self, workspace: Workspace, event: Event) -> None:
        self._workspace = workspace
        self._state = workspace.tree_state
        self._agent = event.agent
        self._pointer = agent_pointer(event.conversation)
        self._own = f"{self._pointer}-own"
        self._last_active = f"agents/{event.agent}-active"
        self._left_open = f"agents/{event.agent}-left"
        self.compacted = f"{self._pointer}-compacted"

    def _follow(self, name: str) -> StoredSession | None:
        session = follow(self._workspace, self._state.text(name))
        return session if session and session.here else None

    def own(self) -> StoredSession | None:
        return self._follow(self._own)

    def current(self) -> StoredSession | None:
        """None if it has no open session."""
        if name := chosen_name(None):
            return _if_open(StoredSession.load(self._workspace, checked_name(name)))
        if not self._workspace.place.in_repository:
            return _if_open(default_session(self._workspace))
        return _if_open(self._follow(self._pointer))

    def session(self, predecessor: StoredSession | None = None) -> StoredSession | None:
        """Opens or reopens one if need be, except in a plain folder, where only `pre` does."""
        if (session := self.current()) or not self._workspace.place.in_repository:
            return session
        self._workspace.prepare_to_record()
        with self._workspace.tree_lock:  # of several parallel hooks, one opens it and the others find it
            return self.current() or self._open(predecessor)

    def _open(self, predecessor: StoredSession | None) -> StoredSession:
        from gitsnap.sessions.opening import make_latest, open_session
        from gitsnap.store.write import writing

        name = chosen_name(None)
        session = StoredSession.load(self._workspace, name) if name else self.own() or predecessor
        if session is None:
            session = open_session(self._workspace, name, agent=self._agent)
        elif session.header.ended is not None:
            session.require_here()
            with writing(session) as write:
                write.update(ended=None, post=None)
                write.shelf("log")
            session = write.session
            make_latest(session)
        if session.header.agent:
            self._state.write(self._own, pointer_to(session))
        self._state.write(self._pointer, pointer_to(session))
        return session

    def start(self, source: str) -> tuple[StoredSession | None, StoredSession | None]:
        """Its session, and the one that the user left to come here, if that is now over."""
        left = _if_open(self._follow(self._left_open)) if source in ("clear", "resume") else None
        before = self._state.text(self._last_active) if source in ("clear", "compact") else ""
        # A clear changes the conversation's id. Codex does not announce it, so the last active one is meant.
        predecessor = left or (_if_open(self._follow(f"{before}-own")) if before else None)
        session = self.session(predecessor)
        if predecessor and not self.own():  # GIT_SNAP_SESSION named it, so nothing had to be opened
            self._state.write(self._own, pointer_to(predecessor))
        if left:
            self._state.remove(self._left_open)
        chosen = _if_open(self._follow(before)) if before else None
        if chosen and chosen.header.agent is None:  # opened by hand, so it carries over too
            self._state.write(self._pointer, pointer_to(chosen))
            return chosen, None
        own = self.own()
        return session, left if left and own and left.uid != own.uid else None

    def mark_active(self) -> None:
        uid = self._state.text(self._own).partition(" ")[2]
        for name in (self._last_active, *([f"agents/holder-{uid}"] if uid.isalnum() else [])):
            if self._state.text(name) != self._pointer:
                self._state.write(name, self._pointer)

    def hand_over(self) -> None:
        """For the conversation that starts next."""
        if session := self.own():
            self._state.write(self._left_open, pointer_to(session))
            self._state.write(self._last_active, self._pointer)

    def session_to_post(self) -> StoredSession | None:
        """Not one that a later conversation has taken over."""
        session = _if_open(self.own())
        holder = self._state.text(f"agents/holder-{session.uid}") if session else ""
        return session if holder in ("", self._pointer) else None
