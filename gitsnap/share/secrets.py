"""Find private keys and well-known tokens in the content of one blob."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from gitsnap.share.secret_shapes import LONGEST_MATCH, SHAPES, SHORTEST_RUN, TOKEN_BYTES, Shape

MAX_MATCHES = 100

_WINDOW = 256 * 1024
_LOOKBEHIND = 8
_TOKEN_MASK = bytes(byte in TOKEN_BYTES for byte in range(256))
_RUN = b"\x01" * SHORTEST_RUN
_COMPACT = [shape for shape in SHAPES if shape.is_compact]
# Grouped by first letter, because `re` tries alternatives one after another.
_COMPACT_PREFIX = re.compile(
    b"|".join(
        b"%c(?:%b)" % (first, b"|".join(re.escape(prefix[1:]) for prefix in prefixes))
        for first, prefixes in groupby(sorted(shape.prefix for shape in _COMPACT), key=itemgetter(0))
    )
)
_LOOSE = [shape for shape in SHAPES if not shape.is_compact]
_PLACEHOLDER = re.compile(rb"x{5}|X{5}|0{8}|(?i:example|placeholder|redacted|your[_-]?(?:api|key|token))")
# Escapes, percent-encoding, colour codes and msgpack's string lengths can all end in a letter or digit.
_SEPARATOR = re.compile(
    rb"(?:\A|[^A-Za-z0-9]|\\[nrt0]|\\u00..|%[0-9A-F]{2}|\[[\d;]{0,6}m|[\xc4\xd9].|[\xc5\xda]..)\Z", re.DOTALL
)


@dataclass(frozen=True)
class Match:
    """The kind of secret and the line, from 1, on which it starts. Never the secret itself."""

    rule: str
    line: int


def scan(chunks: Iterable[bytes]) -> list[Match]:
    """The first MAX_MATCHES findings, in order, one per rule and line, however the blob is chunked."""
    matches: dict[Match, None] = {}
    line = 1
    for window, start, end in _windows(chunks):
        for position, rule in sorted(_findings(window, start, end)):
            line += window.count(b"\n", start, position)
            start = position
            matches[Match(rule, line)] = None
            if len(matches) == MAX_MATCHES:
                return list(matches)
        if end < len(window):
            line += window.count(b"\n", start, end)
    return list(matches)


def _windows(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """Overlapping windows, each with the span in which a match belongs to it."""
    pending = bytearray()
    start = 0
    for chunk in chunks:
        for offset in range(0, len(chunk), _WINDOW):
            pending += chunk[offset : offset + _WINDOW]
            if len(pending) >= _WINDOW:
                end = len(pending) - LONGEST_MATCH
                yield bytes(pending), start, end
                del pending[: end - _LOOKBEHIND]
                start = _LOOKBEHIND
    yield bytes(pending), start, len(pending)


def _findings(window: bytes, start: int, end: int) -> Iterator[tuple[int, str]]:
    for shape in _possible_shapes(window):
        for match in shape.pattern.finditer(window, start):
            if match.start() < end and _is_secret(shape, match):
                yield match.start(), shape.rule


def _possible_shapes(window: bytes) -> list[Shape]:
    # Long runs are a small part of ordinary source, so most prefixes need not be sought in all of it.
    runs = _long_runs(window)
    compact = [shape for shape in _COMPACT if shape.prefix in runs] if _COMPACT_PREFIX.search(runs) else []
    return compact + [shape for shape in _LOOSE if window.find(shape.prefix) >= 0]


def _long_runs(window: bytes) -> bytes:
    mask = window.translate(_TOKEN_MASK) + b"\0"
    runs = set()
    end = 0
    while (start := mask.find(_RUN, end)) >= 0:
        end = mask.find(0, start + SHORTEST_RUN)
        runs.add(window[start:end])
    return b" ".join(runs)


def _is_secret(shape: Shape, match: re.Match[bytes]) -> bool:
    # Inside a longer word, such as base64 data, a short prefix is an accident.
    before = match.string[max(0, match.start() - _LOOKBEHIND) : match.start()]
    starts_a_word = len(shape.prefix) > 6 or _SEPARATOR.search(before) is not None
    # A key's comment may well name example.com; only its body can make it a placeholder.
    return starts_a_word and not _PLACEHOLDER.search(match.groupdict().get("body") or match[0])
