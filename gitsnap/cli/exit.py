"""The one place where an error becomes text and an exit code."""

import contextlib
import io
import os
import sys
from collections.abc import Callable

from gitsnap.cli.terminal import say
from gitsnap.errors import SnapError, from_os_error
from gitsnap.render.text import paint, safe_block, short_id

_EXIT_CODES = {"bad-usage": 2, "bad-duration": 2, "cannot-run": 127}


def _fail(message: str, hint: str | None, code: int) -> int:
    with contextlib.suppress(BrokenPipeError):
        say(f"{paint('error:', 'red')} {safe_block(short_id(message))}", err=True)
        for line in safe_block(short_id(hint)).split("\n") if hint else ():
            say(paint(f"hint: {line}", "yellow"), err=True)
    return code


def _hint(error: SnapError) -> str | None:
    """Return an error's next step. Only here is it known whether hooks would open a missing session."""
    if error.code == "no-session" and error.hint:
        from gitsnap.api.snapshots import Snapshots  # loads the API
        from gitsnap.render.status import step_by_hooks  # loads the result classes

        with contextlib.suppress(SnapError, OSError):
            status = Snapshots(os.curdir).status()
            if step := step_by_hooks(status.agents):
                return f"see the others with git snap list, or {step}" if status.session_count else step
    return error.hint


def exit_code_of(command: Callable[[], int | None]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return command() or 0
    except SnapError as error:
        return _fail(error.message, _hint(error), _EXIT_CODES.get(error.code, 1))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 141
    except OSError as error:
        failure = from_os_error(error)
        return _fail(failure.message, failure.hint, 1)
    except Exception as error:
        if os.environ.get("GIT_SNAP_TRACE"):
            raise
        return _fail(f"a bug in gitsnap: {error!r}", "run it again with GIT_SNAP_TRACE=1 to see where", 1)
