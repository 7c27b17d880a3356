"""The lines of a hunk, with the changed words marked and long ones cut down to those."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from gitsnap.render.text import safe_block

_LONGEST_LINE = 1000
_CONTEXT = 60
_MOST_WORDS = 200
_MOST_CHANGES = 20
_IN_STEP = 8
_LOOK_AHEAD = 4
_WORD = re.compile(r"\w{1,40}|\s{1,40}|.", re.DOTALL)
_STYLES = {"+": "add", "-": "del", "\\": "note"}

# A line in parts, of which every second one has changed.
_Parts = list[str]


class Line(NamedTuple):
    """`number` is the line's in the new file, or if it was removed in the old. A `cut` one has gaps."""

    style: str
    number: int | None
    html: Markup
    cut: bool


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _equal_runs(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """Return (start in old, start in new, length) for the equal runs. The first and last are the two ends."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(before), len(after)) <= _MOST_WORDS:
        found = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        inner = [(a, b, size) for a, b, size in found if "".join(before[a : a + size]).strip()]
    else:
        inner = list(_runs_in_step(before, after))
    runs = [(start + a, start + b, size) for a, b, size in inner]
    return [(0, 0, start), *runs, (len(old) - end, len(new) - end, end)]


def _runs_in_step(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield equal runs of a line too long to compare whole, by finding where the two fall in step again."""
    a = b = 0
    for _ in range(_MOST_CHANGES):
        ahead = {tuple(new[n : n + _IN_STEP]): n for n in reversed(range(b, min(b + _MOST_WORDS, len(new))))}
        steps = [
            (n, ahead.get(tuple(old[n : n + _IN_STEP]))) for n in range(a, min(a + _MOST_WORDS, len(old)))
        ]
        matches = [(n, m) for n, m in steps if m is not None]
        if not matches:
            return
        a, b = min(matches, key=sum)
        size = _shared_start(old[a:], new[b:])
        yield a, b, size
        a, b = a + size, b + size


@lru_cache(maxsize=1 << 15)  # most lines are on the page twice: in their row, and in the whole
def _marked(old: str, new: str) -> tuple[_Parts, _Parts] | None:
    """Return both lines in parts, or None if they have too little in common."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    blocks = _equal_runs(before, after)
    sides: tuple[_Parts, _Parts] = ([], [])
    for side, words in enumerate((before, after)):
        done = 0
        for block in blocks:
            first, last = block[side], block[side] + block[2]
            sides[side].extend(("".join(words[done:first]), "".join(words[first:last])))
            done = last
        del sides[side][0]
    shared = len("".join(sides[0][::2]).strip())
    is_alike = 3 * shared >= min(len(old.strip()), len(new.strip()), _LONGEST_LINE)
    return sides if is_alike else None


def _in_parts(lines: Sequence[str]) -> list[_Parts]:
    """Pair each removed line of one run of changes with the next added line that is like it."""
    parts = [[line[1:]] for line in lines]
    added = [position for position, line in enumerate(lines) if line[0] == "+"]
    taken = 0
    for position, line in enumerate(lines):
        for skipped, other in enumerate(added[taken : taken + _LOOK_AHEAD] if line[0] == "-" else ()):
            if pair := _marked(line[1:], lines[other][1:]):
                parts[position], parts[other] = pair
                taken += skipped + 1
                break
    return parts


def _shortened(text: str, head: int, tail: int) -> str:
    left_out = len(text) - head - tail
    if left_out < _CONTEXT:
        return escape(safe_block(text))
    ends = safe_block(text[:head]), safe_block(text[len(text) - tail :])
    return f"{escape(ends[0])}<i>{left_out:,} characters</i>{escape(ends[1])}"


def _html(parts: _Parts, *, cut: bool) -> Markup:
    pieces = []
    for position, text in enumerate(parts):
        head, tail = len(text), 0
        if cut and (position % 2 or len(parts) == 1):
            head, tail = 4 * _CONTEXT, _CONTEXT
        elif cut:
            head, tail = _CONTEXT * (position > 0), _CONTEXT * (position < len(parts) - 1)
        piece = _shortened(text, head, tail)
        pieces.append(f"<mark>{piece}</mark>" if position % 2 and text else piece)
    return Markup("".join(pieces))


def hunk_lines(header: str, lines: Sequence[str]) -> Iterator[Line]:
    old, new = map(int, re.findall(r"[-+](\d+)", header)[:2])
    for changed, group in groupby(lines, lambda line: line.startswith(("+", "-", "\\"))):
        raw = list(group)
        run = [line.removesuffix("\r") or " " for line in raw]
        # Where only the line ending changed, the two lines would look the same.
        endings_differ = len({line.endswith("\r") for line in raw if line[:1] != "\\"}) > 1
        parted = _in_parts(run) if changed else [[line[1:]] for line in run]
        for original, line, parts in zip(raw, run, parted, strict=True):
            style, cut = _STYLES.get(line[0], ""), len(line) > _LONGEST_LINE
            html = _html(parts, cut=cut)
            if changed and endings_differ and original.endswith("\r"):
                html += Markup("<i>CRLF</i>")
            yield Line(style, None if style == "note" else old if style == "del" else new, html, cut)
            old += style in ("", "del")
            new += style in ("", "add")
