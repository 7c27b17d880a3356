"""`git snap run`: pre, the command with timed checkpoints, post. Recording never stops the command."""

from collections.abc import Callable

from gitsnap.capture.ignoring import run_logs, set_run_logs
from gitsnap.capture.scanner import Scanner
from gitsnap.compare.report import session_report
from gitsnap.errors import SnapError
from gitsnap.model.report import Report, RunResult
from gitsnap.repo.caller import PARENT_VARIABLE, SESSION_VARIABLE, Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.state_files import LATEST_SESSION
from gitsnap.runner.leftovers import post_open_iterations
from gitsnap.runner.own_log import own_logs
from gitsnap.sessions.closing import post, take_post
from gitsnap.sessions.nesting import hand_back
from gitsnap.sessions.opening import forget_tracked_logs, make_latest, open_session
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.store.lookup import follow, named_session, pointer_to
from gitsnap.store.purge import purge_sessions
from gitsnap.system.job import Job

_USAGE_FAULTS = ("bad-name", "session-exists", "message-too-long")


class Loop:
    def __init__(
        self, repo: Repo, caller: Caller, message: str | None, warn: Callable[[str], None] | None
    ) -> None:
        self._repo = repo
        self._scanner = Scanner(repo)
        self._caller = caller
        self._name = caller.session
        self._message = message
        self._warn = warn
        self._pointer: str | None = None
        self._report: Report | None = None
        self._warnings: list[str] = []

    def run(self, command: list[str], every: float) -> RunResult:
        self._attempt("search for its log", self._skip_logs)
        self._attempt("post of the test run before", self._close_test_session)
        self._attempt("pre", self._open, fatal=_USAGE_FAULTS)
        env = {
            name: value
            for name, value in self._repo.environment.variables.items()
            if name != SESSION_VARIABLE
        }
        if self._pointer:
            env[PARENT_VARIABLE] = self._pointer
        child = Job()
        with child.taking_signals():
            try:
                child.start(command, self._caller.folder, env=env, piped=False)
            except SnapError:
                if self._pointer:  # a mistyped command must not use the name up
                    self._attempt("clean-up", lambda repo: purge_sessions(repo, [self._name or ""]))
                raise
            while (code := child.wait(every or None)) is None:
                self._attempt("checkpoint", self._checkpoint if self._pointer else self._open)
            child.end()
            if self._pointer:
                self._attempt("last iteration's post", self._close_iteration)
            # An impatient second Ctrl-C reaches our own git too, so the post gets another try.
            if self._pointer and not self._attempt("post", self._close):
                self._attempt("post", self._close)
        return RunResult(exit_code=code, report=self._report, warnings=tuple(self._warnings))

    def _attempt(self, what: str, step: Callable[[Repo], None], fatal: tuple[str, ...] = ()) -> bool:
        try:
            with self._repo.request() as repo:
                step(repo)
                self._tell(*repo.take_warnings())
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

    def _skip_logs(self, repo: Repo) -> None:
        forget_tracked_logs(repo)
        if logs := own_logs(repo):
            repo.prepare_to_record()
            with repo.tree_lock:
                set_run_logs(repo, run_logs(repo).union(logs))
            self._tell(f"snapshots skip this run's log, {', '.join(logs)}; git does not ignore it")

    def _close_test_session(self, repo: Repo) -> None:
        """Close what a bare `test` opened. Left open, it would count the loop's work as its own."""
        last = follow(repo, repo.state(LATEST_SESSION).text())
        if (
            last
            and last.here
            and last.header.opened_by == "test"
            and not (last.header.post or last.header.turns)
        ):
            take_post(last, self._scanner)

    def _open(self, repo: Repo) -> None:
        session = open_session(self._scanner, self._caller, message=self._message, is_run=True)
        self._name, self._pointer = session.name, pointer_to(session)

    def _checkpoint(self, repo: Repo) -> None:
        checkpoint(named_session(repo, self._name or ""), self._scanner)

    def _close_iteration(self, repo: Repo) -> None:
        post_open_iterations(named_session(repo, self._name or ""), self._scanner)

    def _close(self, repo: Repo) -> None:
        session = post(named_session(repo, self._name or ""), self._scanner)
        make_latest(session, self._caller)
        hand_back(session)
        self._report = session_report(session)
