"""The lines around test runs: those of tox, nox, make, npm, pnpm, turbo and nx, and the signs of a crash."""

import re

from gitsnap.results.suites import Suites
from gitsnap.results.tally import Tally

NAME = r"[@\w./-]{1,100}"
TASK = r"[\w:-]{1,50}"
# What turbo (`cart:test: `), pnpm (`p/cart test: `) and nx (`cart: `) put before each line of a task.
PREFIX = rf"{NAME}(?:[: ][a-zA-Z_][\w:-]{{0,49}}: |: )"  # not a compiler's `file.c:12:5: `
MAX_PREFIXES = 10_000
MAKE = r"g?make(?:\[\d+\])?: "
RUNNER = r"(?:pytest|unittest|jest|vitest|mocha|phpunit|rspec|prove|ctest|(?:go|cargo|deno|bun) test)"
COMMAND = rf"(?:[$+] )?(?:python[\d.]* (?:-\w )*-m |npx |uv run |bundle exec )?{RUNNER}(?: |(?=\n))"
CRASHES = (
    "Fatal Python error: ",
    r"KeyboardInterrupt(?=\n)",
    "FATAL ERROR: .{0,100}out of memory",
    "(?:PHP )?Fatal error: ",
    "Test run was interrupted",
    "Interrupted while running",
    "# A fatal error has been detected",
    r"(?:\S{1,100}: line \d+: +\d+ )?(?:Segmentation fault|Bus error|Illegal instruction|Abort trap)",
    r"(?:\S{1,100}: line \d+: +\d+ )?(?:Aborted|Killed|Terminated)(?: \(core dumped\)|  |(?=\n))",
    rf"{MAKE}\*\*\* .{{1,200}}\] (?:Interrupt|Killed|Terminated|Segmentation fault|Aborted)",
)
# An environment or a script failed, whether or not its runner got to say so.
PART_FAILED = (r"[\w.-]{1,100}: exit -?[1-9]\d* \(", r"nox > Session .{1,100} (?:failed|interrupted)")
SCRIPT_FAILED = (r"npm (?:error|ERR!) Lifecycle script", "\u2009?ELIFECYCLE", r"Failed(?=\n)")
# The last word of a tool that went on after a failure.
WHOLE_FAILED = (
    rf"{MAKE}Target .{{1,100}} not remade because",
    rf"{MAKE}\*\*\* \[(?:.{{1,200}}: )?[\w-]{{0,50}}(?:test|check)[\w-]{{0,50}}\] Error",
    r"evaluation failed :\(",
    "ERROR  run failed",
    "NX   Running targets? .{0,100}test.{0,200} failed",
)
PLACES = (
    r"[\w.-]{1,100}: commands\[\d+\]> ",
    "nox > Running session ",
    rf"> {NAME}@\S{{0,50}} {TASK}",
    "> nx run ",
    rf"{MAKE}(?:Entering|Leaving) directory",
    rf"{NAME} {TASK}\$ ",
)


class Wrappers:
    """Follows where each run happens, and fails a run that its surroundings show to have gone wrong."""

    kinds = (CRASHES, PART_FAILED, SCRIPT_FAILED, WHOLE_FAILED, PLACES, (COMMAND,))

    def __init__(self, suites: Suites, prefix: str) -> None:
        self._suites = suites
        self._prefix = self._place = prefix
        self._command = ""
        self._latest: Tally | None = None
        self._announced: set[str] = set()

    def add(self, run: Tally) -> None:
        self._latest = run
        self._suites.add(run, self._place, self._command)

    def is_prefix(self, prefix: str, rest: bytes) -> bool:
        """Return whether a line that begins like a task's is one. A test task needs no announcement."""
        if rest.startswith((b"cache miss, ", b"cache hit, ", b"cache bypass, ")):
            self._announce(prefix)
        return prefix in self._announced or ":test" in prefix or " test" in prefix

    def read(self, kind: tuple[str, ...], line: str) -> None:
        if kind is CRASHES:
            if self._latest:
                self._latest.aborted = True
        elif kind is PART_FAILED or (kind is SCRIPT_FAILED and "test" in self._place):
            if not self._latest:
                self.add(Tally(""))
            self._abort_if_clean(self._latest)
        elif kind is WHOLE_FAILED:
            if (whole := self._suites.whole()) and whole.clean:
                if not self._latest:
                    self.add(Tally(""))
                self._abort_if_clean(self._latest)
        elif kind is PLACES:
            self._enter(line)
        elif kind is not SCRIPT_FAILED:
            self._command = line.lstrip("$+ ")

    @staticmethod
    def _abort_if_clean(run: Tally | None) -> None:
        if run and run.clean:
            run.aborted = True

    def _announce(self, prefix: str) -> None:
        if len(self._announced) < MAX_PREFIXES:
            self._announced.add(prefix)

    def _enter(self, line: str) -> None:
        if task := re.match(rf"> nx run ({NAME}):|({NAME} {TASK})\$ ", line):
            self._announce(f"{task[1] or task[2]}: ")
        place, is_tox, command = line.partition(": commands[")
        left = "Leaving directory" in line
        self._place = self._prefix + ("" if left else place)
        self._command = command if is_tox else ""
        if not left:
            self._latest = None
