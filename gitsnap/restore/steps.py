"""Restores that go by a turn's steps: one owner's changes reversed, or files as a step had them."""

import stat
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from gitsnap.capture.looks import same_side
from gitsnap.git.objects import Entry
from gitsnap.git.rules import conversions
from gitsnap.restore.contents import FileContent, RestoreContext, plain_mode
from gitsnap.restore.merging import merged_text
from gitsnap.restore.restoration import CONFLICT, Restoration, same_content
from gitsnap.store.records import FileStep, Side, StepPart
from gitsnap.store.steps import INCOMING, OUTSIDE, UNCERTAIN, step_content
from gitsnap.system.reading import NotReadable

KEPT_BECAUSE = {
    INCOMING: "came with others' commits",
    OUTSIDE: "changed outside the agent's calls",
    UNCERTAIN: "may not be the agent's change",
}
_NO_CONTENT = "its content at that step was not kept"


def runs_by_path(steps: Iterable[StepPart], owners: Collection[str]) -> dict[str, list[FileStep]]:
    """Return these owners' changes of each path, oldest first, joining those with none between them."""
    runs: dict[str, list[FileStep]] = {}
    interrupted: set[str] = set()
    for step in steps:
        for file in step.files:
            if step.owner not in owners:
                interrupted.add(file.path)
                continue
            own = runs.setdefault(file.path, [])
            follows = own and (own[-1].after == file.before or same_side(own[-1].after, file.before))
            if follows and file.path not in interrupted:
                own[-1] = own[-1]._replace(after=file.after)
            else:
                own.append(file)
            interrupted.discard(file.path)
    return runs


class StepContents:
    """The contents of some of the steps' files, as far as they are still stored."""

    def __init__(self, context: RestoreContext, files: Collection[FileStep]) -> None:
        self._context = context
        repo = context.repo
        sides = [(file.path, side) for file in files for side in (file.before, file.after) if side]
        oids = {side.oid for _, side in sides if side.oid}
        self._stored = set(repo.private.objects.sizes(oids)) if repo.private.exists else set()
        self._stored.update(repo.shared.objects.sizes(oids - self._stored))
        as_git_has_them = {path for path, side in sides if not side.exact}
        everywhere = repo.settings.enabled("core.autocrlf", default=False)
        self._converted = as_git_has_them if everywhere else set(conversions(repo.git, as_git_has_them))

    def has(self, *sides: Side | None) -> bool:
        return all(side is None or side.oid in self._stored for side in sides)

    def of(self, path: str, side: Side | None) -> FileContent | None:
        if side is None or side.oid is None:
            return None
        if not side.exact and path in self._converted and not stat.S_ISLNK(side.mode):
            return self._context.checked_out(self._context.view, {path: Entry(side.mode, side.oid)})[path]
        load = partial(step_content, self._context.repo, side.oid)
        return FileContent(plain_mode(side.mode), side.oid, load, exact=side.exact or stat.S_ISLNK(side.mode))


def reverse_runs(restoration: Restoration, runs: dict[str, list[FileStep]]) -> None:
    """Take each run of changes out of its file as that is now, and keep whatever else happened to it."""
    contents = StepContents(restoration.context, [run for own in runs.values() for run in own])
    for path, own in runs.items():
        own = [run for run in own if not same_side(run.before, run.after)]
        if not all(contents.has(run.before, run.after) for run in own):
            restoration.refusals[path] = _NO_CONTENT
            continue
        sides = [(contents.of(path, run.after), contents.of(path, run.before)) for run in reversed(own)]
        if len(sides) == 1:
            restoration.merge(path, *sides[0])
        elif sides:
            _reverse_several(restoration, path, sides)


def _reverse_several(
    restoration: Restoration, path: str, sides: list[tuple[FileContent | None, FileContent | None]]
) -> None:
    context = restoration.context
    try:
        present = context.read(path)
    except NotReadable as error:
        restoration.refusals[path] = f"{error.reason} now"
        return
    file = context.from_bytes(present[0].mode, present[1]) if present else None
    for after, before in sides:
        if same_content(file, after):
            keeps_mode = file and after and before and after.exact and file.mode != after.mode
            file = before._replace(mode=file.mode, exact=True) if keeps_mode and file and before else before
        elif not same_content(file, before):
            texts = [side for side in (file, after, before) if side and stat.S_ISREG(side.mode)]
            merged = merged_text(context, path, *texts) if len(texts) == 3 else None
            if merged is None or file is None:
                restoration.refusals[path] = CONFLICT
                return
            file = context.from_bytes(file.mode, merged)
            restoration.merged.add(path)
    restoration.put(path, file)


def put_sides(restoration: Restoration, sides: dict[str, Side | None]) -> None:
    """Make each path as a step had it."""
    contents = StepContents(restoration.context, [FileStep(path, side, None) for path, side in sides.items()])
    for path, side in sides.items():
        restoration.changes.pop(path, None)
        restoration.not_covered.pop(path, None)
        if contents.has(side):
            restoration.put(path, contents.of(path, side))
        else:
            restoration.not_covered[path] = _NO_CONTENT


def kept_changes(steps: Sequence[StepPart], owners: Collection[str]) -> dict[str, str]:
    """Return why the other owners' changes stay, by path."""
    others = (step for step in steps if step.owner not in owners)
    return {file.path: KEPT_BECAUSE.get(step.owner, step.owner) for step in others for file in step.files}
