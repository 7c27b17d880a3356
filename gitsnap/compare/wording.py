"""Short phrases for reasons and flags."""

from collections.abc import Sequence

from gitsnap.sessions.redaction import CUT, shared_test_name


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], word: str = "and", most: int = 3) -> str:
    """Return `a, b and c`, or `a, b, c and 4 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if shown[1:] else "".join(shown)


def short_name(test: str, *, shareable: bool = False) -> str:
    """Return a test's name without its file and class, and if `shareable` without its parameters."""
    test = shared_test_name(test) if shareable else test
    name, bracket, parameters = test.partition(f"({CUT})" if test.endswith(f"({CUT})") else "[")
    name = name.rpartition("::")[2].rpartition(" > ")[2]
    return (name if " " in name else name.rpartition(".")[2] or name) + bracket + parameters


def break_text(suspects: Sequence[str], untested: Sequence[str], outside: str) -> str:
    """Return `broke in @1 or @2; @1 was not tested`. If edits `outside` the turns count too, it says so."""
    if not suspects:
        return f"broke outside the {outside}"
    where = listed(suspects, "or") if len(suspects) <= 3 else f"one of {suspects[0]} to {suspects[-1]}"
    where += f", or outside the {outside}" * bool(outside)
    verb = "was" if len(untested) == 1 else "were"
    return f"broke in {where}" + (f"; {listed(untested)} {verb} not tested" if untested else "")
