"""Running the user's own command, and outliving the signals meant for it."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

from gitsnap.errors import SnapError
from gitsnap.system.signals import handling_signals

# A daemon that the command started may hold its output open for ever.
_DRAIN_SECONDS = 1.0


def checked_command(command: Sequence[str | os.PathLike[str]]) -> list[str]:
    words = [] if isinstance(command, str) else [os.fspath(word) for word in command]
    if not words or any("\0" in word for word in words):
        raise SnapError("bad-command", "the command must be a list of words", "for example: -- pytest -q")
    return words


def _in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with contextlib.suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


class Child:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._early_signal: int | None = None
        self.signalled = False

    def taking_signals(self) -> contextlib.AbstractContextManager[None]:
        """Pass signals on to the command instead of dying of them."""
        return handling_signals(self._pass_on)

    def _pass_on(self, number: int, frame: object) -> None:
        self.signalled = True
        if self._process is None or self._process.returncode is not None:  # the next may be starting
            self._early_signal = number
        # The terminal has sent these to the command already, and a second Ctrl-C often means "quit".
        elif number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            self._process.send_signal(number)

    def start(
        self, command: list[str], folder: str, *, env: Mapping[str, str] | None = None, piped: bool
    ) -> None:
        pipe = subprocess.PIPE if piped else None
        try:
            self._process = self._spawn(command, folder, env, pipe)
        except OSError as error:
            hint = "check its name; for shell syntax use: -- sh -c '...'"
            raise SnapError("cannot-run", f"cannot run {command[0]}: {error.strerror}", hint) from None
        if self._early_signal is not None:
            self._process.send_signal(self._early_signal)

    def _spawn(
        self, command: list[str], folder: str, env: Mapping[str, str] | None, pipe: int | None
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, cwd=folder, env=env, stdout=pipe, stderr=pipe)

    def wait(self, seconds: float | None = None) -> int | None:
        """Return the exit code as a shell gives it, or None if the command is still running."""
        assert self._process is not None
        try:
            code = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return code if code >= 0 else 128 - code

    def pump(self, receive: Callable[[int, bytes], None]) -> int:
        """Hand over the command's output as it comes, with 1 for stdout and 2 for stderr."""
        assert self._process is not None and self._process.stdout and self._process.stderr
        deadline = None
        with self._process, selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ, 1)
            selector.register(self._process.stderr, selectors.EVENT_READ, 2)
            while selector.get_map():
                late = deadline is not None and time.monotonic() > deadline
                for key, _ in selector.select(0.2):
                    if chunk := os.read(key.fd, 1 << 20):
                        receive(key.data, chunk)
                    else:
                        selector.unregister(key.fileobj)
                if late:
                    break
                if deadline is None and self._process.poll() is not None:
                    deadline = time.monotonic() + _DRAIN_SECONDS
        return self.wait() or 0
