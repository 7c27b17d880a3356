"""One search for many ways to begin a line, arranged so that `re` passes other lines quickly.

`re` rules out an alternative at once only if it begins with one plain character or class.
"""

import re
from collections.abc import Iterator
from functools import cache

_ATOM = r"\\?[^\\(\[]|\[[^\]]*\]"
_OPEN_GROUP = r"\(\?:((?:\\.|[^()\\]|\(\?:(?:\\.|[^()\\])*\))*)\)(\??)(?![{*+])"
_ANY_NAME = (r"[\w", r"[@\w", r"\S")
# All that may follow a name at the start of a line, for a pattern that begins with any name.
_AFTER_A_NAME = r"(?=[!-~]{1,303} (?:(?<=: )|(?<=\.py )|> |[!-~]{1,51}[:$] )|[!-~]{1,300}\.py::)"


def _spelled_out(pattern: str) -> Iterator[str]:
    """Yield patterns that match the same between them, without a choice or a repeat at their start."""
    if group := re.match(_OPEN_GROUP, pattern):
        options = re.split(r"(?<!\\)\|(?![^(]*(?<!\\)\))", group[1]) + [""] * bool(group[2])
        for option in options:
            yield from _spelled_out(option + pattern[group.end() :])
    elif repeat := re.match(rf"({_ATOM})([?*+])", pattern):
        atom, rest = repeat[1], pattern[repeat.end() :]
        yield atom + ("" if repeat[2] == "?" else f"{atom}*") + rest
        if repeat[2] != "+":
            yield from _spelled_out(rest)
    else:
        yield pattern


@cache
def search_for(starts: tuple[str, ...]) -> tuple[re.Pattern[bytes], list[int]]:
    """Return a search for the next line with one of these starts, and which start each group means."""
    by_head: dict[str, list[tuple[int, str]]] = {}
    for index, start in enumerate(starts):
        for pattern in _spelled_out(start):
            first = re.match(rf"(?:{_ATOM})(?![?*+{{])", pattern)
            head = _AFTER_A_NAME if pattern.startswith(_ANY_NAME) else first[0] if first else ""
            by_head.setdefault(head, []).append((index, pattern.removeprefix(head)))
    by_head[_AFTER_A_NAME] = by_head.pop(_AFTER_A_NAME)  # these are the least exacting, so they go last
    known = "|".join(f"{head}(?:{'|'.join(f'{rest}()' for _, rest in own)})" for head, own in by_head.items())
    search = re.compile(rf"\n[ \t]*(?![ \t\n])(?:{known})".encode())
    return search, [index for own in by_head.values() for index, _ in own]
