"""`install git`: show the notes in `git log`, and carry them through amend and rebase."""

from __future__ import annotations

from gitsnap.agents.setup.changes import Change
from gitsnap.errors import SnapError
from gitsnap.git.config import add_value, local_values, remove_value
from gitsnap.store.names import NOTES_REF
from gitsnap.store.workspace import Place, Workspace

_KEYS = ("notes.rewriteRef", "notes.displayRef")
_ADDED = "installed-config"


class NotesEdit:
    """A value that the user had set already is not ours to remove, so install lists those it adds."""

    def __init__(self, place: Place, *, installing: bool) -> None:
        if not place.in_repository:
            raise SnapError("no-work-tree", "this is not a git repository", "run this inside a checkout")
        self._workspace = Workspace(place)
        self._installing = installing
        self._added = self._workspace.clone_state.text(_ADDED).split()
        present = [key for key in _KEYS if NOTES_REF in local_values(self._workspace.git, key)]
        if installing:
            self._keys = [key for key in _KEYS if key not in present]
        else:
            self._keys = [key for key in present if key in self._added]

    def change(self) -> Change | None:
        if not self._keys:
            return None
        sign = "+" if self._installing else "-"
        return Change(
            target="git",
            parts=("notes",),
            path=f"{self._workspace.shared.path}/config",
            action="update",
            diff="\n".join(f"{sign}{key} = {NOTES_REF}" for key in self._keys),
        )

    def require_writable(self) -> None:
        self._workspace.prepare_to_record()

    def apply(self) -> None:
        git, state = self._workspace.git, self._workspace.clone_state
        if self._installing:
            state.write(_ADDED, " ".join(sorted({*self._added, *self._keys})))
        for key in self._keys:
            (add_value if self._installing else remove_value)(git, key, NOTES_REF)
        if not self._installing:
            state.remove(_ADDED)
