"""The state of the files between two steps of a turn."""

import contextlib

from gitsnap.errors import SnapError
from gitsnap.git.objects import Entry, Objects, git_mode
from gitsnap.git.trees import patch_tree
from gitsnap.sessions.states import State, stored_state, unrecorded_paths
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
    entries: dict[str, Entry | None] = {}
    for path in sides.keys() - unrecorded_paths(objects, sides.keys(), start):
        with contextlib.suppress(SnapError):  # its content was thinned
            if (side := sides[path]) is None:
                entries[path] = None
            elif side.oid:
                oid = (
                    side.oid
                    if objects.find(side.oid)
                    else objects.add_blob(step_content(selected.session.repo, side.oid))
                )
                entries[path] = Entry(git_mode(side.mode), oid)
    tree = patch_tree(objects, start.tree, entries)
    objects.flush()
    return start._replace(tree=tree, time=steps[selected.step - 1].time)
