"""Editing one of an agent's files: backed up first, replaced whole, and put back as it was on uninstall."""

import contextlib
import difflib
import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gitsnap.errors import SnapError
from gitsnap.model.setup import Change
from gitsnap.repo.state import StateFile
from gitsnap.repo.state_files import INSTALL_BACKUP, INSTALL_RECEIPT
from gitsnap.system.writing import replace_file

_BOM = "\ufeff"


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


class WantedEdit(NamedTuple):
    """What one agent wants of one file: for each part, a function from the file's text to its new text.

    A file that is our `own` holds nothing of the user's, and goes when its text does.
    """

    agent: str
    path: str
    editors: Mapping[str, Callable[[str], str]]
    own: bool


class FileEdit:
    """A planned change of one file. Making one writes nothing. Content is None where there is no file.

    The receipt says what install last wrote, which backup holds the file from before, and which folders
    it made. Uninstall works without one, since a project's files arrive by git.
    """

    def __init__(self, wanted: WantedEdit, data_folder: str, *, installing: bool) -> None:
        self._agent, self._shown, self._editors = wanted.agent, Path(wanted.path), wanted.editors
        self._installing, self._data_folder, self._own = installing, data_folder, wanted.own
        self.path = Path(os.path.realpath(wanted.path))  # a link into a dotfiles repository stays a link
        self._key = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        self._receipt_file = StateFile(data_folder, INSTALL_RECEIPT.name(self._key))
        self._receipt: dict[str, Any] = {}
        with contextlib.suppress(ValueError):
            self._receipt = json.loads(self._receipt_file.read())
        self._old = _read(self.path)
        self._new, self._parts = self._edited(self._old)
        if self._parts and not installing:
            self._new = self._without_ours() if self._own else self._as_before_install()

    def _edited(self, content: bytes | None) -> tuple[bytes | None, list[str]]:
        changed = []
        try:
            whole = (content or b"").decode()
            text = whole.removeprefix(_BOM)
            for name, editor in self._editors.items():
                edited = editor(text)
                changed += [name] if edited != text else []
                text = edited
        except (ValueError, RecursionError) as error:
            if not self._installing and b"git-snap" not in (content or b""):
                return content, []
            raise SnapError(
                "bad-settings",
                f"cannot edit {self._shown}: {error}",
                "nothing was written; mend that file or move it aside, then try again",
            ) from None
        bom = _BOM if whole.startswith(_BOM) else ""
        return (bom + text).encode(errors="backslashreplace") if changed else content, changed

    def _without_ours(self) -> bytes | None:
        return self._new if (self._new or b"").decode("utf-8-sig") else None

    def _as_before_install(self) -> bytes | None:
        backup = self._receipt.get("original")
        original = _read(Path(backup)) if backup else None
        untouched = self._receipt.get("written") == _digest(self._old)
        if original is not None and untouched and not self._edited(original)[1]:
            return original
        emptied = (self._new or b"").decode("utf-8-sig").strip() in ("", "{}")
        # Without a receipt, a link suggests that the file was there before.
        made_by_install = original is None and (bool(self._receipt) or not self._shown.is_symlink())
        return None if emptied and made_by_install else self._new

    def change(self) -> Change | None:
        if not self._parts:
            return None
        old, new = ((content or b"").decode().splitlines() for content in (self._old, self._new))
        # No context lines: settings files hold tokens.
        diff = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
        return Change(
            target=self._agent,
            parts=tuple(self._parts),
            path=str(self._shown),
            action="create" if self._old is None else "delete" if self._new is None else "update",
            diff="\n".join(diff),
        )

    def require_writable(self) -> None:
        nearest = next(folder for folder in self.path.parents if folder.exists())
        for path in (nearest, *([] if self._old is None else [self.path])):
            if not os.access(path, os.W_OK):
                raise SnapError(
                    "read-only",
                    f"{path} is read-only",
                    "nothing was written; allow writing there and try again",
                )

    def apply(self) -> str | None:
        """Back the file up, change it, and return the backup's path."""
        if _read(self.path) != self._old:
            raise SnapError("stale-plan", f"{self._shown} was changed meanwhile", "try again")
        os.makedirs(os.path.dirname(self._receipt_file.path), mode=0o700, exist_ok=True)
        backup = None
        if self._old is not None:
            name = f"{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(3).hex()}-{self.path.name}"
            copy = StateFile(self._data_folder, INSTALL_BACKUP.name(f"{self._key}/{name}"))
            copy.write(self._old, durable=True)
            backup = copy.path
        folders = self._receipt.get("folders", [])
        if self._installing:
            untouched = self._old is not None and self._receipt.get("written") == _digest(self._old)
            receipt = {
                "written": _digest(self._new),
                "original": self._receipt.get("original") if untouched else backup,
                "folders": [*folders, *(str(folder) for folder in self.path.parents if not folder.exists())],
            }
            self._receipt_file.write(json.dumps(receipt))
        if self._new is None:
            self.path.unlink()
        else:
            replace_file(str(self.path), self._new, f"{self.path.parent}/.git-snap-", durable=True)
        if not self._installing and (self._new is None or not self._own):  # a shared skill may stay
            self._receipt_file.remove()
        return backup

    def folders_made(self) -> list[str]:
        """Return the folders that install made. The skill's own counts even if someone else ran it."""
        own = [str(self.path.parent)] if self._parts == ["skill"] else []
        return [*self._receipt.get("folders", []), *own]
