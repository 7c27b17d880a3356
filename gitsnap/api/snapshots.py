"""The store of one work tree."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from gitsnap.api.session import Session, StrPath, texts
from gitsnap.api.work_tree import WorkTree
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.policy import parse_duration

if TYPE_CHECKING:
    from datetime import timedelta

    from gitsnap.model.brief import Brief, Rejection, SinceBrief, Why
    from gitsnap.model.history import BranchReport
    from gitsnap.model.plans import Plan, PurgePlan, RestorePlan
    from gitsnap.model.records import BriefRecord
    from gitsnap.model.report import RunResult
    from gitsnap.model.sharing import PushPlan, Transferred
    from gitsnap.model.status import FsckResult, SessionInfo, Status, Watcher

_Outcome = TypeVar("_Outcome")


def _seconds(duration: str | timedelta) -> float:
    return parse_duration(duration) if isinstance(duration, str) else duration.total_seconds()


class Snapshots:
    """The sessions of the repository, or plain folder, at `path`. Making one creates nothing."""

    def __init__(self, path: StrPath = ".") -> None:
        self._work_tree = WorkTree(os.fspath(path))

    def __repr__(self) -> str:
        return f"Snapshots({self._work_tree.folder!r})"

    def pre(self, name: str | None = None, *, message: str | None = None) -> Session:
        """Open a session, under a fresh name if none is given, and take its first snapshot."""
        with self._work_tree.scanning(name) as (scanner, caller):
            from gitsnap.sessions.opening import open_session

            return Session(self._work_tree, open_session(scanner, caller, message=message).name)

    def session(self, name: str | None = None) -> Session:
        """Return a session, which need not exist yet. With no name, each call acts on the current one."""
        return Session(self._work_tree, name)

    def sessions(self) -> list[SessionInfo]:
        """List the sessions, newest first."""
        from gitsnap.history.listing import session_infos

        with self._work_tree.request() as (repo, _):
            return session_infos(repo)

    def overview(self, *, full: bool = False) -> list[SessionInfo]:
        """List the sessions with their work trees, and the recent ones, or all, with their verdicts."""
        from gitsnap.history.overview import overview

        with self._work_tree.request() as (repo, _):
            return overview(repo, full=full)

    def run(
        self,
        command: Sequence[StrPath],
        *,
        name: str | None = None,
        message: str | None = None,
        every: str | timedelta = "5m",
        on_warning: Callable[[str], None] | None = None,
    ) -> RunResult:
        """Run a command between a pre and a post, with timed checkpoints. It keeps this process's streams."""
        from gitsnap.runner.loop import Loop
        from gitsnap.system.child import checked_command

        with self._work_tree.request(name) as (repo, caller):
            return Loop(repo, caller, message, on_warning).run(checked_command(command), _seconds(every))

    def brief(self, which: int | str | None = None, *, fetched: bool = True) -> Brief | None:
        """Return the newest brief, if any, or one by number or id. `fetched=False` skips unresumed ones."""
        with self._work_tree.scanning() as (scanner, caller):
            from gitsnap.briefs.drift import with_drift
            from gitsnap.briefs.finding import find_brief
            from gitsnap.briefs.handoff import brief_for_caller

            if which is not None:
                return with_drift(find_brief(scanner.repo, str(which)), scanner)
            return brief_for_caller(scanner, caller, fetched=fetched)

    def since_brief(self) -> SinceBrief | None:
        """Return what was recorded here after the newest brief, or in place of one, if anything."""
        from gitsnap.briefs.handoff import since_for_caller

        with self._work_tree.request() as (repo, caller):
            return since_for_caller(repo, caller)

    def briefs(self) -> list[BriefRecord]:
        """List the briefs, newest first."""
        from gitsnap.briefs.finding import all_briefs
        from gitsnap.store.views import brief_view

        with self._work_tree.request() as (repo, _):
            return [brief_view(*found) for found in reversed(all_briefs(repo))]

    def template(self) -> str:
        """Return a draft of a brief, filled in from the previous one."""
        return self.session().template()

    def rejected(self) -> list[Rejection]:
        """List every option that any brief rejected, oldest first."""
        from gitsnap.briefs.archive import rejections

        with self._work_tree.request() as (repo, _):
            return rejections(repo)

    def export_briefs(self, folder: StrPath) -> list[str]:
        """Write `snapshot1.md`, `snapshot2.md` and so on, and return their paths."""
        from gitsnap.briefs.archive import export_briefs

        with self._work_tree.request() as (repo, caller):
            return export_briefs(repo, caller, os.fspath(folder))

    def why(self, target: StrPath) -> Why:
        """Find the session and reasoning behind a commit, a `PATH` or a `PATH:LINE`."""
        from gitsnap.history.why import why

        with self._work_tree.request() as (repo, caller):
            return why(repo, caller, os.fspath(target))

    def branch_report(self, base: str, tip: str = "HEAD") -> BranchReport:
        """Describe the commits `base..tip`, from all the sessions behind them."""
        from gitsnap.history.branch_report import branch_report

        with self._work_tree.request() as (repo, caller):
            return branch_report(repo, caller, base, tip)

    def plan_purge(
        self, sessions: Sequence[str] = (), *, older_than: str | timedelta | None = None
    ) -> PurgePlan:
        """Plan to remove the named sessions, or those whose last record is older than, say, "30d"."""
        from gitsnap.store.purge_plans import plan_session_purge

        with self._work_tree.request() as (repo, _):
            age = None if older_than is None else _seconds(older_than)
            return plan_session_purge(repo, texts(sessions), age)

    def plan_push(
        self,
        sessions: Sequence[str] | None = None,
        *,
        all_sessions: bool = False,
        remote: str | None = None,
        bundle: StrPath | None = None,
        briefs_only: bool = False,
        backups: bool = True,
        delete: bool = False,
        allow: Sequence[str] = (),
        on_progress: Callable[[str], None] | None = None,
        recurse_submodules: bool = False,
        conversation: bool = False,
    ) -> PushPlan:
        """Plan what would leave. It takes a checkpoint of an open session, and sends nothing.

        `allow` holds the ids or path patterns of findings that are no secrets. With `conversation`, the
        agents' transcripts go too.
        """
        from gitsnap.share.push import Request, own_sessions, plan_push

        file = None if bundle is None else os.fspath(bundle)
        request = Request(
            remote,
            file,
            briefs_only,
            backups,
            delete,
            texts(allow),
            on_progress,
            recurse_submodules,
            conversation=conversation,
        )
        with self._work_tree.request() as (repo, caller):
            if all_sessions:
                sessions = own_sessions(repo)
            names = [self.session().name] if sessions is None else texts(sessions)
            return plan_push(repo, caller, names, request)

    def fetch(
        self,
        source: StrPath | None = None,
        *,
        sessions: Sequence[str] = (),
        include_purged: bool = False,
        on_progress: Callable[[str], None] | None = None,
    ) -> Transferred:
        """Check and adopt the sessions of a remote or a bundle file; by default all of them."""
        from gitsnap.share.fetch import fetch

        with self._work_tree.request() as (repo, caller):
            origin = None if source is None else os.fspath(source)
            return fetch(
                repo, caller, origin, texts(sessions), include_purged=include_purged, on_progress=on_progress
            )

    def apply(self, plan: Plan[_Outcome]) -> _Outcome:
        """Carry a plan out. It is refused if what it showed is no longer what would happen."""
        self._require_own(plan)
        with self._work_tree.request() as (repo, _):
            return plan._apply(repo)

    def preview(self, plan: RestorePlan) -> str:
        """Return the patch that applying a plan would make. Files above `snap.maxFileSize` are left out."""
        self._require_own(plan)
        with self._work_tree.request() as (repo, _):
            return plan._patch(repo) if plan._patch else ""

    def _require_own(self, plan: Plan[object]) -> None:
        if plan._location != self._work_tree.location:
            raise SnapError("stale-plan", "the plan was made for another work tree", "plan again here")

    def status(self) -> Status:
        from gitsnap.agents.health import with_installed_hooks
        from gitsnap.history.status import status

        with self._work_tree.request() as (repo, caller):
            return with_installed_hooks(status(repo, caller))

    def watch(self) -> Watcher:
        """Start a watcher in the background, in place of any other. It opens a session if none is open."""
        from gitsnap.history.status import watcher_state
        from gitsnap.repo.watcher_process import await_watcher, start_watcher

        self._prepare_to_watch()
        with self._work_tree.request() as (repo, _):
            start_watcher(repo, for_hooks=False)
            await_watcher(repo)
            return watcher_state(repo)

    def _prepare_to_watch(self) -> str:
        from gitsnap.repo.watcher_process import require_watchable, stop_watcher
        from gitsnap.sessions.opening import recording_session

        with self._work_tree.request() as (repo, caller):
            require_watchable(repo)
            stop_watcher(repo)
            return recording_session(Scanner(repo), caller, opened_by="watch").name

    def stop_watching(self) -> Watcher:
        """End the work tree's watcher, if it has one."""
        from gitsnap.history.status import watcher_state
        from gitsnap.repo.watcher_process import stop_watcher

        with self._work_tree.request() as (repo, _):
            stop_watcher(repo)
            return watcher_state(repo)

    def fsck(self, *, repair: bool = False) -> FsckResult:
        """Check the store. `repair` mends what it can, and sets damaged data aside."""
        from gitsnap.fsck import fsck

        with self._work_tree.request() as (repo, _):
            return fsck(repo, repair=repair)
