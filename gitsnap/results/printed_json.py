"""JSON reports that Jest, Vitest and Mocha print among other output."""

from gitsnap.errors import SnapError
from gitsnap.results.parser import LineParser
from gitsnap.results.tally import Tally

MAX_PRINTED_JSON = 4 << 20
# Decoded, an empty object or list takes over 20 times the space of its text.
MAX_CONTAINERS = 200_000


class PrintedJson(LineParser):
    starts = (
        r'\{"num(?:Failed|Total)TestSuites":',
        r'"num(?:Failed|Total)TestSuites": ',
        r'"stats": \{',
        r"\}(?<![ \t][ \t]\})",
    )
    longest_line = MAX_PRINTED_JSON

    def __init__(self) -> None:
        self._report = bytearray()
        self._indent = 0

    def read(self, line: str, indent: int) -> Tally | None:
        if line.startswith("{"):
            return _parse(line)
        if line.startswith("}"):
            report, self._report = self._report, bytearray()
            return _parse(report.decode() + "}") if report else None
        # An indented report is known by its first key, one line after the brace.
        self._report = bytearray(b"{" + line.encode())
        self._indent = indent
        self.following = True
        return None

    def follow(self, line: str, indent: int) -> bool:
        if indent < self._indent and line.startswith("}"):
            return False
        if indent < max(self._indent, 2) or len(self._report) + len(line) > MAX_PRINTED_JSON:
            self._report.clear()
            return False
        self._report += line.encode()
        return True


def _parse(text: str) -> Tally | None:
    import json  # loads a C extension that most logs never need

    from gitsnap.results.json_reports import runner_report  # loads the readers of whole files

    if text.count("{") + text.count("[") > MAX_CONTAINERS:
        return None
    try:
        return runner_report(json.JSONDecoder().raw_decode(text)[0])
    except (ValueError, RecursionError, SnapError):
        return None
