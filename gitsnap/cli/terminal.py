"""Printing, paging and asking, the way git does."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from typing import TextIO

import click

from gitsnap.errors import SnapError
from gitsnap.git.frontend import program, wants_colour
from gitsnap.render.text import paint, safe_block, unpainted

_SLOW_SECONDS = 1.5
_CLEAR_LINE = "\r\x1b[K"


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


@cache
def has_colour(stream: TextIO) -> bool:
    seen = stream.isatty() or (stream is sys.stdout and bool(os.environ.get("GIT_PAGER_IN_USE")))
    return seen and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb" and wants_colour()


def say(text: str, *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    if text:
        print(text if has_colour(stream) else unpainted(text), file=stream, flush=True)


def warn(text: str) -> None:
    say(f"{paint('warning:', 'yellow')} {safe_block(text)}", err=True)


def say_json(result: object) -> None:
    import json

    from gitsnap.model.base import plain

    print(json.dumps(plain(result), indent=2), flush=True)


def page(text: str) -> None:
    """Through git's pager, if it would not fit the terminal."""
    lines = os.get_terminal_size(sys.stdout.fileno()).lines if sys.stdout.isatty() else 0
    pager = program("GIT_PAGER") if lines and text.count("\n") + 2 > lines else ""
    if pager in ("", "cat"):
        return say(text)
    shown = (text if has_colour(sys.stdout) else unpainted(text)) + "\n"
    env = {"LESS": "FRX", "LV": "-c", **os.environ}
    if (
        subprocess.run(
            pager, shell=True, input=shown.encode(errors="replace"), env=env, check=False
        ).returncode
        == 127
    ):
        say(text)
    return None


def require_consent(question: str, *, yes: bool) -> None:
    if yes:
        return
    if not is_interactive():
        raise SnapError(
            "needs-confirmation", "nothing was done: there is no terminal to ask on", "add --yes to go ahead"
        )
    if not click.confirm(question, err=True):
        raise SnapError("cancelled", "cancelled; nothing was done")


def show_progress(text: str) -> None:
    """Git's own progress lines. A remote writes some of them."""
    print("\r".join(map(safe_block, text.split("\r"))), end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def working(label: str) -> Iterator[None]:
    """On a terminal, says what is going on once it has taken a while."""
    if not sys.stderr.isatty():
        yield
        return
    import threading

    done = threading.Event()

    def tick() -> None:
        seconds = 0.0
        while not done.wait(_SLOW_SECONDS if not seconds else 1):
            seconds += _SLOW_SECONDS if not seconds else 1
            print(f"{_CLEAR_LINE}{label}... {seconds:.0f}s", end="", file=sys.stderr, flush=True)
        if seconds:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
