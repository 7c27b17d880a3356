"""Small local files beside the store: tokens, pointers and caches. They never travel."""

from __future__ import annotations

import contextlib
import os


def _encoded(text: str) -> bytes:
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:  # a message, since every name came from bytes
        return text.encode("ascii", "backslashreplace")


class StateDir:
    def __init__(self, path: str) -> None:
        self.path = path
        self._tokens: dict[str, str] = {}

    def read(self, name: str) -> bytes:
        """Empty if there is no such file."""
        try:
            with open(f"{self.path}/{name}", "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return b""

    def text(self, name: str) -> str:
        """Return the content as `write` took it. Names in it keep their bytes under any locale."""
        return os.fsdecode(self.read(name))

    def write(self, name: str, content: bytes | str, *, durable: bool = False) -> None:
        path = f"{self.path}/{name}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = f"{self.path}/tmp-{os.urandom(6).hex()}"
        try:
            with open(draft, "xb") as file:
                file.write(_encoded(content) if isinstance(content, str) else content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(draft, path)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            raise

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{self.path}/{name}")

    def token(self, name: str) -> str:
        """Empty if it was never made. It never changes, so it is read once."""
        if not self._tokens.get(name):
            text = self.text(name)
            self._tokens[name] = text if len(text) == 32 and not text.strip("0123456789abcdef") else ""
        return self._tokens[name]

    def make_token(self, name: str) -> str:
        """Call with a lock held."""
        if not self.token(name):
            self.write(name, os.urandom(16).hex(), durable=True)
        return self.token(name)
