"""`keep`: a new branch with one commit for each turn or iteration that is kept."""

import contextlib
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.steps import state_at_step
from gitsnap.compare.timeline import Chapter, read_timeline
from gitsnap.errors import SnapError
from gitsnap.git.branches import (
    commit_as_user,
    commit_messages,
    create_branch,
    require_identity,
    require_new_branch,
)
from gitsnap.git.history import unreached
from gitsnap.git.objects import GITLINK, Entry, Objects
from gitsnap.git.trees import Difference, differences, file_stats, patch_tree
from gitsnap.history.kept_messages import joined, renamed, subject_of
from gitsnap.history.own_changes import BETWEEN, COPIED, DIRTY, OTHERS, PRIVATE, own_changes
from gitsnap.history.private_changes import PrivateChanges
from gitsnap.history.private_copies import PrivateCopies
from gitsnap.history.replaying import Replay, ReplayConflictError
from gitsnap.history.returned import returned_changes
from gitsnap.model.history import KeepPlan, Kept, KeptCommit
from gitsnap.model.plans import NotCovered
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.restoration import first_and_count
from gitsnap.restore.turns import settle_open_turn
from gitsnap.restore.visits import require_no_visit
from gitsnap.sessions.states import stored_state
from gitsnap.share.printed_prompts import printed_prompts
from gitsnap.store.notes import move_with_notes, session_line
from gitsnap.store.records import OwnCommit, SnapshotPart
from gitsnap.store.selectors import Selected, resolve, spelled_out
from gitsnap.store.session import StoredSession
from gitsnap.store.unfinished import pending_visit


class _Commit(NamedTuple):
    shown: KeptCommit
    message: str  # with the old hashes of earlier kept commits
    files: dict[str, Entry | None]
    note: dict[str, str]
    original: str  # the session's commit that it stands for, if there is just one


def _secret_in(text: str) -> str:
    """Return the rule by which the text looks secret, if any."""
    from gitsnap.share.secrets import scan  # loads the patterns of every secret

    return next((found.rule for found in scan([text.encode(errors="replace")])), "")


class _Keeper:
    """Walks the timeline once, and replays what is kept on the session's first HEAD."""

    def __init__(
        self,
        session: StoredSession,
        objects: Objects,
        base_tree: str,
        copies: PrivateCopies,
        messages: dict[str, str],
    ) -> None:
        self._session, self._objects, self._copies = session, objects, copies
        self._messages = messages
        # What to call the session's commits that have no hash of their own on the branch.
        subjects = {oid: subject_of(text) for oid, text in messages.items()}
        self._subjects = {oid: f'"{text}"' for oid, text in subjects.items() if not _secret_in(text)}
        self._placeholders: dict[str, str] = {}
        self._seen = session.snapshot(session.header.pre).part(SnapshotPart).tree
        self.replay = Replay(objects, base_tree)
        self.replay.omit(self._changes(base_tree, self._seen), DIRTY)
        self._private = PrivateChanges(session.repo, self.replay, self._seen)
        self.commits: list[_Commit] = []
        self.warnings: list[str] = []
        self.restored: set[tuple[str, Entry | None]] = set()
        self._kept: list[tuple[str, Difference]] = []

    def _changes(self, old: str, new: str) -> list[Difference]:
        self._objects.flush()
        return differences(self._objects.git, old, new)

    def catch_up(self, tree: str) -> None:
        """Leave out what happened since the last chapter. What an undo did there is accounted for already."""
        changes = self._changes(self._seen, tree)
        self.replay.omit((c for c in changes if (c.path, c.new) not in self.restored), BETWEEN)
        self._seen = tree

    def add(self, chapter: Chapter, reversals: list[tuple[str, str]] | None) -> None:
        """Replay a chapter, less its `reversals`; with None, drop it."""
        self.catch_up(chapter.trees[0])
        self._seen, start, replay = chapter.trees[1], self.replay.tree, self.replay
        whole = self._changes(*chapter.trees)
        changes = own_changes(replay, chapter, whole, self._session.header.created, self.warnings)
        taken_back = [change for pair in reversals or () for change in self._changes(*pair)]
        self.restored.update((change.path, change.new) for change in taken_back)
        if reversals is None:
            self.restored.update((change.path, change.old) for change in changes if chapter.undone)
            replay.omit(changes, "undone" if chapter.undone else "dropped", chapter.ref)
            return
        self._warn_of_discarded(chapter, taken_back, {change.path for change in whole})
        net = {change.path: change for change in changes if not self._omit_if_copied(change)}
        try:
            # Reversed on the branch instead, a change that did nothing there would bring in its opposite.
            for back in (back for back in taken_back if back.path in net):
                net[back.path] = net[back.path]._replace(new=replay.merged(net[back.path].new, back))
            changes = [c for c in self._private.without(chapter, net.values()) if c.old != c.new]
            changes = self._across_renames(chapter, changes)
            files = dict(item for change in changes if (item := self._replayed(chapter, change)))
            settled = files.keys() | {path for path, old, new in net.values() if old == new}
            parts = (Difference(path, new, old) for path, old, new in taken_back if path in settled)
            replay.omit(parts, "taken back in part", chapter.ref)
            replay.put(files)
        except ReplayConflictError as conflict:
            blocked = next((change for change in changes if change.path == conflict.path), None)
            raise self._refusal(chapter, conflict.path, blocked) from None
        committed = self._changes(start, replay.tree)
        self._kept += [(chapter.ref, change) for change in committed]
        if moved := [change.path for change in committed if self._copies.was_moved_in(change)]:
            self.warnings.append(
                f"{chapter.ref} commits {first_and_count(moved)}, older than the session: "
                "it may have been moved from an ignored place"
            )
        self.warnings += [
            f"{chapter.ref} may commit content of {source[0]}, a private file, in {change.path}"
            for change in committed
            if (source := self._copies.source_of(change))
        ]
        if changed := {change.path: change.new for change in committed}:
            commits, reduced = self._on_this_branch(chapter), {back.path for back in taken_back}

            def remains(change: Difference) -> bool:
                path, old, new = change
                return path in changed and not (path in reduced and replay.holds(Difference(path, new, old)))

            if reduced or changed.keys() != {change.path for change in whole}:
                commits = [c for c in commits if self._may_have(c.oid, remains)]
            texts = (self._unless_secret(chapter, self._messages.get(c.oid) or c.subject) for c in commits)
            text = joined([renamed(text, self._subjects) for text in texts if text])
            original = commits[0].oid if len(commits) == 1 else ""
            self._subjects.pop(original, None)
            text = text or self._unless_secret(chapter, chapter.title or chapter.prompt)
            text = text or f"Change {first_and_count(sorted(changed))}"
            owner = chapter.selected.session
            note = dict(session_line(s.name, s.header) for s in (owner, self._session))
            shown = KeptCommit(
                ref=chapter.ref, message=renamed(text, self._placeholders), files=tuple(changed)
            )
            self._placeholders[original] = f"<new hash of {chapter.ref}>"
            self.commits.append(_Commit(shown, text, changed, note, original))

    def _warn_of_discarded(self, chapter: Chapter, taken_back: list[Difference], changed: set[str]) -> None:
        """Name the files that a reversal would bring back, though the chapter as a whole left them alone."""
        end, paths = Replay(self._objects, chapter.trees[1]), []
        for path in sorted({back.path for back in taken_back} - changed):
            with contextlib.suppress(ReplayConflictError):
                if end.merged(end.file(path), *(b for b in taken_back if b.path == path)) != end.file(path):
                    paths.append(path)
        if paths:
            what = f"{chapter.ref} discarded its own change to {first_and_count(paths)}"
            self.warnings.append(f"{what}; taking that step back does not bring it into the branch")

    def _on_this_branch(self, chapter: Chapter) -> list[OwnCommit]:
        """Return the chapter's commits, but for those on another branch of which nothing was kept."""
        head = chapter.after.part(SnapshotPart).head if chapter.after else "HEAD"
        oids = [commit.oid for commit in chapter.commits]
        doubtful = set(oids) - self._objects.beneath(head, oids)
        aside = unreached(self._objects.git, doubtful, filter(None, [head]))
        return [c for c in chapter.commits if c.oid not in aside or self._may_have(c.oid, self.replay.holds)]

    def _may_have(self, commit: str, wanted: Callable[[Difference], bool]) -> bool:
        if (links := self._objects.commit(commit)) is None:
            return True
        return any(map(wanted, self._changes(self._objects.tree_before(links), links.tree)))

    def _across_renames(self, chapter: Chapter, changes: list[Difference]) -> list[Difference]:
        """Return the changes with each renamed file as the branch has it, without what was left out of it."""
        replay, by_path = self.replay, {change.path: change for change in changes}
        behind = {c.path for c in changes if not c.new and replay.file(c.path) != c.old}
        for stat in file_stats(self._objects.git, *chapter.trees) if behind else ():
            if stat.old_path and stat.old_path in behind and (new := by_path.get(stat.path)):
                gone, ours = by_path[stat.old_path], replay.file(stat.old_path)
                if ours is None and any(other.ref for other in replay.omitted.get(gone.path, ())):
                    raise self._refusal(chapter, gone.path, gone)
                with contextlib.suppress(ReplayConflictError):
                    entry = replay.merged(ours, new._replace(old=gone.old))
                    by_path[gone.path], by_path[new.path] = gone._replace(old=ours), new._replace(new=entry)
                    replay.omitted[new.path] += replay.omitted.pop(gone.path, [])
        return list(by_path.values())

    def returned(self, chapters: list[Chapter], last: str) -> Iterator[str]:
        """Yield a warning for each chapter that is undone, though only the `last` tree has its change."""
        undone = [chapter for chapter in chapters if chapter.undone and not chapter.around]
        found = returned_changes(self._session, Replay(self._objects, last), (c.trees for c in undone))
        for chapter, changes in zip(undone, found, strict=False):
            if paths := [change.path for change in changes if not self.replay.holds(change)]:
                what = f"its change to {first_and_count(paths)} is back in the work tree"
                yield f"{chapter.ref} is left out as undone, though {what}"

    def rolled_back(self, last: str) -> Iterator[str]:
        """Yield a warning for each change that is kept, though the `last` tree lost it in no turn.

        It is not dropped unasked, since a stash or a switch of branches looks the same as a reset.
        """
        end, replay = Replay(self._objects, last), self.replay
        since = {c.path for c in self._changes(self._seen, last) if (c.path, c.new) not in self.restored}
        lost: dict[str, list[str]] = {}
        for ref, change in self._kept:
            was_edited = any(other.reason == BETWEEN for other in replay.omitted.get(change.path, ()))
            if (was_edited or change.path in since) and end.lacks(change) and not replay.lacks(change):
                lost.setdefault(ref, []).append(change.path)
        for ref, paths in lost.items():
            what = (
                f"its change to {first_and_count(paths)} was taken back in no turn, as by git reset or revert"
            )
            yield f"{ref} is kept, though {what}; to leave it out, add: --drop {shlex.quote(ref)}"

    def _unless_secret(self, chapter: Chapter, message: str) -> str:
        """Return the message, or nothing if it holds a secret: no gate guards `git push`."""
        if rule := message and _secret_in(message):
            self.warnings.append(f"{chapter.ref} goes without a message that looks secret ({rule})")
        return "" if rule else message

    def _omit_if_copied(self, change: Difference) -> bool:
        """Leave out a new file that is a copy of a private one, and return whether it was."""
        _, is_copy = (None if change.old else self._copies.source_of(change)) or ("", False)
        self.replay.omit([change] if is_copy else [], COPIED)
        return is_copy

    def _replayed(self, chapter: Chapter, change: Difference) -> tuple[str, Entry | None] | None:
        replay, path = self.replay, change.path
        ours, omitted = replay.file(path), replay.omitted.get(path, [])
        if ours is None and change.old and any(o.reason in PRIVATE and not o.change.old for o in omitted):
            return None  # the user's own untracked file
        for dirty in (other.change for other in omitted if other.reason == DIRTY):
            with contextlib.suppress(ReplayConflictError):  # it may be coming back, as from a stash
                if replay.merged(change.old, dirty) != change.old:
                    back = Difference(path, dirty.new, dirty.old)
                    change = change._replace(new=replay.merged(change.new, back))
        if replay.fits_after(change, ()):
            return path, replay.merged(ours, change)
        needed = [other for other in omitted if other.reason in (BETWEEN, OTHERS)]
        entry = replay.merged(ours, *(other.change for other in needed), change)
        replay.omitted[path] = [other for other in omitted if other not in needed]
        self.warnings.append(
            f"{chapter.ref} takes along an edit of {path} that no turn made: it builds on it"
        )
        return path, entry

    def _refusal(self, chapter: Chapter, path: str, change: Difference | None) -> SnapError:
        omitted = self.replay.omitted.get(path, [])
        dropped = [other for other in omitted if other.ref]
        enough = [other for other in dropped if change and self.replay.fits_after(change, [other])]
        dirty = [other for other in omitted if other.reason == DIRTY]
        drop_it = f"--drop {shlex.quote(chapter.ref)}"
        if dropped and (enough or not (dirty and change and self.replay.fits_after(change, dirty))):
            needs = " and ".join(
                dict.fromkeys(f"{o.ref}, which is {o.reason}" for o in enough[-1:] or dropped)
            )
            message = f"{chapter.ref} needs {needs}: both change {path}"
            return SnapError("conflict", f"{message}; no branch was made", f"keep both, or add: {drop_it}")
        what = "what was uncommitted before pre" if dirty else "a change that is left out"
        message = f"{chapter.ref} does not apply to {path} without {what}; no branch was made"
        return SnapError("conflict", message, f"add {drop_it}, or commit the work tree with git instead")


def _reversals(
    objects: Objects, chapters: list[Chapter], drops: dict[str, Selected]
) -> dict[Chapter, list[tuple[str, str]] | None]:
    """Return the parts of each chapter that are taken back, or None if all of it is."""
    found = {chapter: None if chapter.undone else list(chapter.amendments) for chapter in chapters}
    newest_first = sorted(drops.items(), key=lambda item: -(item[1].step or 0))
    for spec, selected in newest_first:
        inside = [c for c in chapters if c.selected.session.uid == selected.session.uid]
        exact = next(
            (c for c in inside if c.id == (selected.turn.id if selected.turn else c.selected.session.name)),
            None,
        )
        chapter = exact or next((c for c in inside if c.kind == "iteration" and selected.step), None)
        if chapter is None or selected.instant:
            hint = "see them with: git snap log --steps"
            raise SnapError("bad-usage", f"{spec} is no turn, iteration or step of this session", hint)
        if not selected.step:
            found[chapter] = None
        elif (parts := found[chapter]) is not None:
            after, before = (state_at_step(objects, selected, after=side).tree for side in (True, False))
            parts.append((after, before))
    for inner in chapters:
        if inner.around and (around := found[inner.around]) is not None:
            around += [(inner.trees[1], inner.trees[0])] if found[inner] is None else found[inner] or []
    return found


def _inner_files(objects: Objects, chapter: Chapter) -> set[str]:
    """Return the paths that the chapter changed inside submodules and nested repositories."""
    if chapter.outer_trees is None or chapter.outer_trees == chapter.trees:
        return set()
    outer = {change.path for change in differences(objects.git, *chapter.outer_trees)}
    return {change.path for change in differences(objects.git, *chapter.trees)} - outer


def _inner_warnings(
    inner: dict[Chapter, set[str]], taken_back: set[Chapter], dropped: set[Chapter], commits: list[_Commit]
) -> Iterator[str]:
    """Yield what a branch cannot do for inner files: commit them, or take them out of a linked commit."""
    if changed := [chapter.ref for chapter, paths in inner.items() if paths and chapter not in dropped]:
        what = f"files of a submodule or nested repository changed in {first_and_count(changed)}"
        yield f"{what}; commit those there"
    order = {chapter.ref: position for position, chapter in enumerate(inner)}
    links = {
        path: (entry.oid, order[commit.shown.ref])
        for commit in commits
        for path, entry in commit.files.items()
        if entry and entry.mode == GITLINK
    }
    for link, (oid, moved) in links.items():
        if refs := [
            chapter.ref
            for chapter, paths in inner.items()
            if chapter in taken_back
            and order[(chapter.around or chapter).ref] <= moved
            and any(path.startswith(f"{link}/") for path in paths)
        ]:
            what = f"may still hold what was dropped or undone of {first_and_count(refs)}"
            yield f"the branch links {link} to {oid[:7]}, which {what}; revert that there"


def plan_keep(session: StoredSession, caller: Caller, branch: str, drop: Sequence[str]) -> KeepPlan:
    repo, shared = session.repo, session.repo.shared.objects
    if not repo.in_repository:
        raise SnapError("no-repository", "a plain folder has no branches", "run this in a git repository")
    require_no_visit(repo)  # the turns after the visited state would read as undone
    if pending_visit(repo):
        raise SnapError("interrupted", "the work tree holds a past state", "go back first: git snap undo")
    require_new_branch(repo.git, branch)
    require_identity(repo.git)
    within = caller.naming(session.name)
    drops = {one: resolve(repo, within, one) for spec in drop for one in spelled_out(repo, within, spec)}
    base = stored_state(session, session.header.pre).head
    links = shared.commit(base) if base else None
    if base and links is None:
        raise SnapError("missing-commit", f"the session began on {base[:7]}, which is not here", "git fetch")
    base_tree = links.tree if links else shared.empty_tree
    with read_timeline(session) as (source, chapters), source.scratch() as objects:
        if not chapters:
            hint = (
                "commit its work with git; a loop has iterations if it runs git snap pre and post around each"
            )
            cause = (
                f"session {session.name!r} has no turn, iteration or labelled checkpoint to make a commit of"
            )
            raise SnapError("nothing-to-keep", cause, hint)
        for owner in (chapter.selected.session for chapter in chapters if chapter.after is None):
            settle_open_turn(Scanner(repo), owner)
        inner = {chapter: _inner_files(objects, chapter) for chapter in chapters}
        for chapter in chapters:
            chapter.trees = chapter.outer_trees or chapter.trees
        reversals = _reversals(objects, chapters, drops)
        texts = commit_messages(repo.git, [commit.oid for chapter in chapters for commit in chapter.commits])
        keeper = _Keeper(session, objects, base_tree, PrivateCopies(session, objects, chapters), texts)
        for chapter in (chapter for chapter in chapters if not chapter.around):
            keeper.add(chapter, reversals[chapter])
        final = session.snapshot(session.header.final).part(SnapshotPart)
        now = Scanner(repo).capture(objects) if session.here else None
        # On another branch, the work tree says nothing of this work.
        goes_on = any(chapter.after is None for chapter in chapters)
        last = now.tree if now and (goes_on or now.branch == final.branch) else final.tree
        if not session.header.post:
            keeper.catch_up(last)
        elif all(chapter.time <= session.snapshot(session.header.post).stamp.time for chapter in chapters):
            keeper.catch_up(final.tree)  # a checkpoint after the post has gone past it
        keeper.warnings += (*keeper.rolled_back(last), *keeper.returned(chapters, last))
        objects.flush()
        entries = [entry for commit in keeper.commits for entry in commit.files.values() if entry]
        oids = {entry.oid for entry in entries if entry.mode != GITLINK}
        quoting = printed_prompts(repo, objects, sorted(oids))
        keeper.warnings += [
            f"{commit.shown.ref} commits {path}, which holds {quoting[entry.oid]}"
            for commit in keeper.commits
            for path, entry in commit.files.items()
            if entry and entry.oid in quoting
        ]
        blobs = [objects.blob(oid) for oid in oids - shared.sizes(oids).keys()]
    taken_back = {chapter for chapter, parts in reversals.items() if parts != []}
    dropped = {chapter for chapter, parts in reversals.items() if parts is None}
    inner_warnings = list(_inner_warnings(inner, taken_back, dropped, keeper.commits))
    keeper.warnings += inner_warnings
    if not keeper.commits:
        hint = inner_warnings[0] if inner_warnings else "see: git snap log"
        where = " of this repository" if inner_warnings else ""
        raise SnapError("nothing-to-keep", f"no kept turn or iteration changed a file{where}", hint)
    omitted = sorted(keeper.replay.omitted.items())
    left_out = {path: other.reason for path, others in omitted for other in others if not other.ref}
    return KeepPlan(
        branch=branch,
        base=base,
        commits=tuple(commit.shown for commit in keeper.commits),
        dropped=(
            *(chapter.ref for chapter, parts in reversals.items() if parts is None),
            *(spec for spec, selected in drops.items() if selected.step),
        ),
        left_out=tuple(NotCovered(path=path, reason=reason) for path, reason in left_out.items()),
        warnings=tuple(keeper.warnings),
        partly_undone=tuple(c.ref for c in chapters if c.amendments and reversals[c] is not None),
        _location=repo.location,
        _apply=lambda fresh: _make_branch(fresh, branch, (base, base_tree), keeper.commits, blobs),
    )


def _make_branch(
    repo: Repo, branch: str, base: tuple[str | None, str], commits: list[_Commit], blobs: list[bytes]
) -> Kept:
    require_new_branch(repo.git, branch)
    objects, (parent, tree) = repo.shared.objects, base
    sign = repo.settings.enabled("commit.gpgSign", default=False)
    for data in blobs:
        objects.add_blob(data)
    made, notes, hashes = [], {}, dict[str, str]()
    for commit in commits:
        tree = patch_tree(objects, tree, commit.files)
        if tree == objects.empty_tree:
            objects.add_tree({})
        objects.flush()
        message = renamed(commit.message, hashes)
        parent = commit_as_user(repo.git, tree, parent, message, sign=sign)
        made.append(replace(commit.shown, oid=parent, message=message))
        if commit.original:
            hashes[commit.original] = parent
        notes[parent] = commit.note
    with repo.lock:  # the notes lead `why` and a branch's report back to the sessions
        move_with_notes(repo, [], notes)
    create_branch(repo.git, branch, parent or "", "git snap keep")
    return Kept(branch=branch, base=base[0], commits=tuple(made))
