"""The one exception that gitsnap raises on purpose."""

import errno
from collections.abc import Sequence

MOST_NAMED = 3


class SnapError(Exception):
    """A failure or refusal. `code` is stable; `message` and `hint` are for people."""

    def __init__(self, code: str, message: str, hint: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message


def from_os_error(error: OSError) -> SnapError:
    where = f": {error.filename}" if isinstance(error.filename, str) else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return SnapError("disk-full", f"the disk is full{where}", "free some space and try again")
    hints = {
        errno.ENOENT: "check the path",
        errno.EISDIR: "name a file",
        errno.EACCES: "check its permissions",
    }
    hint = hints.get(error.errno or 0, "mend that and try again")
    return SnapError("io-error", f"{error.strerror or error}{where}", hint)


def first_few(paths: Sequence[str]) -> str:
    """Return the paths as a message names them."""
    more = f" and {len(paths) - MOST_NAMED:,} more" if len(paths) > MOST_NAMED else ""
    return ", ".join(paths[:MOST_NAMED]) + more
