"""`install git`: show the notes in `git log`, and carry them through amend and rebase."""

from gitsnap.errors import SnapError
from gitsnap.git.config import add_value, local_values, remove_value
from gitsnap.model.setup import Change
from gitsnap.repo.repo import Repo
from gitsnap.repo.state_files import INSTALLED_CONFIG
from gitsnap.store.names import NOTES_REF

_KEYS = ("notes.rewriteRef", "notes.displayRef")


class NotesEdit:
    """A planned change of git's config. Install lists the keys it adds, and only those are removed."""

    def __init__(self, repo: Repo, *, installing: bool) -> None:
        if not repo.in_repository:
            raise SnapError("no-work-tree", "this is not a git repository", "run this inside a checkout")
        self._repo = repo
        self._installing = installing
        self._added = repo.state(INSTALLED_CONFIG).text().split()
        present = [key for key in _KEYS if NOTES_REF in local_values(self._repo.git, key)]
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
            path=f"{self._repo.shared.path}/config",
            action="update",
            diff="\n".join(f"{sign}{key} = {NOTES_REF}" for key in self._keys),
        )

    def require_writable(self) -> None:
        self._repo.prepare_to_record()

    def apply(self) -> None:
        git, state = self._repo.git, self._repo.state(INSTALLED_CONFIG)
        if self._installing:
            state.write(" ".join(sorted({*self._added, *self._keys})))
        for key in self._keys:
            (add_value if self._installing else remove_value)(git, key, NOTES_REF)
        if not self._installing:
            state.remove()
