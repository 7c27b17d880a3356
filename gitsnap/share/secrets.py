"""Find private keys, tokens and passwords in the content of one blob."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from string import ascii_lowercase, ascii_uppercase, digits

from gitsnap.share.passwords import is_real_password
from gitsnap.share.secret_shapes import GENERAL_RULES, LONGEST_MATCH, SHAPES, SHORTEST_RUN, TOKEN_BYTES, Shape

MAX_MATCHES = 100

_WINDOW = 256 * 1024
_LOOKBEHIND = 512
_LONGEST_SEPARATOR = 8
_TOKEN_MASK = bytes(byte in TOKEN_BYTES for byte in range(256))
_KINDS = bytes.maketrans((ascii_lowercase + ascii_uppercase + digits).encode(), b"a" * 26 + b"A" * 36)
_RUN = b"\x01" * SHORTEST_RUN
_COMPACT = [shape for shape in SHAPES if shape.is_compact]
# Grouped by first letter, because `re` tries alternatives one after another.
# The lookahead lets prefixes overlap; of two that start together, it gives the longer.
_COMPACT_PREFIX = re.compile(
    b"(?=(%b))"
    % b"|".join(
        b"%b(?:%b)" % (re.escape(first), b"|".join(re.escape(prefix[1:]) for prefix in prefixes))
        for first, prefixes in groupby(
            sorted({s.prefix for s in _COMPACT}, reverse=True), key=lambda p: p[:1]
        )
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
    """Return the first MAX_MATCHES findings, in order, one per rule and line, however the blob is chunked."""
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
    """Yield overlapping windows, each with the span in which a match belongs to it."""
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
    found = [
        (shape.rule, *match.span())
        for shape in _possible_shapes(window)
        for match in shape.pattern.finditer(window)
        if _is_secret(shape, match)
    ]
    claimed = bytearray(len(window) if found else 0)
    for rule, first, last in found:
        if rule not in GENERAL_RULES:
            claimed[first:last] = b"\x01" * (last - first)
    for rule, first, last in found:
        if start <= first < end and not (rule in GENERAL_RULES and 1 in claimed[first:last]):
            yield first, rule


def _possible_shapes(window: bytes) -> list[Shape]:
    # Long runs are a small part of ordinary source, so most prefixes need not be sought in all of it.
    prefixes = set(_COMPACT_PREFIX.findall(_long_runs(window)))
    compact = {shape for prefix in prefixes for shape in _shapes_at(prefix)}
    return [*compact, *(shape for shape in _LOOSE if window.find(shape.prefix) >= 0)]


@cache
def _shapes_at(prefix: bytes) -> list[Shape]:
    return [shape for shape in _COMPACT if prefix.startswith(shape.prefix)]


def _long_runs(window: bytes) -> bytes:
    mask = window.translate(_TOKEN_MASK) + b"\0"
    runs = set()
    end = 0
    while (start := mask.find(_RUN, end)) >= 0:
        end = mask.find(0, start + SHORTEST_RUN)
        runs.add(window[start:end])
    return b" ".join(run for run in runs if _may_hold_a_token(run))


def _may_hold_a_token(run: bytes) -> bool:
    # Most long runs are paths and names: short words, with hardly a capital or a digit.
    kinds = run.translate(_KINDS)
    return kinds.count(b"A") >= 3 or kinds.find(b"a" * 16) >= 0


def _is_secret(shape: Shape, match: re.Match[bytes]) -> bool:
    # Inside a longer word, such as base64 data, a short prefix is an accident.
    before = match.string[max(0, match.start() - _LONGEST_SEPARATOR) : match.start()]
    if shape.starts_a_word and not _SEPARATOR.search(before):
        return False
    # A key's comment may well name example.com; only its body can make it a placeholder.
    if _PLACEHOLDER.search(match.groupdict().get("body") or match[0]):
        return False
    return shape.rule != "url-password" or is_real_password(
        match["body"], match["user"] or b"", match["host"]
    )
