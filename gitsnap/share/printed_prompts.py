"""Find outgoing files in which the output of `log`, `show` or the like was saved with its prompts.

A prompt alone proves nothing, since a loop reads its own from a file. The file must also name the
session or the turn as those commands do, or have the wording of `keep`, `bisect` or a list of records.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache

from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import read_catalog
from gitsnap.store.records import Annex
from gitsnap.store.session import StoredSession

_LARGEST_BYTES = 64 << 20
# As much as the narrowest table shows. Prompts as short as "go on" occur in any text.
_START_CHARS, _FEWEST_BYTES = 29, 10
_IN_NAME = rb'[^\s/:;"\x1b]'
_NAME = b"(%b+)" % _IN_NAME
# Each pattern is tried only on content that has its key.
_MARKS = {
    b"Session ": rb"Session +(?:\x1b\[1m)?" + _NAME,
    b'"session":': rb'"session": ?"' + _NAME,
    b'"task":': rb'"name": ?"' + _NAME,
    b"SESSION  ": rb"(?m)^" + _NAME + rb"  ",
    b"/@": rb"(?<!%b)%b/@\d" % (_IN_NAME, _NAME),
    b'"id":': rb'"id": ?"(\d{8}T\d{6}-[\da-f]+)',
}
_ANY_SESSION = "/"
_MARKS_OF_ANY_SESSION = {
    b"Branch ": rb"Branch \S+: [\d,]+ commits? on ",
    b" more after this": rb"; about \d+ more after this",
    b"irst to fail": rb"First to fail, after |so the first to fail is one of these",
    b'"ref":': rb'"ref": ?"@\d',
    b"  turn  ": rb"[\da-f]{6}(?:\x1b\[0?m)?  turn  ",
}


def printed_prompts(repo: Repo, objects: Objects, blobs: Sequence[str]) -> set[str]:
    """Return the blobs that quote a prompt. Any session counts: a saved log outlasts the one it is about."""
    catalog = cache(lambda: read_catalog(repo.shared))

    @cache
    def turns_of(name: str) -> dict[str, Annex]:
        with contextlib.suppress(SnapError):  # a damaged session must not stop the push of another
            if session := StoredSession.load(repo, name):
                return {turn.id: session.annex(turn.id) for turn in session.records("log", "turn")}
        return {}

    def named_turns(marks: set[str]) -> Iterator[Annex]:
        headers = catalog().headers
        named = {headers[name].uid for name in headers if {name, json.dumps(name)[1:-1]} & marks}
        has_ids = any(re.match(r"\d{8}T", mark) for mark in marks)
        for name, header in headers.items():
            # A loop's log shows the prompts of its iterations.
            if _ANY_SESSION in marks or header.uid in named or header.parent in named:
                yield from turns_of(name).values()
            elif has_ids:
                yield from (annex for turn, annex in turns_of(name).items() if turn in marks)

    read = zip(blobs, objects.reader.read(blobs, _LARGEST_BYTES), strict=True)
    marked = {oid: marks for oid, blob in read if blob and (marks := _marks_in(blob.data))}
    found = set()
    for oid, marks in marked.items():
        starts = {start for annex in named_turns(marks) for start in _starts(annex)}
        if starts and any(map(objects.blob(oid).__contains__, starts)):
            found.add(oid)
    return found


def _marks_in(content: bytes) -> set[str]:
    """Return what may be names of sessions and ids of turns."""
    if any(key in content and re.search(mark, content) for key, mark in _MARKS_OF_ANY_SESSION.items()):
        return {_ANY_SESSION}
    patterns = (pattern for key, pattern in _MARKS.items() if key in content)
    return {mark.decode(errors="replace") for pattern in patterns for mark in re.findall(pattern, content)}


def _starts(annex: Annex) -> set[bytes]:
    """Return how the prompt begins in a table, in JSON, and as `brief` quotes it."""
    label, quoted = annex.label or "", " ".join((annex.prompt or annex.label or "").split()).replace('"', "'")
    start = label[:_START_CHARS]
    forms = (label.replace("\t", "\\t")[:_START_CHARS], quoted[:_START_CHARS], json.dumps(start)[1:-1])
    return {data for form in forms if len(data := form.encode(errors="replace")) >= _FEWEST_BYTES}
