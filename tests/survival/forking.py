"""Running the library in a forked child, which costs far less than starting Python again."""

import contextlib
import ctypes
import os
import pickle
import signal
import sys
import tempfile
import traceback

import pytest

from gitsnap import SnapError

EXHAUSTIVE = bool(os.environ.get("GIT_SNAP_TEST_EXHAUSTIVE"))
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="waiting for orphans needs Linux")

_PR_SET_CHILD_SUBREAPER = 36
# Starting git, feeding it, and each flush, rename and removal.
_STEPS = {"fork_exec", "write", "fsync", "replace", "rename", "link", "symlink", "unlink", "rmdir"}


class Child:
    def __init__(self, action):
        self._answer = tempfile.TemporaryFile(buffering=0, dir=os.environ["HOME"])  # noqa: SIM115
        self.pid = os.fork()
        if self.pid == 0:
            try:
                try:
                    outcome = action()
                except SnapError as error:
                    outcome = error
                except BaseException:  # noqa: BLE001
                    outcome = AssertionError(traceback.format_exc())
                self._answer.write(pickle.dumps(outcome))
            finally:
                os._exit(0)

    def wait(self):
        """What the action returned, the SnapError that it raised, or the signal that ended it."""
        _, status = os.waitpid(self.pid, 0)
        with self._answer as answer:
            answer.seek(0)
            outcome = signal.Signals(os.WTERMSIG(status)) if os.WIFSIGNALED(status) else pickle.load(answer)
        if isinstance(outcome, AssertionError):
            raise outcome
        return outcome


def run_until(action, kill_at=None):
    """SIGKILL just before that step. Returns the names of all steps if it was never reached."""

    def watched():
        steps = []

        def before_call(frame, event, function):
            if event == "c_call" and _is_a_step(function):
                if len(steps) == kill_at:
                    os.kill(os.getpid(), signal.SIGKILL)
                steps.append(function.__name__)

        sys.setprofile(before_call)
        action()
        sys.setprofile(None)
        return steps

    def supervised():
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        outcome = Child(watched).wait()
        with contextlib.suppress(ChildProcessError):
            while True:  # the git processes that outlived it
                os.wait()
        return outcome

    return Child(supervised).wait()


def _is_a_step(function):
    return function.__name__ in _STEPS and function.__module__ in ("posix", "_posixsubprocess")
