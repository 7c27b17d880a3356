"""The timeline: a session's turns, iterations and labelled checkpoints, each with what it changed.

`log`, a report's loop rows, the page, `bisect` and `keep` are all read off it.
"""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from gitsnap.capture.scanner import Scanner
from gitsnap.git.objects import Objects
from gitsnap.sessions.states import comparable, present_state, stored_state, whole_tree
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.codec import decode
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import Annex, Detail, History, OperationPart, OwnCommit, Skip, SnapshotPart
from gitsnap.store.selectors import Selected, numbered_iterations
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import step_log
from gitsnap.store.turns import standing_restores


@dataclass(eq=False)
class Chapter:
    """One turn, iteration or labelled checkpoint. `title` is its prompt or message, if it has one.

    It goes from the snapshot `before` to `after`, which is None while it is open. `commits` are oldest
    first. `amendments` are the trees before and after each undo that took back a part of it.
    """

    ref: str
    kind: str
    selected: Selected
    time: int
    title: str
    before: StoredRecord
    after: StoredRecord | None
    trees: tuple[str, str]
    commits: tuple[OwnCommit, ...]
    skipped: tuple[Skip, ...] = ()
    prompt: str = ""
    undone: bool = False
    amendments: tuple[tuple[str, str], ...] = ()
    # An agent's hooks open an iteration of their own inside one that the loop's script opened.
    around: "Chapter | None" = None
    # Where `trees` hold the files of submodules and nested repositories: the two with only links to them.
    outer_trees: tuple[str, str] | None = None
    # The edits that git status hides now, while there is no `after` to list them.
    open_hidden_edits: tuple[str, ...] = ()
    annex: Annex | None = None
    # The end of the iteration at which a loop's checkpoint begins, instead of at `before`.
    follows: StoredRecord | None = None

    @property
    def id(self) -> str:
        """Its record's id, or an iteration's name."""
        return self.selected.turn.id if self.selected.turn else self.selected.session.name

    @property
    def label(self) -> str:
        """What it did, in one line. A loop gives every iteration the same prompt, so that comes last."""
        return self.title or self.label_without_prompt or self.prompt

    @property
    def label_without_prompt(self) -> str:
        """The label for text that may leave this clone. It is empty if only a prompt says what it did."""
        title = "" if self.kind == "turn" and self.prompt else self.title
        return title or "; ".join(commit.subject for commit in self.commits)


class _SessionLog:
    """One session's log shelf, read once."""

    def __init__(self, session: StoredSession, known_prompts: Mapping[str, str] | None = None) -> None:
        self.session, self._known_prompts = session, known_prompts or {}
        self.records, self._skipped = session.whole_log
        self.snapshots = {
            record.id: (record, record.part(SnapshotPart))
            for record in self.records
            if record.kind in SNAPSHOT_KINDS
        }

    @cached_property
    def annexes(self) -> dict[str, Annex]:
        """The turns' private parts by id, oldest first. Of one whose prompt was known, there is only that."""
        shelf, known = self.session.private_shelves.get("log"), self._known_prompts
        ids = [r.id for r in self.records if r.kind == "turn" and shelf and r.id in shelf]
        annexes = shelf.read([one for one in ids if one not in known]) if shelf else ()
        read = {annex.id: annex.part(Annex) for annex in annexes}
        return {one: read.get(one) or Annex(known[one]) for one in ids}

    @cached_property
    def _has_inner(self) -> bool:
        ends = {self.session.header.pre, self.session.header.final} & self.snapshots.keys()
        return any(stored_state(self.session, end).inner for end in ends if end in self._skipped)

    def files(self, snapshot: str) -> str:
        """Return a snapshot's tree, with the files of its inner repositories."""
        return whole_tree(self.session, snapshot) if self._has_inner else self.snapshots[snapshot][1].tree

    def chapter(
        self, ref: str, kind: str, selected: Selected, ends: tuple[str | None, ...]
    ) -> Chapter | None:
        if ends[0] not in self.snapshots or (ends[1] and ends[1] not in self.snapshots):
            return None
        before, old = self.snapshots[ends[0] or ""]
        after, new = self.snapshots[ends[1]] if ends[1] else (None, old)
        commits = after.commits_since(before)[::-1] if after and new.head != old.head else ()
        skipped = self._skipped.get(ends[1] or "")
        skips = decode(Detail, {"skipped": skipped}).skipped if skipped else ()
        time = (selected.turn or before).stamp.time
        chapter = Chapter(ref, kind, selected, time, "", before, after, (old.tree, new.tree), commits, skips)
        if self._has_inner:
            first, last = comparable(
                *(stored_state(self.session, end.id) for end in (before, after or before))
            )
            chapter.outer_trees, chapter.trees = chapter.trees, (first.tree, last.tree)
            chapter.skipped = last.detail.skipped
        return chapter

    def standing_restores(self) -> Iterator[tuple[StoredRecord, OperationPart, tuple[str, str] | None]]:
        """Yield the finished rewinds and undos that were not taken back, newest first, with their trees."""
        for record, operation in standing_restores(self.records):
            if operation.after:
                old, new = self.snapshots.get(operation.before), self.snapshots.get(operation.after)
                yield record, operation, (old[1].tree, new[1].tree) if old and new else None


def _iteration(log: _SessionLog, ref: str) -> Chapter | None:
    selected = Selected(log.session)
    chapter = log.chapter(ref, "iteration", selected, selected.ends)
    if chapter:
        first = next(iter(log.annexes.values()), Annex())
        chapter.title, chapter.prompt = log.session.header.message, first.label or ""
    return chapter


def iteration_chapter(iteration: StoredSession) -> Chapter | None:
    """Return one iteration alone, or None if its snapshots are not here. An open one has no changes yet."""
    log = _SessionLog(iteration)
    chapter = _iteration(log, f"@{iteration.header.iteration}")
    _mark_undone([chapter] if chapter else [], [log])
    return chapter


def turns_within(iteration: StoredSession) -> list[Selected]:
    """Return an iteration's turns, oldest first, with those of sessions that hooks opened beside it."""
    own, repo = iteration.header, iteration.repo
    end = iteration.snapshot(own.post).stamp.time if own.post else sys.maxsize
    inner = [
        load_readable(repo, name)
        for name, other in (read_catalog(repo.shared).headers.items() if own.parent else ())
        if (other.parent, other.worktree) == (own.parent, own.worktree) and own.created < other.created < end
    ]
    turns = [(s, turn) for s in (iteration, *inner) if s for turn in s.records("log", "turn")]
    if inner:
        turns.sort(key=lambda pair: pair[1].stamp.time)
    return [Selected(s, turn) for s, turn in turns if s is iteration or turn.stamp.time < end]


def _own_chapters(log: _SessionLog, iterations: list[Chapter]) -> Iterator[Chapter]:
    """Yield turns and labelled checkpoints. Beside iterations, which take the numbers, a turn goes by id."""
    session, position = log.session, 0
    boundary = session.header.pre
    for record in log.records:
        selected, chapter = Selected(session, record), None
        if record.kind == "turn":
            position += 1
            operation = record.part(OperationPart)
            ref = record.id if iterations else f"@{operation.number or position}"
            ends = (operation.before, operation.after) if operation.after else selected.ends
            if chapter := log.chapter(ref, "turn", selected, ends):
                chapter.annex = annex = log.annexes.get(record.id) or Annex()
                chapter.title = chapter.prompt = annex.label or operation.message
                boundary = operation.after or operation.before
        elif record.kind == "checkpoint" and (message := log.snapshots[record.id][1].message):
            # One that was taken in the middle of a turn has changed nothing by itself.
            start = log.snapshots.get(boundary or "")
            inside = start is None or start[0].stamp.seq > record.stamp.seq
            ends = (record.id if inside else boundary, record.id)
            if chapter := log.chapter(message, "checkpoint", selected, ends):
                chapter.title, boundary = message, boundary if inside else record.id
                last = max((c for c in iterations if c.time < chapter.time), key=_end_time, default=None)
                if last and _end_time(last) > chapter.before.stamp.time:
                    _begin_after(chapter, last)
        if chapter:
            yield chapter


def _end_time(chapter: Chapter) -> int:
    return chapter.after.stamp.time if chapter.after else sys.maxsize


def _begin_after(chapter: Chapter, last: Chapter) -> None:
    """Leave a checkpoint only what came after an iteration: nothing, if it was taken during that."""
    if chapter.after and _end_time(last) > chapter.time:
        chapter.trees, chapter.before, chapter.commits = (last.trees[1],) * 2, chapter.after, ()
        chapter.outer_trees = (last.outer_trees[1],) * 2 if last.outer_trees else None
        return
    outer = (last.outer_trees or last.trees)[1], (chapter.outer_trees or chapter.trees)[1]
    both_whole = last.outer_trees and chapter.outer_trees
    chapter.trees = (last.trees[1], chapter.trees[1]) if both_whole else outer
    chapter.outer_trees, chapter.follows = outer if both_whole else None, last.after
    chapter.commits = tuple(c for c in chapter.commits if c.time > _end_time(last))


def _mark_undone(chapters: list[Chapter], logs: list[_SessionLog]) -> None:
    """Mark what an undo has reversed, or a rewind has gone back past."""
    by_session = {
        chapter.selected.session.uid: chapter for chapter in chapters if chapter.kind == "iteration"
    }
    by_id = {chapter.id: chapter for chapter in chapters}
    for log in logs:
        iteration, undone = by_session.get(log.session.uid), set()
        turns = {record.id for record in log.records if record.kind == "turn"}
        for record, operation, trees in log.standing_restores():
            if record.kind == "rewind" and trees and operation.after:
                files = log.files(operation.after)
                earlier = [c for c in chapters if c.time < record.stamp.time and c.after]
                starts = [n for n, c in enumerate(earlier) if c.trees[0] == files != c.trees[1]]
                for chapter in earlier[starts[-1] :] if starts and earlier[-1].trees[1] != files else ():
                    chapter.undone = True
                continue
            own = operation.undoes in turns or operation.undoes == log.session.header.pre
            if target := by_id.get(operation.undoes or "") or (iteration if own else None):
                undone.add(None if operation.partial else operation.undoes)
                whole = target.id if target.kind == "turn" else log.session.header.pre
                if whole in undone or (turns and turns <= undone):
                    target.undone = True
                elif trees:
                    target.amendments = (trees, *target.amendments)


def undone_selectors(session: StoredSession, iterations: Mapping[str, StoredSession]) -> set[str]:
    """Return the turns, iterations and steps that are wholly undone. It scans nothing."""
    own = _SessionLog(session)
    logs = {ref: _SessionLog(child) for ref, child in iterations.items()}
    if not any(any(log.standing_restores()) for log in (own, *logs.values())):
        return set()
    inner = [chapter for ref, log in logs.items() if (chapter := _iteration(log, ref))]
    chapters = sorted((*_own_chapters(own, inner), *inner), key=lambda chapter: chapter.time)
    _mark_undone(chapters, [own, *logs.values()])
    _mark_nested(inner)
    return {chapter.ref for chapter in chapters if chapter.undone} | {*undone_steps(session).values()}


def undone_steps(session: StoredSession) -> dict[tuple[str, int], str]:
    """Return the selectors of the steps that were undone alone, by their turn's id and their number."""
    found = {}
    for record, operation, _ in _SessionLog(session).standing_restores():
        ref = operation.message.removeprefix("undo ")
        if ref.startswith("@") and (number := ref.partition(".")[2]).isdigit() and operation.undoes:
            steps = step_log(session, operation.undoes).steps[int(number) - 1 :]
            written = {*operation.paths, *(file.path for file in session.annex(record.id).files)}
            if steps and {file.path for file in steps[0].files} <= written:
                found[operation.undoes, int(number)] = ref
    return found


def restored_since(sessions: Iterable[StoredSession], time: int) -> set[str]:
    """Return the paths that later rewinds and undos wrote, unless those were taken back."""
    paths: set[str] = set()
    for log in map(_SessionLog, sessions):
        restores = {record.id for record in log.records if record.kind in ("rewind", "undo")}
        for record, operation, _ in log.standing_restores():
            if record.stamp.time >= time and operation.undoes not in restores:
                paths.update(file.path for file in log.session.annex(record.id).files)
    return paths


def _mark_nested(iterations: list[Chapter]) -> None:
    outer: dict[str, Chapter] = {}
    for chapter in iterations:
        last = outer.setdefault(chapter.selected.session.header.worktree, chapter)
        if last is not chapter and _end_time(chapter) <= _end_time(last):
            chapter.around, last.prompt = last, last.prompt or chapter.prompt
            chapter.undone |= last.undone
        else:
            outer[chapter.selected.session.header.worktree] = chapter


def _refer_uniquely(chapters: list[Chapter]) -> None:
    """Have a checkpoint go by its id where its message would select something else."""
    messages = [chapter.ref for chapter in chapters if chapter.kind == "checkpoint"]
    for chapter in chapters:
        reserved = chapter.ref in ("pre", "post", "last") or chapter.ref.startswith(("@", "-"))
        if chapter.kind == "checkpoint" and (
            reserved or "\n" in chapter.ref or messages.count(chapter.ref) > 1
        ):
            chapter.ref = chapter.id


@contextlib.contextmanager
def read_timeline(
    session: StoredSession, known_prompts: Mapping[str, str] | None = None
) -> Iterator[tuple[Objects, list[Chapter]]]:
    """Yield the chapters, oldest first, and a database with their trees. An open one ends at the present.

    `known_prompts`, by turn id, are not read again.
    """
    repo, own = session.repo, _SessionLog(session, known_prompts)
    children = {number: load_readable(repo, name) for number, name in numbered_iterations(session).items()}
    logs = {number: _SessionLog(child) for number, child in children.items() if child}
    iterations = [chapter for number, log in logs.items() if (chapter := _iteration(log, f"@{number}"))]
    chapters = list(_own_chapters(own, iterations))
    if iterations:
        chapters = sorted((*chapters, *iterations), key=lambda chapter: chapter.time)
    _mark_undone(chapters, [own, *logs.values()])
    _refer_uniquely(chapters)
    _mark_nested(iterations)
    unfinished = [chapter for chapter in chapters if chapter.after is None]
    if not unfinished:
        yield repo.shared.objects, chapters
        return
    from gitsnap.sessions.snapshots import present_history  # loads what records a snapshot

    with Scanner(repo).temporary_capture() as (objects, now):
        for chapter in unfinished:
            present = present_state(now)
            chapter.outer_trees = ((chapter.outer_trees or chapter.trees)[0], now.tree)
            chapter.trees, chapter.skipped = (chapter.trees[0], present.tree), present.detail.skipped
            chapter.open_hidden_edits = present.detail.hidden_edits
            earlier = set(chapter.before.part(History).commits)
            commits = present_history(chapter.selected.session, now.head).commits
            chapter.commits = tuple(commit for commit in reversed(commits) if commit not in earlier)
        yield objects, chapters
