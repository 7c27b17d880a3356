"""Find outgoing files in which the output of `log`, `show` or the like was saved with what is private.

A prompt alone proves nothing, since a loop reads its own from a file. The file must also name the
session or the turn as those commands do, or have the wording of `keep`, `bisect` or a list of records,
or be an agent's transcript.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.repo.repo import Repo
from gitsnap.sessions.redaction import shared_test_name
from gitsnap.store.catalog import read_catalog
from gitsnap.store.records import Annex, TestRunPart
from gitsnap.store.session import StoredSession

PROMPT, TEST_RUN = "a prompt", "a test's command or parameters"
_LARGEST_BYTES = 64 << 20
# As much as the narrowest table shows. Prompts as short as "go on" occur in any text.
_START_CHARS, _FEWEST_BYTES = 29, 10
_TELLING_CHARS = 6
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
    b"  test  ": rb"[\da-f]{6}(?:\x1b\[0?m)?  test  ",
}
# How the agents' transcripts name their conversation.
_MARK_OF_A_TRANSCRIPT = rb'session(?:Id":"[\da-f-]{36}"|_meta","payload":|","version":)'
_TRANSCRIPT = "//"


def printed_prompts(repo: Repo, objects: Objects, blobs: Sequence[str]) -> dict[str, str]:
    """Return what is private in each blob that quotes it, and how. Any session counts: a saved log lasts."""
    catalog = cache(lambda: read_catalog(repo.shared))

    @cache
    def quotes_of(name: str) -> dict[str, dict[bytes, str]]:
        found = {}
        with contextlib.suppress(SnapError):  # a damaged session must not stop the push of another
            if session := StoredSession.load(repo, name):
                for record in session.records("log", "turn", "test"):
                    annex = session.annex(record.id)
                    found[record.id] = (
                        dict.fromkeys(_starts(annex), PROMPT)
                        if record.kind == "turn"
                        else dict.fromkeys(_unshared(record.part(TestRunPart), annex), TEST_RUN)
                    )
        return found

    def named_quotes(marks: set[str]) -> Iterator[dict[bytes, str]]:
        headers = catalog().headers
        named = {headers[name].uid for name in headers if {name, json.dumps(name)[1:-1]} & marks}
        has_ids = any(re.match(r"\d{8}T", mark) for mark in marks)
        for name, header in headers.items():
            # A loop's log shows the prompts of its iterations.
            if marks & {_ANY_SESSION, _TRANSCRIPT} or header.uid in named or header.parent in named:
                yield from quotes_of(name).values()
            elif has_ids:
                yield from (quotes for record, quotes in quotes_of(name).items() if record in marks)

    read = zip(blobs, objects.reader.read(blobs, _LARGEST_BYTES), strict=True)
    marked = {oid: marks for oid, blob in read if blob and (marks := _marks_in(blob.data))}
    found = {}
    for oid, marks in marked.items():
        quotes = {quote: what for each in named_quotes(marks) for quote, what in each.items()}
        content = objects.blob(oid) if quotes else b""
        if held := {what for quote, what in quotes.items() if quote in content}:
            form = "in an agent's transcript" if _TRANSCRIPT in marks else "as git snap prints it"
            found[oid] = f"{min(held)}, {form}"
    return found


def _marks_in(content: bytes) -> set[str]:
    """Return what may be names of sessions and ids of turns."""
    if content.startswith(b'{"') and re.search(_MARK_OF_A_TRANSCRIPT, content):
        return {_TRANSCRIPT}
    if any(key in content and re.search(mark, content) for key, mark in _MARKS_OF_ANY_SESSION.items()):
        return {_ANY_SESSION}
    patterns = (pattern for key, pattern in _MARKS.items() if key in content)
    return {mark.decode(errors="replace") for pattern in patterns for mark in re.findall(pattern, content)}


def _starts(annex: Annex) -> set[bytes]:
    """Return how the prompt begins in a table, in JSON, and as `brief` quotes it."""
    label, quoted = annex.label or "", " ".join((annex.prompt or annex.label or "").split()).replace('"', "'")
    start = label[:_START_CHARS]
    in_json = (json.dumps(start, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    return _long_enough((label.replace("\t", "\\t")[:_START_CHARS], quoted[:_START_CHARS], *in_json))


def _unshared(run: TestRunPart, annex: Annex) -> set[bytes]:
    """Return a run's command and failing tests, each to a little past where its shared form differs."""
    join = " ".join if run.source == "hook" else shlex.join
    pairs = [(name, shared_test_name(name)) for name in (run.counts.failing if run.counts else ())]
    pairs.append((join(annex.command or run.command), join(run.command)))
    forms = []
    for typed, shared in pairs:
        if typed != shared:
            alike = sum(takewhile(bool, map(str.__eq__, typed, shared)))
            start = typed[: max(alike + _TELLING_CHARS, _START_CHARS)]
            escaped = json.dumps(start, ensure_ascii=False)[1:-1]
            forms += [
                start,
                " ".join(start.split()),
                start.replace("\n", "\\n"),
                escaped,
                json.dumps(start)[1:-1],
            ]
    return _long_enough(forms)


def _long_enough(forms: Sequence[str]) -> set[bytes]:
    return {data for form in forms if len(data := form.encode(errors="replace")) >= _FEWEST_BYTES}
