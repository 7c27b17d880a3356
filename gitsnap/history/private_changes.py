"""Which changes `keep` leaves out for the file that they are in: no gate guards `git push` of a branch."""

from collections.abc import Collection, Iterator

from gitsnap.capture.untracked import EXCLUDED
from gitsnap.compare.timeline import Chapter
from gitsnap.git.rules import ignored
from gitsnap.git.trees import Difference, TreeView
from gitsnap.history.replaying import Replay
from gitsnap.policy import PERSONAL, is_personal_agent_file, is_safe_path, originals_of
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import stored_state
from gitsnap.share.filters import UNFILTERED, Filters
from gitsnap.share.own_output import OWN_OUTPUT, holds_own_output
from gitsnap.share.withholding import SPARE_COPY

_IGNORED = "git ignores it now"
_HIDDEN_EDIT = "an edit that git status hides"


class PrivateChanges:
    """Leaves private files out of a kept branch, by today's rules, as a push does.

    Make it before `replay` has left its base.
    """

    def __init__(self, repo: Repo, replay: Replay, pre_tree: str) -> None:
        self._repo, self._replay = repo, replay
        self._base = TreeView(replay.objects, replay.tree)
        self._filters = Filters(replay.objects, repo.git, [TreeView(replay.objects, pre_tree)])

    def without(self, chapter: Chapter, changes: Collection[Difference]) -> Iterator[Difference]:
        """Yield the changes that may be committed, and note the others as omitted."""
        reasons = dict(self._reasons(chapter, changes))
        for change in changes:
            if reason := reasons.get(change.path):
                self._replay.omit([change], reason)
            else:
                yield self._over_left_out(change)

    def _reasons(self, chapter: Chapter, changes: Collection[Difference]) -> Iterator[tuple[str, str]]:
        replay, paths = self._replay, {change.path for change in changes}
        branch, end = (TreeView(replay.objects, tree) for tree in (replay.tree, chapter.trees[1]))
        new = {path for path in paths if not branch.file(path) and is_safe_path(path)}
        originals = {path: originals_of(path, self._repo.root) for path in new}
        asked = new.union(*originals.values())
        ignored_now = ignored(self._repo.git, asked) if asked else set()
        after = stored_state(chapter.selected.session, chapter.after.id) if chapter.after else None
        hidden = set(after.detail.hidden_edits if after else chapter.open_hidden_edits)
        unfiltered = self._filters.missed(paths, self._base, end, exact=after.detail.exact if after else ())
        for path, _, entry in changes:
            if path in new and is_personal_agent_file(path):
                yield path, PERSONAL
            elif path in new and path in ignored_now:
                yield path, _IGNORED
            elif path in new and originals[path] & ignored_now:
                yield path, SPARE_COPY
            elif self._repo.settings.excluded(path):
                yield path, EXCLUDED
            elif path in hidden:
                yield path, _HIDDEN_EDIT
            elif holds_own_output(replay.objects, entry):
                yield path, OWN_OUTPUT
            elif path in unfiltered:
                yield path, UNFILTERED

    def _over_left_out(self, change: Difference) -> Difference:
        """Return the change as made to the version before those whose content was left out."""
        omitted = self._replay.omitted.get(change.path, [])
        if any(o.reason == OWN_OUTPUT for o in omitted) and holds_own_output(
            self._replay.objects, change.old
        ):
            return change._replace(old=self._replay.file(change.path))
        while omitted and omitted[-1].reason == UNFILTERED and omitted[-1].change.new == change.old:
            change = change._replace(old=omitted.pop().change.old)
        return change
