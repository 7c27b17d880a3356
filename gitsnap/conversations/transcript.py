"""What an adapter says of its agent's transcript, which is one file of JSON lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from gitsnap.system.environment import Environment

USER, AGENT, CALL, RESULT = "user", "agent", "call", "result"
Line = dict[str, Any]


class Said(NamedTuple):
    """One thing said. A later one with the same `key`, if it has one, is a newer copy of it."""

    role: str
    text: str
    tool: str | None = None
    key: str = ""


class Place(NamedTuple):
    """Where the agent finds a copy, and the `arguments` with which it resumes it."""

    path: str
    arguments: tuple[str, ...]


def parsed(line: bytes) -> Line | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) else None


def field(value: object, *keys: str) -> object:
    """Return what lies at a path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def items(value: object) -> list[Line]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(
        b["text"] for b in items(content) if isinstance(b.get("text"), str) and not b.get("thought")
    )


def call(tool: object, arguments: object, key: str = "") -> Said:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return Said(CALL, text, str(tool), key)


def function_results(parts: object) -> Iterator[Said]:
    """Yield the results among parts in the format of Google's API."""
    for part in items(parts):
        if response := field(part, "functionResponse", "response"):
            yield Said(RESULT, text_of(field(response, "output") or field(response, "error")))


def dashed(folder: str) -> str:
    """Return a path with a dash for each UTF-16 unit that is no ASCII letter or digit."""
    return re.sub(r"[^a-zA-Z0-9]", lambda other: "--" if other[0] > "\uffff" else "-", folder)


class TranscriptAdapter:
    """Reads one agent's transcript, and says where a copy goes. Its first line has the `first_keys`."""

    program: ClassVar[str]
    first_keys: ClassVar[tuple[str, ...]] = ("type",)

    def said(self, entry: Line) -> Iterator[Said]:
        """Yield what a line holds for people to read. The entry may have any shape."""
        raise NotImplementedError

    def opens_turn(self, entry: Line) -> bool:
        """Return whether the line belongs with the prompt that follows it."""
        return False

    def interrupts(self, entry: Line) -> bool:
        """Return whether the line says that the user cut the turn short."""
        return False

    def travels(self, entry: Line) -> bool:
        """Return whether a fetched line is handed on. One that sets the agent's permissions is not."""
        return True

    def folder_names(self, folder: str) -> list[str]:
        """Return the values that stand for the agent's folder in a transcript."""
        return [folder]

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        raise NotImplementedError
