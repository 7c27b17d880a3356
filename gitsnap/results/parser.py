"""What the log reader asks of each format."""

import re

from gitsnap.results.tally import Tally

# Bounded, so that int() accepts it and sums of it fit in 64 bits.
COUNT = r"[0-9]{1,9}"


class LineParser:
    """Reads the lines of one format, free of colours and timestamps. Blank lines never arrive.

    Parsers hand their patterns to `re` as strings, so a hook compiles only those it meets.
    """

    # Patterns without groups for how this format's lines begin, after any indentation.
    starts: tuple[str, ...] = ()
    # Longer lines are cut, in bytes.
    longest_line = 2000
    # While set, the next line goes to `follow`, however it begins.
    following = False

    def read(self, line: str, indent: int) -> Tally | None:
        """Take a stripped line. Return the run that it begins, adds to or ends, if it is surely a run's."""
        raise NotImplementedError

    def follow(self, line: str, indent: int) -> bool:
        """Take the next line of a passage, or return False if the passage is over."""
        return False


def counts_by_word(text: str) -> dict[str, int]:
    """Turn "1 failed, 2 passed" into {"failed": 1, "passed": 2}."""
    return {word: int(count) for count, word in re.findall(rf"\b({COUNT}) ([a-z]+)", text)}
