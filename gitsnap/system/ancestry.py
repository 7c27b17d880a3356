"""The processes that started this one."""

import os
import subprocess

_MOST_GENERATIONS = 4  # an agent, its shell, and perhaps a wrapper or two


def _parent_and_arguments(pid: int) -> tuple[int, list[bytes]]:
    if os.path.exists("/proc/self/cmdline"):
        with open(f"/proc/{pid}/stat", "rb") as status, open(f"/proc/{pid}/cmdline", "rb") as command:
            return int(status.read().rpartition(b")")[2].split()[1]), command.read().split(b"\0")
    parent, *arguments = subprocess.check_output(["ps", "-ww", "-o", "ppid=,args=", "-p", str(pid)]).split()
    return int(parent), arguments


def nearest_arguments(program: str) -> list[str]:
    """Return the arguments of the nearest ancestor that runs this program, or none if there is none."""
    pid = os.getppid()
    for _ in range(_MOST_GENERATIONS):
        try:
            pid, words = _parent_and_arguments(pid)
        except (OSError, ValueError, subprocess.CalledProcessError):
            break
        if words and os.path.basename(os.fsdecode(words[0])) == program:
            return [os.fsdecode(word) for word in words[1:]]
    return []
