"""The state of the files between two steps of a turn."""

from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.git.objects import Entry, Objects, git_mode
from gitsnap.git.trees import differences, patch_tree
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import State, stored_state, unrecorded_paths
from gitsnap.store.records import OwnCommit, Side, StepPart
from gitsnap.store.selectors import Selected
from gitsnap.store.steps import sides_after, step_content, step_log


def state_at_step(objects: Objects, selected: Selected, *, after: bool) -> State:
    """Return the state just before or `after` a step, with its tree in the throwaway layer `objects`.

    Like a snapshot, it leaves out what is ignored or skipped.
    """
    assert selected.turn and selected.step
    start = stored_state(selected.session, selected.ends[0])
    steps = step_log(selected.session, selected.turn.id).steps
    sides = sides_after(steps[: selected.step], selected.step - (not after))
    hidden = unrecorded_paths(objects, sides.keys(), start)
    tree = _with_sides(selected.session.repo, objects, start.tree, sides, hidden)
    objects.flush()
    return start._replace(tree=tree, time=steps[selected.step - 1].time)


def step_trees(objects: Objects, turn: Selected, steps: Sequence[StepPart]) -> list[tuple[str, str]]:
    """Return the trees before and after each of a turn's steps. Flush the layer `objects` afterwards."""
    start, repo = stored_state(turn.session, turn.ends[0]), turn.session.repo
    hidden = unrecorded_paths(objects, {file.path for step in steps for file in step.files}, start)
    tree, pairs = start.tree, []
    for step in steps:
        try:
            old = _with_sides(repo, objects, tree, {file.path: file.before for file in step.files}, hidden)
            tree = _with_sides(repo, objects, old, {file.path: file.after for file in step.files}, hidden)
        except SnapError:  # its content was thinned
            old = tree
        pairs.append((old, tree))
    return pairs


def step_of_commit(objects: Objects, steps: Sequence[StepPart], commit: OwnCommit) -> int:
    """Return the number of the last step whose change a commit of the turn took.

    Steps do not record HEAD, and a commit's time is in whole seconds, so content decides before time.
    """
    begun = steps[: 1 + sum(step.time < commit.time + 1000 for step in steps)]
    running = min(len(begun), 1 + sum(step.time < commit.time for step in begun))
    if (links := objects.commit(commit.oid)) is None:
        return running
    written: dict[str, dict[int, str | None]] = {}
    for number, step in enumerate(begun, 1):
        for file in step.files:
            written.setdefault(file.path, {})[number] = file.after.oid if file.after else None
    numbers = []
    for change in differences(objects.git, objects.tree_before(links), links.tree):
        if versions := written.get(change.path):
            same = [n for n, oid in versions.items() if oid == (change.new.oid if change.new else None)]
            numbers.append(same[-1] if same else next((n for n in versions if n >= running), max(versions)))
    return max(numbers, default=running)


def _with_sides(
    repo: Repo, objects: Objects, tree: str, sides: dict[str, Side | None], hidden: set[str]
) -> str:
    entries: dict[str, Entry | None] = {}
    for path in sides.keys() - hidden:
        if (side := sides[path]) is None:
            entries[path] = None
        elif side.oid:
            oid = side.oid if objects.find(side.oid) else objects.add_blob(step_content(repo, side.oid))
            entries[path] = Entry(git_mode(side.mode), oid)
    return patch_tree(objects, tree, entries)
