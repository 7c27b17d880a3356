"""Edits to what a test rests on: the suite's helpers, fixtures and expected values."""

import os
import re
from collections import Counter

from gitsnap.compare.definitions import (
    beside_tests,
    definitions_in,
    helpers_in,
    is_named,
    lines_beside_tests,
    may_define_tests,
    only_grew,
)
from gitsnap.compare.suite_paths import is_test_file
from gitsnap.compare.trail import Trail

_PROSE = r"(?i)\.(?:md|rst|adoc|log)$|(?:^|/)(?:notes|progress|todo|plan)\.txt$"
_CHECKING = r"(?i:assert)|^(?:expect|should|require|raise|throw|panic|fail|Fatalf?|Errorf)$"
_MOST_SEARCHED = 50


def only_suite_changed(trail: Trail, start: int, end: int) -> bool:
    """Return whether only the suite was edited between two moments, new files and an agent's notes aside."""
    edited = [change.path for change in trail.changes(start, end) if change.old]
    return all(is_test_file(path) or re.search(_PROSE, path) for path in edited)


def altered_support(trail: Trail, test: str, failed: int, end: int, *, suspected: bool = False) -> list[str]:
    """Return the suite's files in which what `test` may rest on has changed since it `failed`.

    New tests and new code bring their own helpers. So beside those, added lines count only if `suspected`.
    """
    at_pre = {change.path: change.old for change in trail.changes(0, failed)}
    altered, extended, adds_work = [], [], False
    for path, old, new in trail.changes(failed, end):
        if not is_test_file(path):
            adds_work |= not re.search(_PROSE, path)
            continue
        texts = [trail.text(entry) for entry in (at_pre.get(path, old), old, new)]
        if not may_define_tests(path):  # data: a missing file may be supplied, and a new one corrected
            first, before, after = (Counter(text.splitlines()) for text in texts)
            altered += [path] if first and after not in (first, before) else []
            continue
        had, has = definitions_in(path, texts[1]), definitions_in(path, texts[2])
        adds_work |= len(has) > len(had)
        if not new or ((had or has) and not any(is_named(one, test) for one in had)):
            continue
        lines = [lines_beside_tests(path, text) for text in texts]
        if "".join(lines[1]) == "".join(lines[2]):  # only wrapped anew
            continue
        first, before, after = map(Counter, lines)
        if (before - after) & first:  # lines that the session wrote are its own to correct
            altered.append(path)
        elif before <= after and after - before - first:
            extended.append(path)
    return sorted(altered if adds_work and not suspected else altered + extended)


def weakened_helpers(trail: Trail, test: str, failed: int, end: int) -> list[str]:
    """Return the suite's files in which a check or constant that `test` uses was rewritten since it `failed`.

    A helper that checks nothing may have to follow the product, so it does not count.
    """
    at_pre = {change.path: change.old for change in trail.changes(0, failed)}
    found = []
    for path, old, new in trail.changes(failed, end):
        if not (old and is_test_file(path) and may_define_tests(path)):
            continue
        first, before, after = (helpers_in(trail.text(entry)) for entry in (at_pre.get(path, old), old, new))
        names = [
            name
            for name in first.keys() & before.keys() & after.keys()
            if not (only_grew(first[name], after[name]) or only_grew(before[name], after[name]))
            and (name.isupper() or any(re.search(_CHECKING, word) for word in first[name]))
        ]
        if names and not _words_used(trail, test, near=path).isdisjoint(names):
            found.append(path)
    return sorted(found)


def _words_used(trail: Trail, test: str, near: str) -> set[str]:
    """Return the words of a test as it was at the start, and of the helpers and methods in its file."""

    def distance(path: str) -> tuple[bool, bool]:
        stem = os.path.basename(path).partition(".")[0]
        return stem not in test, os.path.dirname(path) != os.path.dirname(near)

    for path in sorted(trail.first_sources, key=distance)[:_MOST_SEARCHED]:
        text = trail.text(trail.first_sources[path])
        if own := [one.own for one in definitions_in(path, text) if is_named(one, test)]:
            return set(
                re.findall(r"\w+", "\n".join([*own, "" if path == near else beside_tests(path, text)]))
            )
    return set()
