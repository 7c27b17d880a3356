"""Changing one member of a JSON settings file, so that the rest keeps its bytes."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_BEFORE_KEY = re.compile(r'[\s,]*(?=")')
_COLON = re.compile(r"\s*:\s*")


class _Member(NamedTuple):
    key: str
    after_previous: int
    key_start: int
    value_start: int
    end: int


def read_member(text: str, key: str) -> dict[str, Any]:
    """Raises ValueError unless both the file and the member are objects, or missing."""
    settings = json.loads(text) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    member = settings.get(key, {})
    if not isinstance(member, dict):
        raise ValueError(f'"{key}" is not an object')
    return member


def _members(text: str) -> Iterator[_Member]:
    decoder, end = json.JSONDecoder(), text.index("{") + 1
    while gap := _BEFORE_KEY.match(text, end):
        key, end = decoder.raw_decode(text, gap.end())
        colon = _COLON.match(text, end)
        assert colon is not None
        end = decoder.raw_decode(text, colon.end())[1]
        yield _Member(key, gap.start(), gap.end(), colon.end(), end)


def with_member(text: str, key: str, value: dict[str, Any]) -> str:
    """Set a member, or remove it if `value` is empty."""
    if value == read_member(text, key):
        return text
    text = text if text.strip() else "{}\n"
    members = list(_members(text))
    old = next((member for member in reversed(members) if member.key == key), None)
    if old and not value:
        if old is members[0] and members[1:]:
            return text[: old.key_start] + text[members[1].key_start :]
        return text[: old.after_previous] + (text[old.end :] if members[1:] else text[old.end :].lstrip())
    newline = "\r\n" if "\r\n" in text else "\n"
    indent = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    body = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline + indent)
    if old:
        return text[: old.value_start] + body + text[old.end :]
    added = f'{newline}{indent}"{key}": {body}'
    if members:
        return f"{text[: members[-1].end]},{added}{text[members[-1].end :]}"
    return text[: text.index("{") + 1] + added + newline + text[text.rindex("}") :]
