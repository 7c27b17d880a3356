"""Finds the test runs in a stream of output, in bounded memory and linear time."""

import re

from gitsnap.model.testing import TestSummary
from gitsnap.results.bun import Bun
from gitsnap.results.cargo import Cargo
from gitsnap.results.ctest import CTest
from gitsnap.results.deno import Deno
from gitsnap.results.go import Go
from gitsnap.results.gradle import Gradle
from gitsnap.results.jest import Jest
from gitsnap.results.line_starts import search_for
from gitsnap.results.maven import Maven
from gitsnap.results.minitest import Minitest
from gitsnap.results.mocha import Mocha
from gitsnap.results.nextest import Nextest
from gitsnap.results.node import Node
from gitsnap.results.parser import LineParser
from gitsnap.results.phpunit import PhpUnit
from gitsnap.results.playwright import Playwright
from gitsnap.results.printed_json import MAX_PRINTED_JSON, PrintedJson
from gitsnap.results.prove import Prove
from gitsnap.results.pytest import Pytest
from gitsnap.results.rspec import RSpec
from gitsnap.results.suites import Suites
from gitsnap.results.tap import Tap
from gitsnap.results.unittest import Unittest
from gitsnap.results.vitest import Vitest
from gitsnap.results.wrappers import PREFIX, Wrappers

BLOCK = 1 << 18
BOM = b"\xef\xbb\xbf"
ESCAPE = rb"\x1b(?:\[[0-?]{0,64}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)"
JOB_AND_STEP = rb"(?:[^\t\n]{1,100}\t[^\t\n]{1,100}\t)?"  # as in `gh run view --log`
TIMESTAMP = (
    rb"[\[{]?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z][a-z] [ \d]\d )?"
    rb"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC)?[\]}]?:?"
    rb"(?: \d\d[OE](?:\+|(?= )))? ?"  # GitLab's stream marker
)
ANY_LINE = rb"\n([ \t]*)(\S.*)"
MAX_TASKS = 64


class _Stream:
    """The parsers of one source of lines: the output itself, or a task whose lines have a prefix."""

    def __init__(self, suites: Suites, prefix: str = "") -> None:
        tap = Tap()
        # Where two formats begin a line alike, the more exacting one comes first.
        parsers = (
            *(Nextest(), Deno(), Bun(), Playwright(), RSpec(), Minitest(), PhpUnit(), Maven()),
            *(Go(), Vitest(), Jest(), Mocha(), tap, Node(tap), Prove()),
            *(Unittest(), Pytest(), Cargo(), CTest(), PrintedJson(), Gradle()),
        )
        self._suites = suites
        self._wrappers = Wrappers(suites, prefix)
        starts: list[tuple[LineParser | tuple[str, ...] | None, str]] = [
            *((parser, start) for parser in parsers for start in parser.starts),
            *((kind, start) for kind in Wrappers.kinds for start in kind),
            *([] if prefix else [(None, PREFIX)]),
        ]
        # One search passes over all the lines that mean nothing. Its empty groups tell whose line it is.
        self._known_line, order = search_for(tuple(start for _, start in starts))
        self._owners = [starts[index][0] for index in order]
        self._any_line = re.compile(ANY_LINE)
        self._follower: LineParser | None = None
        self._tasks: dict[str, _Stream] = {}

    def read(self, block: bytes) -> None:
        """Take whole lines, with a line break before the first and after the last."""
        position = 0
        while True:
            position = self._follow(block, position)
            known = self._known_line.search(block, position)
            if not known or not known.lastindex:
                return
            owner = self._owners[known.lastindex - 1]
            position = block.index(b"\n", known.start() + 1)
            line = block[known.start() + 1 : position]
            text = line.lstrip()
            if owner is None:
                self._read_task(known[0].lstrip().decode(), block[known.end() : position])
            elif isinstance(owner, tuple):
                self._wrappers.read(owner, text[: LineParser.longest_line].decode(errors="replace").rstrip())
            else:
                if run := owner.read(_decode(text, owner), len(line) - len(text)):
                    self._wrappers.add(run)
                self._follower = owner if owner.following else None

    def _read_task(self, prefix: str, line: bytes) -> None:
        if not self._wrappers.is_prefix(prefix, line):
            return
        task = self._tasks.pop(prefix, None) or _Stream(self._suites, prefix)
        self._tasks[prefix] = task
        if len(self._tasks) > MAX_TASKS:
            del self._tasks[next(iter(self._tasks))]
        task.read(b"\n" + line + b"\n")

    def _follow(self, block: bytes, position: int) -> int:
        while (parser := self._follower) and (line := self._any_line.search(block, position)):
            if parser.follow(_decode(line[2], parser), len(line[1])):
                position = line.end()
            else:
                parser.following = False
            if not parser.following:
                self._follower = None
        return position


class LogReader:
    """A reader of output in chunks of any size, ended by `finish`. No input makes it raise.

    With `one_suite`, the caller knows that every run in the output came from the same command.
    """

    def __init__(self, *, one_suite: bool = False) -> None:
        self._suites = Suites("the same" if one_suite else "")
        self._stream = _Stream(self._suites)
        self._unfinished_line = bytearray()

    def feed(self, chunk: bytes) -> None:
        for offset in range(0, len(chunk), BLOCK):
            # A CRLF split between chunks makes a blank line, which no parser sees.
            piece = chunk[offset : offset + BLOCK].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            lines, newline, rest = piece.rpartition(b"\n")
            if newline:
                self._read_lines(lines)
            self._unfinished_line += rest[: MAX_PRINTED_JSON - len(self._unfinished_line)]

    def finish(self) -> TestSummary | None:
        self._read_lines(b"")
        whole = self._suites.whole()
        return whole.summary() if whole else None

    def _read_lines(self, lines: bytes) -> None:
        block = _without_decoration(b"".join((b"\n", self._unfinished_line, lines, b"\n")))
        self._unfinished_line.clear()
        self._stream.read(block)


def _without_decoration(block: bytes) -> bytes:
    block = block.replace(BOM, b"")
    if b"\x1b" in block:
        block = re.sub(ESCAPE, b"", block)
    if re.search(rb":\d\d:", block):
        block = re.sub(rb"\n" + (JOB_AND_STEP if b"\t" in block else b"") + TIMESTAMP, b"\n", block)
    return block


def _decode(line: bytes, parser: LineParser) -> str:
    return line[: parser.longest_line].decode(errors="replace").rstrip()
