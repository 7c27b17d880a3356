"""Running a command on past states, in place, and putting the present back after each."""

import contextlib
import os
import shlex
import time
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.suite_paths import is_test_file
from gitsnap.errors import SnapError
from gitsnap.git.refs import list_refs
from gitsnap.git.rules import ignored_now
from gitsnap.git.trees import differences
from gitsnap.history.overview import is_cut_off
from gitsnap.model.history import PastRun
from gitsnap.model.plans import RestorePlan
from gitsnap.model.testing import TestSummary
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.apply import apply_restore
from gitsnap.restore.restoration import Restoration, first_and_count
from gitsnap.restore.rewind import put_state
from gitsnap.restore.visits import departure, homecoming, require_the_present, visit_lock
from gitsnap.results.logs import LogReader
from gitsnap.sessions.activity import Activity
from gitsnap.sessions.backups import back_up
from gitsnap.sessions.evidence import counts_of
from gitsnap.sessions.opening import latest_or_new
from gitsnap.sessions.states import stored_state
from gitsnap.store.catalog import is_running, load_readable, read_catalog
from gitsnap.store.names import short_id
from gitsnap.store.records import OperationPart
from gitsnap.store.selectors import Selected, resolve_end
from gitsnap.store.session import is_here
from gitsnap.store.turns import open_turn
from gitsnap.store.unfinished import pending_visit
from gitsnap.system.child import Child
from gitsnap.system.reading import signature_at

_ATTEMPTS = 5
_STASH = "refs/stash"
_LONGEST_HELD_LINE = 1 << 16


class Trial(NamedTuple):
    """A command to try on past states, where its output goes, and who hears of what could not be put."""

    command: list[str]
    tests_from: str | None = None
    stdout: IO[bytes] | None = None
    stderr: IO[bytes] | None = None
    on_warning: Callable[[str], None] | None = None


def require_quiet_work_tree(repo: Repo) -> None:
    """Refuse while anything else may be writing files, or while they are not the present ones."""
    require_the_present(repo)
    for name, header in read_catalog(repo.shared).headers.items():
        session = load_readable(repo, name) if is_running(header) and is_here(repo, header) else None
        if session is None:
            continue
        turn = Activity(repo).turns.get(header.uid)
        in_a_turn = open_turn(session) and not (turn and is_cut_off(repo, header, turn))
        if in_a_turn or (header.parent and Selected(session).ends[1] is None):
            what = "a turn" if in_a_turn else "the iteration"
            hint = f"wait for it to end; if it was cut off, close it: git snap post -s {shlex.quote(name)}"
            raise SnapError("turn-running", f"{what} of session {name!r} is running in this work tree", hint)


class PastRunner:
    """Runs one command on any number of past states. Get one from `past_runner`."""

    def __init__(self, repo: Repo, caller: Caller, trial: Trial) -> None:
        self._repo, self._caller, self._trial = repo, caller, trial
        self._tests = resolve_end(repo, caller, trial.tests_from, start=False) if trial.tests_from else None
        self._told: set[str] = set()
        self._backups: dict[str, str | None] | None = None
        self._last_written = 0.0
        self.child = Child()

    def run(self, selected: Selected, name: str) -> PastRun:
        """Run the command on the state just after `selected`. A signal ends it with KeyboardInterrupt."""
        for source in filter(None, (selected, self._tests)):
            source.session.require_own()  # fetched code is never run
        require_quiet_work_tree(self._repo)
        self._repo.state(state_files.VISIT).remove()  # an old one, from which work went on
        stash = list_refs(self._repo.git, _STASH)
        try:
            uncovered = self._leave_for(selected)
            with self._telling_of_loss([*uncovered, *ignored_now(self._repo.git)]):
                result = None if self.child.signalled else self._execute(name)
        except (SnapError, OSError):
            if not self.child.signalled:  # Ctrl-C reaches our own git too
                raise
            result = None
        finally:
            self._come_back()
        if list_refs(self._repo.git, _STASH) != stash:
            self._tell("the command changed the stash, and that stays; see: git stash list")
        if result is None or self.child.signalled:
            self._tell("interrupted; the files are back")
            raise KeyboardInterrupt
        return result

    def _tell(self, warning: str) -> None:
        if self._trial.on_warning and warning not in self._told:
            self._told.add(warning)
            self._trial.on_warning(warning)

    def _back_up_protected(self, paths: list[str]) -> dict[str, str | None]:
        """Back up the protected paths, and return each with its backup's name, or None if it has none."""
        repo, settings = self._repo, self._repo.settings
        backups: dict[str, str | None] = {}
        for path in filter(settings.protected, paths):
            backups[path], full = None, f"{repo.root}/{path}"
            with contextlib.suppress(SnapError, OSError):
                if not settings.excluded(path) and os.lstat(full).st_size <= settings.max_file_size:
                    session, _ = back_up(latest_or_new(Scanner(repo), self._caller), [full], automatic=True)
                    backups[path] = f"{session.name}/{short_id(session.reloaded().records('backups')[-1].id)}"
        return backups

    @contextlib.contextmanager
    def _telling_of_loss(self, unsaved: list[str]) -> Iterator[None]:
        """Warn of what the block does to those paths, which the way back leaves alone."""
        there = {
            path: found for path in sorted(unsaved) if (found := signature_at(f"{self._repo.root}/{path}"))
        }
        if self._backups is None:  # later runs find what the command left, not what the user had
            self._backups = self._back_up_protected(list(there))
        yield
        gone = []
        for path, signature in there.items():
            if (now := signature_at(f"{self._repo.root}/{path}")) == signature:
                continue
            what = f"the command {'changed' if now else 'deleted'} {path}"
            if backup := self._backups.get(path):
                self._tell(f"{what}; get it back with: git snap rewind {shlex.quote(backup)}")
            elif not now:
                gone.append(path)
            elif path in self._backups and not path.endswith("/"):
                self._tell(f"{what}, of which there is no copy")
        if gone:
            what = f"the command deleted {first_and_count(gone)}"
            self._tell(f"{what}; ignored and skipped files do not come back with the present")

    def _leave_for(self, selected: Selected) -> list[str]:
        """Put the past state in place, and return the paths that this does not cover."""
        uncovered: list[str] = []

        def fill(restoration: Restoration) -> None:
            uncovered.extend(skip.path for skip in restoration.context.now.detail.skipped)
            put_state(restoration, selected, lambda path: not (self._tests and is_test_file(path)))
            if self._tests:
                put_state(restoration, self._tests, is_test_file)

        def before_writing(plan: RestorePlan) -> None:
            if stay := [item.path for item in plan.not_covered]:
                uncovered.extend(stay)
                self._tell(f"left as it is now, for want of a past version: {first_and_count(stay)}")
            for item in plan.kept:
                self._tell(f"{item.path} is left as it is now, {item.reason}")
            _await_new_second(self._newest_change(plan))

        apply_restore(Scanner(self._repo), departure(self._caller, fill), show=before_writing)
        self._last_written = time.time()
        return uncovered

    def _newest_change(self, plan: RestorePlan) -> float:
        """Return when the user last wrote a file that is to be replaced. No command has seen ours yet."""
        times = [0.0]
        for path in () if self._last_written else plan.written:
            with contextlib.suppress(OSError):
                times.append(os.lstat(f"{self._repo.root}/{path}").st_mtime)
        return max(times)

    def _execute(self, name: str) -> PastRun:
        repo, trial, reader, held = self._repo, self._trial, LogReader(), {1: b"", 2: b""}

        def receive(stream: int, chunk: bytes) -> None:
            if sink := trial.stdout if stream == 1 else trial.stderr:
                with contextlib.suppress(OSError):
                    sink.write(chunk)
                    sink.flush()
            data = held[stream] + chunk
            end = data.rfind(b"\n") + 1 if len(data) < _LONGEST_HELD_LINE else len(data)
            reader.feed(data[:end])
            held[stream] = data[end:]

        self.child.start(trial.command, self._caller.folder, env=repo.environment.variables, piped=True)
        code = self.child.pump(receive)
        reader.feed(b"\n".join(held.values()))
        counts = counts_of(repo.root, reader.finish())
        return PastRun(
            at=name,
            tests_from=trial.tests_from,
            success=code == 0 and (not counts or counts.clean),
            exit_code=code,
            summary=TestSummary(**counts._asdict()) if counts else None,
            failing=counts.failing if counts else (),
        )

    def _come_back(self) -> None:
        for attempts_left in reversed(range(_ATTEMPTS)):
            self._repo.shared.close()  # a signal may have ended their git
            self._repo.private.close()
            try:
                return self._undo_visit()
            except (SnapError, OSError) as error:
                if not attempts_left:
                    message = f"the work tree still holds a past state: {error}"
                    raise SnapError(
                        "interrupted", message, "bring the present back: git snap undo"
                    ) from error
        return None

    def _tell_of_git_state(self, visit: Selected) -> None:
        """Warn if HEAD or the index is not as before the visit. Only the files come back."""
        assert visit.turn
        session = visit.session.reloaded()
        before = stored_state(session, visit.turn.part(OperationPart).before)
        now = stored_state(session, session.records("log", "undo")[-1].part(OperationPart).before)
        if (now.head, now.branch) != (before.head, before.branch):
            was = f"{before.branch or 'detached'} at {(before.head or 'no commit')[:7]}"
            self._tell(f"the command moved HEAD, and that stays; it was {was}")
        if changes := differences(self._repo.git, before.staged_tree, now.staged_tree):
            what = f"the command changed what is staged for {first_and_count([c.path for c in changes])}"
            name = shlex.quote(f"{session.name}/{short_id(before.id or '')}")
            self._tell(
                f"{what}, and that stays; go back to before the run with: git snap rewind {name} --index"
            )

    def _undo_visit(self) -> None:
        if visit := pending_visit(self._repo, despite_later_work=True):
            _await_new_second(self._last_written)
            plans: list[RestorePlan] = []
            restore = homecoming(self._caller, visit, keep_edits=False)
            restored = apply_restore(Scanner(self._repo), restore, show=plans.append)
            self._tell_of_git_state(visit)
            if changed := [path for path in plans[0].not_by_tools if "__pycache__" not in path]:
                what = f"{first_and_count(changed)} changed during the run, and that was taken back"
                self._tell(f"{what}; get it again with: {restored.undo_command} -- PATH")
        self._repo.state(state_files.VISIT).remove()


def _await_new_second(written: float) -> None:
    # Python's bytecode cache and some build tools take two files of one size and second for the same.
    if 0 < (wait := int(written) + 1.02 - time.time()) <= 1.02:
        time.sleep(wait)


@contextlib.contextmanager
def past_runner(repo: Repo, caller: Caller, trial: Trial) -> Iterator[PastRunner]:
    """Yield a runner. Meanwhile no other can start, and signals go to the command instead of ending us."""
    require_quiet_work_tree(repo)
    runner = PastRunner(repo, caller, trial)
    with visit_lock(repo), runner.child.taking_signals():
        yield runner


def run_at(repo: Repo, caller: Caller, spec: str, trial: Trial) -> PastRun:
    selected = resolve_end(repo, caller, spec, start=False)
    with past_runner(repo, caller, trial) as runner:
        return runner.run(selected, spec)
