"""A command in a process group of its own, as a shell runs a job, so that all of it can be ended."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping

from gitsnap.system.child import Child

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 3.0


def _hand_terminal(terminal: int, group: int) -> None:
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})  # or asking from behind stops us
    with contextlib.suppress(OSError):
        os.tcsetpgrp(terminal, group)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


class Job(Child):
    """It has the terminal while we would, and when it is stopped, so are we."""

    _terminal: int | None = None

    def _has_terminal(self, group: int) -> bool:
        with contextlib.suppress(OSError):
            return self._terminal is not None and os.tcgetpgrp(self._terminal) == group
        return False

    def _spawn(
        self, command: list[str], folder: str, env: Mapping[str, str] | None, pipe: int | None
    ) -> subprocess.Popen[bytes]:
        with contextlib.suppress(OSError):
            self._terminal = os.open("/dev/tty", os.O_RDWR)
        terminal = self._terminal if self._has_terminal(os.getpgrp()) else None

        def enter_group() -> None:
            os.setpgid(0, 0)
            if terminal is not None:
                _hand_terminal(terminal, os.getpid())

        try:
            return subprocess.Popen(command, cwd=folder, env=env, preexec_fn=enter_group)
        except OSError:
            if terminal is not None:
                _hand_terminal(terminal, os.getpgrp())
            raise

    def _signal_group(self, number: int) -> bool:
        """Signal the whole group, and return whether any of it is left."""
        assert self._process is not None
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _pass_on(self, number: int, frame: object) -> None:
        if self._process is None:
            self._early_signal = number
        elif self._process.returncode is None:
            self._signal_group(number)

    def wait(self, seconds: float | None = None) -> int | None:
        assert self._process is not None
        deadline = None if seconds is None else time.monotonic() + seconds
        while self._process.returncode is None:
            pid, status = os.waitpid(
                self._process.pid, os.WUNTRACED | (0 if deadline is None else os.WNOHANG)
            )
            if pid and os.WIFSTOPPED(status):
                self._stop_too(pid, os.WSTOPSIG(status))
            elif pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
            elif deadline is not None and time.monotonic() > deadline:
                return None
            else:
                time.sleep(_POLL_SECONDS)
        return super().wait()

    def _stop_too(self, group: int, number: int) -> None:
        if self._terminal is None or number == signal.SIGSTOP:  # whoever sent that will also continue it
            return
        if number == signal.SIGTSTP or not self._has_terminal(os.getpgrp()):
            os.killpg(os.getpgrp(), number)  # returns at the shell's `fg` or `bg`
        if self._has_terminal(os.getpgrp()):
            _hand_terminal(self._terminal, group)
        self._signal_group(signal.SIGCONT)

    def end(self) -> None:
        """End whatever the command left running in its group, and take the terminal back."""
        assert self._process is not None
        if self._terminal is not None:
            if self._has_terminal(self._process.pid):
                _hand_terminal(self._terminal, os.getpgrp())
            os.close(self._terminal)
            self._terminal = None
        deadline = time.monotonic() + _GRACE_SECONDS
        alive = self._signal_group(signal.SIGTERM) and self._signal_group(signal.SIGCONT)
        while alive and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            alive = self._signal_group(0)
        if alive:
            self._signal_group(signal.SIGKILL)
