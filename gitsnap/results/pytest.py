"""pytest's text output."""

import re

from gitsnap.results.parser import COUNT, LineParser, counts_by_word
from gitsnap.results.tally import Tally

OUTCOMES = rf"{COUNT} [a-z]+(?: [a-z]+)?"
SUMMARY = rf"(?:=+ )?({OUTCOMES}(?:, {OUTCOMES})*) in \d+\.\d+(?:s| seconds)(?: \([^()]+\))?(?: =+)?"
FAILURE = r"(?:FAILED|ERROR|SUBFAILED[(\[].{0,200}?[)\]]) ([^\s:]+(?:::.+|\.py(?: - .*)?))"
STOPPED = r"(?:!+ (?:KeyboardInterrupt|_pytest\.outcomes\.Exit)|INTERNALERROR>)"
LISTED = "PASSED|SKIPPED|XFAIL|XPASS"


class Pytest(LineParser):
    starts = (
        r"=+ (?:\d|no tests|test session starts|short test summary)",
        r"\d+ (?:passed|failed|skipped|xfailed|xpassed|error|deselected)",
        r"FAILED \S",
        r"ERROR \S",
        "SUBFAILED",
        r"_+ [^_ ]",
        r"(?:collecting \.\.\. )?collected \d",
        r"\d+ workers? \[\d",
        STOPPED,
        r"(?:\[gw\d+\] \[ *\d+%\] )?(?:PASSED|SKIPPED|XFAIL|XPASS) [\w./-]{1,300}::",
        r"[\w./-]{1,300}\.py(?:::| [.FEsxX])",
    )

    def __init__(self) -> None:
        self._ended = Tally("pytest")
        self._begin()

    def _begin(self) -> None:
        self._run = Tally("pytest")
        self._headings = Tally("pytest")
        self._stopped = self._deselected = False

    def read(self, line: str, indent: int) -> Tally | None:
        run = self._run
        if re.match(STOPPED, line):
            self._stopped = True
            return run.begin(run.planned)
        if line.startswith("_") and line.endswith("_"):
            heading = line.strip("_").strip()
            self._headings.name(re.sub(r"^ERROR (?:collecting|at \w+ of) ", "", heading))
            if heading.startswith("ERROR collecting "):
                run.files.add(heading.removeprefix("ERROR collecting "))
        elif failure := re.fullmatch(FAILURE, line):
            run.name(_without_message(failure[1]))
        elif "= test session starts =" in line:
            self._begin()
            return self._run.begin()
        elif "= short test summary info =" in line:
            run.failing.clear()
        elif summary := re.fullmatch(SUMMARY, line):
            return self._end(counts_by_word(summary[1]))
        elif re.match(r"=.* in \d+\.\d+ ?s.*=$", line):  # no tests ran, or they were only collected
            return self._end({})
        elif size := re.match(rf"(?:collecting \.+ )?collected ({COUNT})|\d+ workers? \[({COUNT})", line):
            self._deselected = "deselected" in line
            run.planned = counts_by_word(line).get("selected", int(size[1] or size[2]))
        else:
            self._read_progress(line)
        return None

    def follow(self, line: str, indent: int) -> bool:
        """Take the news of a stop, which can come just after the summary."""
        self.following = False
        stopped = bool(re.match(STOPPED, line))
        self._ended.aborted |= stopped
        return stopped

    def _read_progress(self, line: str) -> None:
        run = self._run
        if (file := re.match(r"[\w./-]+\.py(?=::| [.FEsxX])", line)) and run.aborted and not self._deselected:
            run.files.add(file[0])
        if listed := re.match(rf"(?:\[gw.*?%\] )?(?P<outcome>{LISTED}) (?P<test>\S+::.+)", line) or re.match(
            rf"(?P<test>\S+::.+?) (?P<outcome>{LISTED})\b", line
        ):
            names = run.passing if "PASS" in listed["outcome"] else run.skipped_names
            names.add(_without_message(listed["test"]))

    def _end(self, counts: dict[str, int]) -> Tally:
        run = self._ended = self._run
        run.passed = counts.get("passed", 0) + counts.get("xpassed", 0)
        run.failed = sum(counts.get(word, 0) for word in ("failed", "error", "errors"))
        run.skipped = counts.get("skipped", 0) + counts.get("xfailed", 0)
        run.aborted = self._stopped
        if not run.failing:  # options such as -rs leave failures out of the short summary
            run.name_all(self._headings.failing)
        self._begin()
        self.following = True
        return run


def _without_message(text: str) -> str:
    test = text.partition(" - ")[0]
    if "[" in test and not test.endswith("]"):  # the dash belongs to a parameter
        test, bracket, _ = text.partition("] - ")
        return test + bracket[:1]
    return test
