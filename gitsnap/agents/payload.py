"""The JSON object that an agent sends to a hook, and the files and processes that it names."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

from gitsnap.errors import SnapError

MAX_PAYLOAD = 64 << 20
_MOST_OUTPUT = 8 << 20


class Payload(NamedTuple):
    """An event's fields, with the environment variables and the `folder` that its hook was started with."""

    fields: Mapping[str, Any]
    variables: Mapping[str, str]
    folder: str = ""

    def get(self, *keys: str) -> object:
        """Return the field at a path of keys, or None."""
        value: object = self.fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *keys: str) -> str:
        """Return the field at a path of keys, or "" if it is missing or no string."""
        value = self.get(*keys)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def file_end(path: str) -> str:
    """Return the end of the file in which an agent left a command's output, or "" if there is none."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _MOST_OUTPUT))
                return file.read(_MOST_OUTPUT).decode(errors="replace")
    return ""


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):  # another user's process has only inherited the number
        return False
    return pid > 0


def paths_in(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except (OSError, ValueError):
        return []


def entries_with(transcript: str, mark: str) -> Iterator[Payload]:
    """Yield those of a transcript's latest JSON lines that contain the mark, oldest first."""
    for line in file_end(transcript).split("\n"):
        if mark in line:
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(fields := json.loads(line), dict):
                    yield Payload(fields, {})


def read_fields(stream: IO[bytes]) -> dict[str, Any]:
    """Read one JSON object, and always the stream to its end."""
    data = stream.read(MAX_PAYLOAD + 1)
    if len(data) > MAX_PAYLOAD:
        while stream.read(1 << 20):  # an agent whose write fails may treat that as a refusal
            pass
        raise SnapError("bad-payload", f"the event is over {MAX_PAYLOAD >> 20} MiB")
    try:
        fields = json.loads(data.decode(errors="replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise SnapError("bad-payload", "the event is not a JSON object", "see: git snap hook -h")
    return fields
