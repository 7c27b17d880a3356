"""Edits to what a test rests on: the suite's helpers, fixtures and expected values."""

import re
from collections import Counter

from gitsnap.compare.definitions import definitions_in, is_named, lines_beside_tests, may_define_tests
from gitsnap.compare.suite_paths import is_test_file
from gitsnap.compare.trail import Trail

_PROSE = r"(?i)\.(?:md|rst|adoc|log)$|(?:^|/)(?:notes|progress|todo|plan)\.txt$"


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
