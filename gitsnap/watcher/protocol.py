"""What a client and the watcher say to each other: frames of one tag, a length, and that many bytes.

The client sends a REQUEST and its INPUT, the watcher says READY, and the client says GO. So a client that has
stopped waiting knows that nothing will be done. The watcher names each RECORD before it stores it, and ends
with OUT, ERR and EXIT, or with DECLINED. Every hook imports this, so it uses no module that is slow to load.
"""

import os
import sys

REQUEST, INPUT, READY, GO, RECORD, OUT, ERR, EXIT, DECLINED = (bytes([tag]) for tag in b"QIYGROEXD")
HEAD_BYTES = 5
MOST_BYTES = 8 << 20
COMMANDS = ("hook", "checkpoint", "pre", "backup")

# These decide what git and gitsnap do, so a client whose own differ from the watcher's does the work itself.
SETTINGS = (
    *("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "TZ", "GIT_SNAP_DIR", "GIT_DIR", "GIT_WORK_TREE"),
    *("GIT_CONFIG_", "GIT_ATTR_", "GIT_CEILING_", "GIT_DISCOVERY_", "GIT_LFS_"),
)
# These say who is calling. No other variable is sent: they hold keys.
_ABOUT_THE_CALLER = ("_SESSION_ID", "_THREAD_ID", "_PROJECT_DIR", "_HOME", "_SNAP_SESSION", "_SNAP_PARENT")


def is_sent(variable: str) -> bool:
    return variable.startswith(SETTINGS) or variable.endswith(_ABOUT_THE_CALLER)


def version() -> str:
    """Return what differs between two installs, and after an upgrade, which writes every file anew."""
    return f"{__file__} {os.stat(__file__).st_mtime_ns} {sys.getfilesystemencoding()}"


def frame(tag: bytes, content: bytes = b"") -> bytes:
    return tag + len(content).to_bytes(HEAD_BYTES - 1, "big") + content


def size_in(head: bytes | bytearray) -> int:
    return int.from_bytes(head[1:HEAD_BYTES], "big")
