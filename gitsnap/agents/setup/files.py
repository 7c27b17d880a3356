"""Editing one of an agent's files: backed up first, replaced whole, and put back as it was on uninstall."""

from __future__ import annotations

import contextlib
import difflib
import hashlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from gitsnap.agents.setup import parts
from gitsnap.agents.setup.changes import Change
from gitsnap.errors import SnapError
from gitsnap.store.state import StateDir
from gitsnap.store.workspace import data_dir

_EDITORS = {"skill": parts.skill, "hooks": parts.hooks, "mcp": parts.mcp}
_RECEIPT = "receipt.json"
_BOM = "\ufeff"


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


class FileEdit:
    """Making one writes nothing. Content is None where there is no file.

    The receipt says what install last wrote, which backup holds the file from before, and which folders
    it made. Uninstall works without one, since a project's files arrive by git.
    """

    def __init__(self, agent: str, path: Path, part_names: list[str], program: str | None) -> None:
        self._agent, self._shown, self._installing = agent, path, program is not None
        self.path = Path(os.path.realpath(path))  # a link into a dotfiles repository stays a link
        key = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        self._state = StateDir(f"{data_dir()}/install/{key}")
        self._receipt: dict[str, Any] = {}
        with contextlib.suppress(ValueError):
            self._receipt = json.loads(self._state.read(_RECEIPT))
        self._old = _read(self.path)
        self._new, self._parts = self._edited(self._old, part_names, program)
        if self._parts and not self._installing:
            self._new = self._as_before_install(part_names)

    def _edited(
        self, content: bytes | None, part_names: list[str], program: str | None
    ) -> tuple[bytes | None, list[str]]:
        changed = []
        try:
            whole = (content or b"").decode()
            text = whole.removeprefix(_BOM)
            for name in part_names:
                edited = _EDITORS[name](text, self._agent, program)
                changed += [name] if edited != text else []
                text = edited
        except (ValueError, TOMLKitError, RecursionError) as error:
            if program is None and parts.NAME.encode() not in (content or b""):
                return content, []
            raise SnapError(
                "bad-settings",
                f"cannot edit {self._shown}: {error}",
                "nothing was written; mend that file or move it aside, then try again",
            ) from None
        bom = _BOM if whole.startswith(_BOM) else ""
        return (bom + text).encode(errors="backslashreplace") if changed else content, changed

    def _as_before_install(self, part_names: list[str]) -> bytes | None:
        backup = self._receipt.get("original")
        original = _read(Path(backup)) if backup else None
        untouched = self._receipt.get("written") == _digest(self._old)
        if original is not None and untouched and not self._edited(original, part_names, None)[1]:
            return original
        emptied = (self._new or b"").decode("utf-8-sig").strip() in ("", "{}")
        # Without a receipt, a link suggests that the file was there before.
        made_by_install = original is None and (bool(self._receipt) or not self._shown.is_symlink())
        return None if emptied and (made_by_install or self._parts == ["skill"]) else self._new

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
        """Returns the backup's path."""
        if _read(self.path) != self._old:
            raise SnapError("stale-plan", f"{self._shown} was changed meanwhile", "try again")
        os.makedirs(self._state.path, mode=0o700, exist_ok=True)
        backup = None
        if self._old is not None:
            name = f"{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(3).hex()}-{self.path.name}"
            self._state.write(name, self._old, durable=True)
            backup = f"{self._state.path}/{name}"
        folders = self._receipt.get("folders", [])
        if self._installing:
            untouched = self._old is not None and self._receipt.get("written") == _digest(self._old)
            receipt = {
                "written": _digest(self._new),
                "original": self._receipt.get("original") if untouched else backup,
                "folders": [*folders, *(str(folder) for folder in self.path.parents if not folder.exists())],
            }
            self._state.write(_RECEIPT, json.dumps(receipt))
        self._replace()
        if not self._installing:
            self._state.remove(_RECEIPT)
        return backup

    def _replace(self) -> None:
        if self._new is None:
            self.path.unlink()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".git-snap-", dir=self.path.parent) as folder:
            draft = Path(folder, self.path.name)
            with draft.open("wb") as file:
                file.write(self._new)
                file.flush()
                os.fsync(file.fileno())
            if self._old is not None:
                shutil.copymode(self.path, draft)
            draft.replace(self.path)

    def folders_made(self) -> list[str]:
        """The skill's own folder counts even where someone else ran install."""
        own = [str(self.path.parent)] if self._parts == ["skill"] else []
        return [*self._receipt.get("folders", []), *own]
