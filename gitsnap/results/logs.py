"""Finds the last test run in a stream of output, in bounded memory and linear time."""

import re

from gitsnap.model.testing import TestSummary
from gitsnap.results.cargo import Cargo
from gitsnap.results.ctest import CTest
from gitsnap.results.go import Go
from gitsnap.results.jest import Jest
from gitsnap.results.mocha import Mocha
from gitsnap.results.node import Node
from gitsnap.results.parser import LineParser
from gitsnap.results.printed_json import MAX_PRINTED_JSON, PrintedJson
from gitsnap.results.prove import Prove
from gitsnap.results.pytest import Pytest
from gitsnap.results.tally import Tally
from gitsnap.results.tap import Tap
from gitsnap.results.unittest import Unittest
from gitsnap.results.vitest import Vitest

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


class LogReader:
    """A reader of output in chunks of any size, ended by `finish`. No input makes it raise."""

    def __init__(self) -> None:
        tap = Tap()
        # Where two formats begin a line alike, the more exacting one comes first.
        parsers = (
            *(Go(), Vitest(), Jest(), Mocha(), tap, Node(tap), Prove()),
            *(Unittest(), Pytest(), Cargo(), CTest(), PrintedJson()),
        )
        self._owners = [parser for parser in parsers for _ in parser.starts]
        # One search passes over all the lines that mean nothing. The empty groups tell whose line it is.
        starts = "|".join(f"{start}()" for parser in parsers for start in parser.starts)
        self._known_line = re.compile(rf"\n[ \t]*(?![ \t\n])(?:{starts})".encode())
        self._any_line = re.compile(ANY_LINE)
        self._unfinished_line = bytearray()
        self._follower: LineParser | None = None
        self._latest: Tally | None = None
        self._begun_since: LineParser | None = None

    @property
    def cut_short(self) -> bool:
        """Whether the last run never ended. No earlier run may then stand in for it."""
        return self._begun_since is not None and self._begun_since.underway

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
        return self._latest.summary() if self._latest and not self.cut_short else None

    def _read_lines(self, lines: bytes) -> None:
        block = _without_decoration(b"".join((b"\n", self._unfinished_line, lines, b"\n")))
        self._unfinished_line.clear()
        position = 0
        while True:
            position = self._follow(block, position)
            known = self._known_line.search(block, position)
            if not known or not known.lastindex:
                return
            parser = self._owners[known.lastindex - 1]
            position = block.index(b"\n", known.start() + 1)
            line = block[known.start() + 1 : position]
            text = line.lstrip()
            run = parser.read(_decode(text, parser), len(line) - len(text))
            if run and (run.total or parser.following):
                self._latest, self._begun_since = run, None
            elif parser.underway:
                self._begun_since = parser
            self._follower = parser if parser.following else None

    def _follow(self, block: bytes, position: int) -> int:
        while (parser := self._follower) and (line := self._any_line.search(block, position)):
            if parser.follow(_decode(line[2], parser), len(line[1])):
                position = line.end()
            else:
                parser.following = False
            if not parser.following:
                self._follower = None
        return position


def _without_decoration(block: bytes) -> bytes:
    block = block.replace(BOM, b"")
    if b"\x1b" in block:
        block = re.sub(ESCAPE, b"", block)
    if re.search(rb":\d\d:", block):
        block = re.sub(rb"\n" + (JOB_AND_STEP if b"\t" in block else b"") + TIMESTAMP, b"\n", block)
    return block


def _decode(line: bytes, parser: LineParser) -> str:
    return line[: parser.longest_line].decode(errors="replace").rstrip()
