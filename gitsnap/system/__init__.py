"""All that is particular to an operating system: locks, signals, detaching, and safe reads and writes."""

import sys

# Why nothing can run on this system, if so. Ask before importing a module of this package.
UNSUPPORTED = (
    "gitsnap does not run on native Windows; install it inside WSL: https://learn.microsoft.com/windows/wsl/install"
    if sys.platform == "win32"
    else None
)
