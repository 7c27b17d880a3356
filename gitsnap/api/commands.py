"""What the command line and the MCP server need beyond the public API. None of this is public."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from gitsnap.api.environment import read_environment
from gitsnap.api.snapshots import Snapshots
from gitsnap.git.config import Preferences
from gitsnap.git.process import Git
from gitsnap.repo import state_files
from gitsnap.repo.finding import recorded_location
from gitsnap.system.threads import meanwhile as meanwhile

if TYPE_CHECKING:
    from gitsnap.model.log import LogRow
    from gitsnap.model.plans import Restored, RestorePlan
    from gitsnap.model.sharing import PushPlan


def is_recorded(folder: str) -> bool:
    """Return whether a folder is in a repository, or `pre` was run there."""
    return recorded_location(folder, read_environment()) is not None


def preferences() -> Preferences:
    return Preferences(Git.at(os.curdir, os.environ))


def record_kinds() -> tuple[str, ...]:
    from gitsnap.store.kinds import LISTED_KINDS

    return LISTED_KINDS


def read_draft(path: str) -> str:
    """Return the text of a brief's draft; `-` is standard input."""
    from gitsnap.briefs.document import MAX_DRAFT_BYTES, decode

    with open(0 if path == "-" else path, "rb", closefd=path != "-") as source:
        return decode(source.read(MAX_DRAFT_BYTES + 1))


def require_no_findings(plan: PushPlan) -> None:
    from gitsnap.share.advice import refusal

    if plan.findings:
        raise refusal(plan)


class CommandSnapshots(Snapshots):
    """`Snapshots` for a process that runs one command."""

    def scan_ahead(self) -> None:
        """Have git scan now, for a command that is sure to look at the work tree."""
        self._work_tree.scan_ahead()

    def interrupted_restore(self) -> str | None:
        """Return the kind and id of a rewind or undo that did not finish."""
        with self._work_tree.request() as (repo, _):
            if not repo.state(state_files.UNFINISHED_RESTORE).read():
                return None
            from gitsnap.store.names import short_id
            from gitsnap.store.unfinished import unfinished_operation

            unfinished = unfinished_operation(repo)
            return f"{unfinished[1].kind} {short_id(unfinished[1].id)}" if unfinished else None

    def way_back_from_own_restore(self) -> str | None:
        """Return the command that takes back this process's restore, once that may have changed a file."""
        return self._work_tree.way_back

    def way_back_from_the_past(self, *, despite_later_work: bool) -> str | None:
        """Return the command that puts the present back, if a `bisect` or `test --at` died before it had."""
        with self._work_tree.request() as (repo, _):
            if not repo.state(state_files.VISIT).read():
                return None
            from gitsnap.restore.visits import abandoned_visit
            from gitsnap.store.names import short_spec

            if abandoned_visit(repo):
                return "git snap undo"
            visit = abandoned_visit(repo, despite_later_work=despite_later_work)
            if visit and visit.turn:  # a bare undo would take the later work
                return f"git snap undo {short_spec(visit.session.name, visit.turn.id)}"
            return None

    def untold_watcher_stop(self) -> str:
        """Return, once, why the watcher that the user left running is gone."""
        with self._work_tree.request() as (repo, _):
            if not repo.state(state_files.WATCHER_WANTED).exists():
                return ""
            from gitsnap.repo.watcher_process import untold_stop

            return untold_stop(repo)

    def require_quiet_work_tree(self, session: str | None, selectors: Sequence[str]) -> None:
        """Raise now what would stop a visit to these past states, so that nobody is asked in vain."""
        from gitsnap.history.past_runs import require_quiet_work_tree
        from gitsnap.store.selectors import resolve_end

        with self._work_tree.request(session) as (repo, caller):
            for selector in selectors:
                resolve_end(repo, caller, selector, start=False)
            require_quiet_work_tree(repo)

    def names_a_file(self, session: str | None, selector: str) -> bool:
        from gitsnap.history.showing import split_path

        with self._work_tree.request(session) as (repo, caller):
            return split_path(repo, caller, selector)[1] is not None

    def are_separate_sessions(self, names: Sequence[str]) -> bool:
        """Return whether these are two sessions, and not iterations of one loop."""
        from gitsnap.store.selectors import session_called

        with self._work_tree.request() as (repo, _):
            found = [session for name in names if names[1:] and (session := session_called(repo, name))]
            return len({session.header.parent or session.uid for session in found}) == 2

    def log(
        self, session: str | None, search: str | None, paths: Sequence[str], *, steps: bool, patches: bool
    ) -> tuple[str, list[str], list[LogRow]]:
        """Return a session's name, the others that are open beside it, and its rows."""
        log = self.session(session)._log(search, paths, steps=steps, patches=patches)
        return log.session, [] if log.alone else self._sessions_beside(log.session), log.rows

    def _sessions_beside(self, name: str) -> list[str]:
        """Return the sessions that are open in this work tree, but for this one and its iterations."""
        from gitsnap.restore.choice import running_here
        from gitsnap.store.catalog import read_catalog

        with self._work_tree.request() as (repo, _):
            catalog = read_catalog(repo.shared)
            parents = {other: catalog.headers[other].parent for other in running_here(repo, catalog)}
            return [other for other, uid in parents.items() if name not in (other, catalog.name_of(uid))]

    def prepare_to_watch(self) -> str:
        """End any watcher, and return the name of the open session, which may be new."""
        return self._prepare_to_watch()

    def max_backup_size(self) -> int:
        with self._work_tree.request() as (repo, _):
            return repo.settings.max_backup_size

    def new_draft_file(self, template: str) -> str:
        """Write the template of a brief to a new file, and return its path."""
        with self._work_tree.request() as (repo, _):
            repo.prepare_to_record()
            draft = repo.state(state_files.BRIEF_DRAFT, os.urandom(4).hex())
            draft.write(template)
            return draft.path

    def rewind_at_once(
        self, session: str | None, *options: Any, show: Callable[[RestorePlan], None]
    ) -> Restored:
        """Plan, show and apply a rewind in one scan. `options` are those of `prepare_rewind`."""
        with self._work_tree.scanning(session) as (scanner, caller):
            from gitsnap.restore.apply import apply_restore
            from gitsnap.restore.rewind import prepare_rewind

            return apply_restore(scanner, prepare_rewind(scanner.repo, caller, *options), show=show)

    def print_diff(
        self,
        session: str | None,
        ends: Sequence[str],
        options: Sequence[str],
        paths: Sequence[str],
        *,
        watched: bool,
        tell: Callable[[list[str], dict[str, set[str]]], None],
    ) -> int | bytes:
        """Have git print a patch, and return its exit code.

        If a person is `watched` and the session was fetched, return the patch instead, to be made safe first.
        `tell` gets the protected files that a turn, iteration or step changed, and a turn's files that have
        owners besides the agent.
        """
        from gitsnap.compare.owners import others_paths
        from gitsnap.compare.patches import page_patch, patch
        from gitsnap.compare.spans import span_of
        from gitsnap.history.protected import unshown_paths
        from gitsnap.store.selectors import Selected, resolve_end

        with self._work_tree.request(session) as (repo, caller), span_of(repo, caller, *ends) as span:
            if len(ends) == 1 and not paths:
                one = Selected(span.session) if span.whole else resolve_end(repo, caller, ends[0], start=True)
                tell(unshown_paths(span, one), others_paths(span, one))
            if watched and not span.session.own:
                return patch(span, caller, options, paths)
            return page_patch(span, caller, options, paths, terminal=watched)
