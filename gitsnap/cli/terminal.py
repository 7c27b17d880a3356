"""Printing, paging and asking, the way git does."""

import contextlib
import io
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import TextIO

from gitsnap.api.commands import preferences
from gitsnap.errors import SnapError
from gitsnap.render.text import paint, safe_block, unpainted

_CANNOT_RUN = (126, 127)
_CLEAR_LINE = "\r\x1b[K"


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def is_watched() -> bool:
    """Return whether stdout reaches a screen, directly or through the pager that `git -p` started."""
    return sys.stdout.isatty() or bool(os.environ.get("GIT_PAGER_IN_USE"))


class Relayed(io.StringIO):
    """What the watcher prints for a client."""

    def __init__(self, has_colour: Callable[[], bool]) -> None:
        super().__init__()
        self.has_colour = has_colour


def has_colour(stream: TextIO) -> bool:
    return stream.has_colour() if isinstance(stream, Relayed) else _has_colour(stream)


@cache
def _has_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    # With `git -p` or `pager.snap`, git has put its pager behind our output already.
    paged = stream is sys.stdout and bool(os.environ.get("GIT_PAGER_IN_USE"))
    try:
        return preferences().wants_colour(terminal=stream.isatty() or paged, paged=paged)
    except SnapError:  # git is missing, which may be the very thing to be said
        return False


def say(text: str, *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    plain = unpainted(text)
    if text:
        print(text if text != plain and has_colour(stream) else plain, file=stream, flush=True)


def warn(text: str) -> None:
    say(f"{paint('warning:', 'yellow')} {safe_block(text)}", err=True)


def say_json(result: object) -> None:
    import json

    from gitsnap.model.base import plain

    print(json.dumps(plain(result), indent=2), flush=True)


def _overflows(text: str) -> bool:
    columns, lines = os.get_terminal_size(sys.stdout.fileno())
    if not columns or not lines:
        return False
    rows = sum(1 + max(0, len(line) - 1) // columns for line in unpainted(text).split("\n"))
    return rows >= lines


def page(text: str) -> None:
    """Print the text, through git's pager if it would not fit the terminal."""
    pager = preferences().program("GIT_PAGER") if sys.stdout.isatty() and _overflows(text) else ""
    if pager in ("", "cat"):
        say(text)
        return
    shown = text if has_colour(sys.stdout) and preferences().pager_shows_colour() else unpainted(text)
    # Ctrl-C belongs to the pager: leaving before it does would leave the terminal in its modes.
    previous = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        done = subprocess.run(
            pager,
            shell=True,
            input=shown + "\n",
            encoding=sys.stdout.encoding,
            errors=sys.stdout.errors,
            env={"LESS": "FRX", "LV": "-c", **os.environ},
            check=False,
        )
    finally:
        signal.signal(signal.SIGINT, previous)
    if done.returncode in _CANNOT_RUN:
        say(text)


def require_consent(question: str, *, yes: bool, show_patch: Callable[[], None] | None = None) -> None:
    """Ask, unless the answer is `yes` already. With `show_patch`, `d` is a third answer."""
    if yes:
        return
    if not is_interactive():
        raise SnapError(
            "needs-confirmation", "nothing was done: there is no terminal to ask on", "add --yes to go ahead"
        )
    import click

    asked, answer = f"{question}{' (d shows the patch)' if show_patch else ''} [y/N]", ""
    while answer not in ("y", "yes", "n", "no"):
        answer = click.prompt(asked, default="n", show_default=False, err=True).strip().lower()
        if answer == "d" and show_patch:
            show_patch()
    if answer[0] == "n":
        raise SnapError("cancelled", "cancelled; nothing was done")


def show_progress(text: str) -> None:
    """Print git's progress lines, made safe because a remote writes some of them."""
    print("\r".join(map(safe_block, text.split("\r"))), end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def working(label: str) -> Iterator[None]:
    """Show the label and the seconds on a terminal, once the work has taken a while."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    import threading

    done = threading.Event()

    def tick() -> None:
        seconds = 0
        while not done.wait(1):
            seconds += 1
            print(f"{_CLEAR_LINE}{label}... {seconds}s", end="", file=sys.stderr, flush=True)
        if seconds:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
