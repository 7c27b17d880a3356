"""Asking which hunks to undo, as `git checkout -p` does."""

import sys
from collections.abc import Sequence

from gitsnap.cli.terminal import say
from gitsnap.errors import SnapError
from gitsnap.model.history import Hunk
from gitsnap.render.text import paint, patch_text, safe

_HELP = """\
y - undo this hunk
n - leave this hunk
a - undo this and the rest of the file
d - leave this and the rest of the file
q - leave this and all that follow"""


def choose_hunks(hunks: Sequence[Hunk]) -> list[str]:
    """Show each hunk on stderr, and return the ids of the chosen ones. Answers may come from a pipe."""
    chosen: list[str] = []
    for_file: dict[str, str] = {}
    for number, hunk in enumerate(hunks, 1):
        answer = for_file.get(hunk.path)
        if answer is None:
            say(f"{paint(safe(hunk.path), 'bold')}\n{patch_text(hunk.patch)}", err=True)
            answer = _answer(f"({number}/{len(hunks)}) Apply this to undo it [y,n,a,d,q,?]? ")
        if answer == "q":
            break
        if answer in "ad":
            for_file[hunk.path] = answer
        if answer in "ya":
            chosen.append(hunk.id)
    if not chosen:
        raise SnapError("cancelled", "no hunk was chosen; nothing was done")
    return chosen


def _answer(question: str) -> str:
    while True:
        print(question, end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            print(file=sys.stderr)
        answer = line.strip().lower()[:1] if line else "q"
        if answer and answer in "ynadq":
            return answer
        say(_HELP, err=True)
