"""The processes that started this one."""

import os
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

_MOST_GENERATIONS = 4  # an agent, its shell, and perhaps a wrapper or two
_HOST_NAMESPACE = "pid:[4026531836]"  # a constant of Linux
_GO_BETWEENS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "env", "git", "timeout", "uv", "uvx")


class _Process(NamedTuple):
    """A running process. Its `identity` is its id and its start, which no later process shares."""

    identity: str
    parent: int
    program: str
    arguments: list[str]


def _process(pid: int) -> _Process | None:
    try:
        if os.path.exists("/proc/self/cmdline"):
            with open(f"/proc/{pid}/stat", "rb") as status, open(f"/proc/{pid}/cmdline", "rb") as command:
                fields, words = status.read().rpartition(b")")[2].split(), command.read().split(b"\0")
            state, parent, began = fields[0], fields[1], fields[19:20]
        else:
            asking = ["ps", "-ww", "-o", "state=,ppid=,lstart=,args=", "-p", str(pid)]
            state, parent, *rest = subprocess.check_output(
                asking, env={"PATH": os.defpath, "TZ": "UTC"}
            ).split()
            began, words = rest[:5], rest[5:]
        program, *arguments = map(os.fsdecode, words)
        identity = f"{pid} {b' '.join(began).decode()}"
        return (
            None if b"Z" in state else _Process(identity, int(parent), os.path.basename(program), arguments)
        )
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None


def _ancestors() -> Iterator[_Process]:
    pid = os.getppid()
    for _ in range(_MOST_GENERATIONS):
        if (process := _process(pid)) is None:
            return
        yield process
        pid = process.parent


def nearest_arguments(program: str) -> list[str]:
    """Return the arguments of the nearest ancestor that runs this program, or none if there is none."""
    return next((process.arguments for process in _ancestors() if process.program == program), [])


def calling_program() -> str:
    """Return the identity of the nearest ancestor that is no shell or wrapper, or ""."""
    return next((process.identity for process in _ancestors() if process.program not in _GO_BETWEENS), "")


def is_running(identity: str) -> bool:
    pid = identity.partition(" ")[0]
    return pid.isdecimal() and (process := _process(int(pid))) is not None and process.identity == identity


def process_namespace() -> str:
    """Return what two processes share if an id means the same process to both."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def is_alive(identity: str, namespace: str) -> bool | None:
    """Return whether a process of that namespace still runs, or None if that cannot be seen from here."""
    own = process_namespace()
    if namespace in (own, ""):
        return is_running(identity)
    if own != _HOST_NAMESPACE:
        return None
    # The host sees a container's process under another id, but with the same start.
    began = identity.partition(" ")[2]
    return any(is_running(f"{pid} {began}") for pid in os.listdir("/proc"))
