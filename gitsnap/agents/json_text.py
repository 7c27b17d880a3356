"""Changing a JSON settings file so that the rest keeps its bytes, comments too."""

import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

# What some agents allow beyond JSON.
COMMENTS, TRAILING_COMMAS = "comments", "trailing commas"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_GAP = re.compile(r"[\s,:]*")


class _Entry(NamedTuple):
    """Where a member of an object, or an item of a list, stands in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def _blanked(text: str, pattern: str) -> str:
    """Return the text with spaces in place of each match outside a string."""
    return re.sub(f"({_STRING})|{pattern}", lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)


def without_comments(text: str) -> str:
    return _blanked(text, r"//[^\r\n]*|/\*(?s:.*?)\*/") if "//" in text or "/*" in text else text


def _as_json(text: str, allowed: Collection[str] = (COMMENTS, TRAILING_COMMAS)) -> str:
    text = without_comments(text) if COMMENTS in allowed else text
    return _blanked(text, r",(?=\s*[]}])") if TRAILING_COMMAS in allowed else text


def read_member(text: str, key: str, allowed: Collection[str]) -> dict[str, Any]:
    """Return a top-level member. Raise ValueError unless both it and the file are objects, or missing."""
    settings = json.loads(_as_json(text, allowed)) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    member = settings.get(key, {})
    if not isinstance(member, dict):
        raise ValueError(f'"{key}" is not an object')
    return member


def with_member(text: str, key: str, value: dict[str, Any]) -> str:
    """Set a top-level member, or remove it if `value` is empty."""
    filled = text if text.strip() else "{}\n"
    plain = _as_json(filled)
    old = json.loads(plain)
    if value == old.get(key, {}):
        return text
    return (
        _changed(filled, plain.index("{"), old, {**old, key: value}) if value else _emptied(filled, old, key)
    )


def _emptied(text: str, settings: dict[str, Any], key: str) -> str:
    """Return the text without a top-level member, or with only the comments that are left in it."""
    opening = _as_json(text).index("{")
    text = _changed(text, opening, settings, {**settings, key: {}})
    entry = next(entry for entry in reversed(_entries(text, opening)[0]) if entry.key == key)
    if text[entry.value_start + 1 : entry.end - 1].strip():
        return text
    return _changed(text, opening, {key: {}}, {})


def _entries(text: str, opening: int) -> tuple[list[_Entry], int]:
    """Return the entries of the object or list that opens here, and where it closes."""
    plain, decoder = _as_json(text), json.JSONDecoder()

    def after_gap(position: int) -> int:
        gap = _GAP.match(plain, position)
        return gap.end() if gap else position

    entries: list[_Entry] = []
    start = after_gap(opening + 1)
    while plain[start] not in "]}":
        key, end = decoder.raw_decode(plain, start) if plain[opening] == "{" else (len(entries), start)
        entries.append(_Entry(key, start, after_gap(end), decoder.raw_decode(plain, after_gap(end))[1]))
        start = after_gap(entries[-1].end)
    return entries, start


def _changed(text: str, opening: int, old: Any, new: Any) -> str:
    """Return the text with the object or list that opens here turned from `old` into `new`."""
    if isinstance(old, list):  # items are only ever dropped, added at the end, or changed in place
        if len(old) != len(new):
            kept: list[Any] = []
            for index, item in enumerate(old):
                kept += [index] if new[len(kept) : len(kept) + 1] == [item] else []
            for index in reversed([index for index in range(len(old)) if index not in kept]):
                text = _without(text, opening, index)
            for item in new[len(kept) :]:
                text = _with_last(text, opening, "", item)
            return text
        old, new = dict(enumerate(old)), dict(enumerate(new))
    for key in (key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]):
        entries = _entries(text, opening)[0]
        places = [index for index, entry in enumerate(entries) if entry.key == key]  # a key may stand twice
        if key not in old:
            text = _with_last(text, opening, f"{json.dumps(key)}: ", new[key])
        elif key not in new:
            for index in reversed(places):
                text = _without(text, opening, index)
        elif isinstance(old[key], dict | list) and type(old[key]) is type(new[key]):
            text = _changed(text, entries[places[-1]].value_start, old[key], new[key])
        else:
            _, _, start, end = entries[places[-1]]
            text = text[:start] + json.dumps(new[key], ensure_ascii=False) + text[end:]
    return text


def _without(text: str, opening: int, index: int) -> str:
    """Return the text without one entry and its comma. The comments around it stay."""
    entries, closing = _entries(text, opening)
    entry, bare = entries[index], without_comments(text)
    following = entries[index + 1].start if entries[index + 1 :] else closing
    if len(entries) == 1 and not (text[opening + 1 : entry.start] + text[entry.end : closing]).strip(
        " \t\r\n,"
    ):
        return text[: opening + 1] + text[closing:]
    if following < closing and text[entry.end : following].strip() == ",":
        return text[: entry.start] + text[following:]
    before, after = text[: entry.start], text[entry.end :]
    if (comma := bare.find(",", entry.end, following)) >= 0:
        after = text[entry.end : comma] + text[comma + 1 :]
    elif index:
        comma = bare.index(",", entries[index - 1].end)
        before = text[:comma] + text[comma + 1 : entry.start]
    # A comment before it has to keep the end of its line.
    return (before.rstrip() if after[0] in "\r\n" else before.rstrip(" \t")) + after


def _with_last(text: str, opening: int, label: str, value: object) -> str:
    """Return the text with one more entry, indented as the file is."""
    entries, closing = _entries(text, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    line = text[text.rfind("\n", 0, opening) + 1 :]
    margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
    added = f"\n{label}{json.dumps(value, indent=step, ensure_ascii=False)}".replace("\n", margin + step)
    before = text[:closing].rstrip()
    after = text[len(before) :] if "\n" in text[len(before) : closing] else margin + text[closing:]
    if entries and "," in without_comments(text)[entries[-1].end : closing]:
        added += ","
    elif entries:
        before = f"{before[: entries[-1].end]},{before[entries[-1].end :]}"
    return before + added + after
