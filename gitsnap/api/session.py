"""One session, by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import IO, TYPE_CHECKING

from gitsnap.api.work_tree import WorkTree
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.store.names import checked_name

if TYPE_CHECKING:
    from gitsnap.history.log import Log
    from gitsnap.model.base import Record
    from gitsnap.model.brief import Draft, SaveResult
    from gitsnap.model.conversation import TurnConversation
    from gitsnap.model.history import Bisection, Hunk, KeepPlan, PastRun
    from gitsnap.model.log import LogRow
    from gitsnap.model.plans import Purged, PurgePlan, RestorePlan
    from gitsnap.model.records import Backup, TestRun
    from gitsnap.model.report import Report
    from gitsnap.model.sharing import PushPlan
    from gitsnap.model.snapshot import Snapshot

StrPath = str | os.PathLike[str]


def texts(paths: Sequence[StrPath]) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        raise SnapError("bad-usage", "a list was expected", f"write [{paths!r}]")
    return [os.fspath(path) for path in paths]


def _restore_paths(paths: Sequence[StrPath] | None) -> list[str]:
    """Return the paths to restore. Refuse an empty list, which must not come to mean everything."""
    if paths is not None and not paths:
        raise SnapError("bad-usage", "the list of paths is empty", "leave it out to restore every file")
    return texts(paths or ())


class Session:
    """A session, from `Snapshots.pre` or `Snapshots.session`. Paths are relative to that one's folder."""

    def __init__(self, work_tree: WorkTree, name: str | None) -> None:
        self._work_tree = work_tree
        self._name = None if name is None else checked_name(name)

    def __repr__(self) -> str:
        return f"<Session {self._name or '(current)'}>"

    @property
    def name(self) -> str:
        from gitsnap.store.lookup import current_session

        with self._work_tree.request(self._name) as (repo, caller):
            return caller.session or current_session(repo, caller).name

    def checkpoint(self, *, message: str | None = None) -> Snapshot:
        """Take a snapshot. With no message and no change, return the latest one, with `created` false."""
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.sessions.opening import checked_message, open_to_record, session_to_record_in
            from gitsnap.sessions.snapshots import TakenSnapshot, checkpoint
            from gitsnap.store.views import snapshot_view

            label = checked_message(message)
            session = session_to_record_in(scanner.repo, caller)

            @cache
            def view(taken: TakenSnapshot) -> Snapshot:
                return snapshot_view(taken.session, taken.id, created=taken.created or session is None)

            return view(
                checkpoint(session or open_to_record(scanner, caller), scanner, label, meanwhile=view)
            )

    def post(self, *, tests: Sequence[StrPath] = ()) -> Report:
        """Take the last snapshot. `tests` are result files to read instead of looking for some."""
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.compare.report import session_report
            from gitsnap.sessions.closing import post, session_to_close
            from gitsnap.sessions.opening import reopen_session
            from gitsnap.store.lookup import pointer_to

            files = [caller.absolute(path) for path in texts(tests)]
            session = session_to_close(scanner.repo, caller)
            # A `run` ends with its command. Closed sooner, it would lose the rest of the loop.
            goes_on = caller.parent == pointer_to(session) and session.header.ended is None
            report = session_report(closed := post(session, scanner, files))
            if goes_on:
                reopen_session(closed, caller)
            return report

    def report(
        self,
        start: str | None = None,
        end: str | None = None,
        *,
        patches: bool = False,
        shareable: bool = False,
    ) -> Report:
        """Compare pre with post (or now, while open), or two records. `patches` fills in `files[].diff`.

        If `shareable`, reasons, flags' messages and `test_evidence` tell no more of a run than a push.
        """
        from gitsnap.compare.report import build_report
        from gitsnap.compare.spans import span_of

        with self._work_tree.request(self._name) as (repo, caller), span_of(repo, caller, start, end) as span:
            return build_report(span, with_patches=patches, shareable=shareable)

    def report_html(self, start: str | None = None, end: str | None = None) -> str:
        """Return the same span as `report`, as one self-contained page with the timeline and diffs."""
        from gitsnap.compare.spans import span_of
        from gitsnap.history.review import gather_review
        from gitsnap.render.html import review_page

        with self._work_tree.request(self._name) as (repo, caller), span_of(repo, caller, start, end) as span:
            return review_page(gather_review(span))

    def diff(
        self,
        start: str | None = None,
        end: str | None = None,
        *,
        options: Sequence[str] = (),
        paths: Sequence[StrPath] = (),
    ) -> bytes:
        """Return the patch for the same span as `report`. `options` go to `git diff`."""
        from gitsnap.compare.patches import patch
        from gitsnap.compare.spans import span_of

        with self._work_tree.request(self._name) as (repo, caller), span_of(repo, caller, start, end) as span:
            return patch(span, caller, texts(options), texts(paths))

    def log(
        self,
        *,
        steps: bool = False,
        patches: bool = False,
        search: str | None = None,
        paths: Sequence[StrPath] = (),
    ) -> list[LogRow]:
        """List turns, iterations and labelled checkpoints, newest first. `search` is as in `git log -S`."""
        return self._log(search, texts(paths), steps=steps, patches=patches).rows

    def _log(self, search: str | None, paths: Sequence[str], *, steps: bool, patches: bool) -> Log:
        from gitsnap.history.log_search import LogQuery, log_search

        with (
            self._work_tree.request(self._name) as (repo, caller),
            log_search(repo, LogQuery(steps, patches, search, paths, caller.folder)) as begun,
        ):
            from gitsnap.history.log import current_log

            return current_log(repo, caller, begun)

    def records(self, *, kind: str | None = None, path: StrPath | None = None) -> list[Record]:
        """List the records, newest first, or only the backups of `path`. An unknown session has none."""
        from gitsnap.history.showing import timeline

        with self._work_tree.request(self._name) as (repo, caller):
            return timeline(repo, caller, kind, None if path is None else os.fspath(path))

    def show(self, record: str) -> Record:
        """Return one record, named by `pre`, `post`, an id or its ending."""
        from gitsnap.history.showing import show_record

        with self._work_tree.request(self._name) as (repo, caller):
            return show_record(repo, caller, record)

    def conversation(self, turn: str) -> TurnConversation:
        """Return what was said in a turn, such as `@3`."""
        from gitsnap.conversations.turns import find_turn, turn_conversation

        with self._work_tree.request(self._name) as (repo, caller):
            return turn_conversation(find_turn(repo, caller, turn))

    def read(self, record: str) -> bytes:
        """Return a backup's bytes, or a brief's, after checking their hash."""
        from gitsnap.history.showing import read_record

        with self._work_tree.request(self._name) as (repo, caller):
            return read_record(repo, caller, record)

    def test(
        self, command: Sequence[StrPath], *, stdout: IO[bytes] | None = None, stderr: IO[bytes] | None = None
    ) -> TestRun:
        """Run the tests and record the result. Their output is dropped unless a stream is given."""
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.runner.testing import run_tests
            from gitsnap.sessions.opening import recording_session
            from gitsnap.store.views import test_view
            from gitsnap.system.child import checked_command

            words = checked_command(command)
            session = recording_session(scanner, caller, opened_by="test")
            return test_view(*run_tests(session, scanner, caller, words, stdout, stderr))

    def test_at(
        self,
        selector: str,
        command: Sequence[StrPath],
        *,
        tests_from: str | None = None,
        stdout: IO[bytes] | None = None,
        stderr: IO[bytes] | None = None,
        on_warning: Callable[[str], None] | None = None,
    ) -> PastRun:
        """Run the tests on a past state, in place and without asking, and put the present back."""
        from gitsnap.history.past_runs import Trial, run_at
        from gitsnap.store.selectors import qualified
        from gitsnap.system.child import checked_command

        words = checked_command(command)
        with self._work_tree.request(self._name) as (repo, caller):
            tests_from = tests_from and qualified(repo, caller, tests_from, selector)
            return run_at(repo, caller, selector, Trial(words, tests_from, stdout, stderr, on_warning))

    def bisect(
        self,
        command: Sequence[StrPath],
        *,
        tests_from: str | None = None,
        stdout: IO[bytes] | None = None,
        stderr: IO[bytes] | None = None,
        on_progress: Callable[[str], None] | None = None,
        on_warning: Callable[[str], None] | None = None,
    ) -> Bisection:
        """Find the first turn or iteration, then step, after which the command fails. See `test_at`."""
        from gitsnap.history.bisecting import bisect
        from gitsnap.history.past_runs import Trial
        from gitsnap.store.lookup import session_to_review
        from gitsnap.system.child import checked_command

        trial = Trial(checked_command(command), tests_from, stdout, stderr, on_warning)
        with self._work_tree.request(self._name) as (repo, caller):
            session = session_to_review(repo, caller)
            return bisect(session, caller.naming(session.name), trial, on_progress or (lambda text: None))

    def backup(self, path: StrPath, *, content: bytes | None = None) -> Backup:
        """Keep a file as it is now. With `content`, keep those bytes, and `path` is only their label."""
        if content is None:
            return self.backup_all([path])[0]
        from gitsnap.sessions.backups import back_up_bytes
        from gitsnap.sessions.opening import recording_session
        from gitsnap.store.views import backup_view

        with self._work_tree.request(self._name) as (repo, caller):
            session = recording_session(Scanner(repo), caller)
            session, records = back_up_bytes(session, os.fspath(path), bytes(content))
            return backup_view(session, records[0])

    def backup_all(self, paths: Sequence[StrPath]) -> list[Backup]:
        """Back up several files in one write: all of them, or none."""
        from gitsnap.sessions.backups import back_up
        from gitsnap.sessions.opening import recording_session
        from gitsnap.store.views import backup_view

        with self._work_tree.request(self._name) as (repo, caller):
            session = recording_session(Scanner(repo), caller)
            session, records = back_up(session, [caller.absolute(path) for path in texts(paths)])
            return [backup_view(session, record) for record in records]

    def template(self) -> str:
        """Return a draft that holds its last brief, and in comments what was recorded since."""
        from gitsnap.briefs.saving import draft_template, previous_brief
        from gitsnap.briefs.since import since_brief
        from gitsnap.render.since import since_text

        with self._work_tree.request(self._name) as (repo, caller):
            previous = previous_brief(repo, caller)
            return draft_template(previous, since_text(since_brief(repo, previous)))

    def draft(self, markdown: str) -> Draft:
        """Read a brief back. Nothing is stored."""
        from gitsnap.briefs.saving import make_draft, without_generated_facts
        from gitsnap.render.briefs import without_drift
        from gitsnap.render.since import without_since

        markdown = without_since(markdown)
        printed = without_drift(markdown)
        with self._work_tree.request(self._name) as (repo, caller):
            return make_draft(repo, caller, markdown if printed is None else without_generated_facts(printed))

    def save(self, draft: Draft, *, confirm: str | None = None, unattended: bool = False) -> SaveResult:
        """Store the draft if `confirm` is its code, or as unconfirmed if `unattended`. Else nothing."""
        from gitsnap.briefs.saving import require_confirmed, save_brief
        from gitsnap.model.brief import SaveResult
        from gitsnap.sessions.opening import recording_session

        if confirm is not None:
            require_confirmed(draft, confirm)
        elif not unattended:
            return SaveResult(
                stored=False, code=draft.code, read_back=draft.read_back, warnings=draft.warnings
            )
        with self._work_tree.scanning(self._name) as (scanner, caller):
            session = recording_session(scanner, caller, even_closed=True)
            return save_brief(session, scanner, draft, confirmed=confirm is not None)

    def plan_rewind(
        self,
        record: str | None = None,
        *,
        last: int | None = None,
        paths: Sequence[StrPath] | None = None,
        index: bool = False,
        other_worktree: bool = False,
        conversation: bool = False,
    ) -> RestorePlan:
        """Plan to put files back as `record` or the `last` N backups have them; with `index`, staging too.

        With `conversation`, a copy of the agent's transcript that ends before the turn is written too.
        """
        if conversation and (record is None or paths is not None):
            raise SnapError(
                "bad-usage",
                "a conversation goes back only with all the files of a turn",
                "try: git snap rewind @2 --conversation",
            )
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.restore.apply import plan_restore
            from gitsnap.restore.rewind import prepare_rewind

            rewind = prepare_rewind(
                scanner.repo, caller, record, last, _restore_paths(paths), index, other_worktree
            )
            if record is None or not conversation:
                return plan_restore(scanner, rewind)
            from gitsnap.conversations.copies import with_conversation_before
            from gitsnap.conversations.turns import find_turn

            turn = find_turn(scanner.repo, caller, record)
            return with_conversation_before(plan_restore(scanner, rewind), scanner.repo, caller, turn)

    def plan_undo(
        self,
        operation: str | None = None,
        *,
        paths: Sequence[StrPath] | None = None,
        all_owners: bool = False,
        hunks: Sequence[str] | None = None,
    ) -> RestorePlan:
        """Plan to reverse `operation`, or the newest turn or rewind that stands; or only some `hunks`."""
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.restore.undo import plan_undo

            return plan_undo(
                scanner, caller, operation, _restore_paths(paths), all_owners=all_owners, hunks=hunks
            )

    def hunks(
        self,
        operation: str | None = None,
        *,
        paths: Sequence[StrPath] | None = None,
        all_owners: bool = False,
    ) -> list[Hunk]:
        """List the pieces of an undo. `plan_undo` takes the ids of the wanted ones."""
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.restore.undo import plan_undo

            found: list[Hunk] = []
            plan_undo(scanner, caller, operation, _restore_paths(paths), all_owners=all_owners, offered=found)
            return found

    def plan_keep(self, branch: str, *, drop: Sequence[str] = ()) -> KeepPlan:
        """Plan a new branch, with one commit for each turn or iteration that is not undone or in `drop`."""
        from gitsnap.history.keeping import plan_keep
        from gitsnap.store.lookup import session_to_review

        with self._work_tree.request(self._name) as (repo, caller):
            return plan_keep(session_to_review(repo, caller), caller, branch, texts(drop))

    def plan_resume(self, *, name: str | None = None, conversation: bool = False) -> RestorePlan:
        """Plan to apply this session's uncommitted work here, and go on in a new session called `name`.

        With `conversation`, a copy of its last transcript is written for the agent too.
        """
        with self._work_tree.scanning(self._name) as (scanner, caller):
            from gitsnap.share.resume import plan_resume

            plan = plan_resume(scanner, caller, name)
            if not conversation:
                return plan
            from gitsnap.conversations.copies import with_last_conversation
            from gitsnap.store.lookup import current_session

            return with_last_conversation(plan, current_session(scanner.repo, caller), caller)

    def plan_push(
        self,
        *,
        remote: str | None = None,
        bundle: StrPath | None = None,
        briefs_only: bool = False,
        backups: bool = True,
        delete: bool = False,
        allow: Sequence[str] = (),
        recurse_submodules: bool = False,
        conversation: bool = False,
    ) -> PushPlan:
        """Plan to share this session. See `Snapshots.plan_push`."""
        from gitsnap.share.push import Request, plan_push

        file = None if bundle is None else os.fspath(bundle)
        request = Request(
            remote,
            file,
            briefs_only,
            backups,
            delete,
            texts(allow),
            recursing=recurse_submodules,
            conversation=conversation,
        )
        with self._work_tree.request() as (repo, caller):
            return plan_push(repo, caller, [self.name], request)

    def rotate(self, *, keep: int = 100) -> int:
        """Keep the newest `keep` backups and automatic records of each kind. Returns how many went."""
        from gitsnap.history.listing import existing_session
        from gitsnap.store.retention import rotate

        with self._work_tree.request(self._name) as (repo, caller):
            session = existing_session(repo, caller)
            return rotate(session, keep) if session else 0

    def plan_purge(self, *, records: Sequence[str] | None = None) -> PurgePlan:
        """Plan to remove the session, or only some of its `records`."""
        from gitsnap.store.purge_plans import plan_record_purge, plan_session_purge

        with self._work_tree.request(self._name) as (repo, caller):
            if records is not None:
                return plan_record_purge(repo, caller, texts(records))
            return plan_session_purge(repo, [self.name], None)

    def purge(self) -> Purged:
        """Remove the session at once, with its notes and private data."""
        plan = self.plan_purge()
        with self._work_tree.request(self._name) as (repo, _):
            return plan._apply(repo)
