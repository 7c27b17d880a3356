"""Reading and writing one small local file beside the stores."""

import contextlib
import os

from gitsnap.system.writing import flush, replace_file


def _encoded(text: str) -> bytes:
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:  # a message, since every name came from bytes
        return text.encode("ascii", "backslashreplace")


class StateFile:
    """One state file, which reads as empty while it does not exist. `name` is its path below `folder`."""

    def __init__(self, folder: str, name: str) -> None:
        self._folder = folder
        self.name = name
        self.path = f"{folder}/{name}"

    def read(self) -> bytes:
        try:
            with open(self.path, "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return b""

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def text(self) -> str:
        """Return the content as `write` took it. Names in it keep their bytes under any locale."""
        return os.fsdecode(self.read())

    def token(self) -> str:
        """Return the random token that the file holds, or "" if it holds none."""
        text = self.text()
        return text if len(text) == 32 and not text.strip("0123456789abcdef") else ""

    def write(self, content: bytes | str, *, durable: bool = False) -> None:
        """Replace the file in one step. A `durable` one survives a power failure."""
        data = _encoded(content) if isinstance(content, str) else content
        replace_file(self.path, data, f"{self._folder}/tmp-", durable=durable)

    def append(self, content: bytes) -> None:
        """Add to the file's end, durably."""
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open(self.path, "ab") as file:
            file.write(content)
            file.flush()
            flush(file.fileno())

    def remove(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.path)
