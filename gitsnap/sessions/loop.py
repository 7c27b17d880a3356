"""`git snap run`: pre, the command with timed checkpoints, post. Recording never stops the command."""

from __future__ import annotations

import os
from collections.abc import Callable

from gitsnap.errors import SnapError
from gitsnap.model.report import Report, RunResult
from gitsnap.sessions.child import Child
from gitsnap.sessions.closing import post
from gitsnap.sessions.opening import make_latest, open_session
from gitsnap.sessions.report import session_report
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.store.catalog import read_catalog
from gitsnap.store.lookup import PARENT_VARIABLE, SESSION_VARIABLE, named_session, pointer_to
from gitsnap.store.purge import purge_sessions
from gitsnap.store.session import is_here
from gitsnap.store.workspace import Place, Workspace

_USAGE_FAULTS = ("bad-name", "session-exists", "message-too-long")


class Loop:
    def __init__(
        self, place: Place, name: str | None, message: str | None, warn: Callable[[str], None] | None
    ) -> None:
        self._place = place
        self._name = name
        self._message = message
        self._warn = warn
        self._pointer: str | None = None
        self._report: Report | None = None
        self._warnings: list[str] = []

    def run(self, command: list[str], every: float) -> RunResult:
        self._attempt("pre", self._open, fatal=_USAGE_FAULTS)
        env = {name: value for name, value in os.environ.items() if name != SESSION_VARIABLE}
        if self._pointer:
            env[PARENT_VARIABLE] = self._pointer
        child = Child()
        with child.taking_signals():
            try:
                child.start(command, self._place.folder, env=env, piped=False)
            except SnapError:
                if self._pointer:  # a mistyped command must not use the name up
                    self._attempt("clean-up", lambda workspace: purge_sessions(workspace, [self._name or ""]))
                raise
            while (code := child.wait(every or None)) is None:
                self._attempt("checkpoint", self._checkpoint if self._pointer else self._open)
            if self._pointer:
                self._attempt("last iteration's post", self._close_iteration)
            # An impatient second Ctrl-C reaches our own git too, so the post gets another try.
            if self._pointer and not self._attempt("post", self._close):
                self._attempt("post", self._close)
        return RunResult(exit_code=code, report=self._report, warnings=tuple(self._warnings))

    def _attempt(self, what: str, step: Callable[[Workspace], None], fatal: tuple[str, ...] = ()) -> bool:
        try:
            with Workspace(self._place) as workspace:
                step(workspace)
                self._tell(*workspace.take_warnings())
        except SnapError as error:
            if error.code in fatal:
                raise
            self._tell(f"the {what} failed: {error.message}")
            return False
        return True

    def _tell(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warnings:
                self._warnings.append(warning)
                if self._warn:
                    self._warn(warning)

    def _open(self, workspace: Workspace) -> None:
        session = open_session(workspace, self._name, message=self._message)
        self._name, self._pointer = session.name, pointer_to(session)

    def _checkpoint(self, workspace: Workspace) -> None:
        checkpoint(named_session(workspace, self._name or ""))

    def _close_iteration(self, workspace: Workspace) -> None:
        """One that was cut short would show no work, and later be credited with the next day's."""
        uid = named_session(workspace, self._name or "").uid
        headers = read_catalog(workspace.shared).headers
        last = next((name for name, h in headers.items() if h.parent == uid and is_here(workspace, h)), None)
        if last and headers[last].ended is None:
            post(named_session(workspace, last))

    def _close(self, workspace: Workspace) -> None:
        session = post(named_session(workspace, self._name or ""))
        make_latest(session)
        self._report = session_report(session)
