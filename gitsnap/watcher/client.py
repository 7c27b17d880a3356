"""Handing a command to the work tree's watcher. It uses no module that is slow to load."""

import _socket
import os
import sys

from gitsnap.system.sockets import connect, wake
from gitsnap.watcher import protocol
from gitsnap.watcher.protocol import HEAD_BYTES, frame

_TICK_SECONDS = 0.25
_TICKS_UNTIL_READY = 8


def _watcher_folder(folder: str) -> str | None:
    """Return where the nearest repository's watcher listens. It judges whether it is the right one."""
    while folder:
        if os.path.isdir(git := f"{folder}/.git"):
            return f"{git}/gitsnap/watcher"
        if os.path.isfile(git):
            with open(git, "rb") as link:
                named = os.fsdecode(link.read(4096)).removeprefix("gitdir: ").rstrip("\r\n")
            return os.path.join(folder, named, "gitsnap/watcher")
        folder = folder.rpartition("/")[0]
    return None


def _colour(descriptor: int) -> str:
    if os.environ.get("NO_COLOR"):
        return "never"
    return "terminal" if os.isatty(descriptor) and os.environ.get("TERM", "dumb") != "dumb" else "pipe"


class _Exchange:
    """One request. `answers` are the contents of the frames so far, by tag."""

    def __init__(self, link: _socket.socket, pid: int) -> None:
        self._link, self._pid = link, pid
        self._buffer = bytearray()
        self._ticks = 0
        self.committed = False
        self.answers: dict[bytes, list[bytes]] = {}
        link.settimeout(_TICK_SECONDS)

    def run(self, request: bytes) -> None:
        unsent = memoryview(request)
        while protocol.EXIT not in self.answers and protocol.DECLINED not in self.answers:
            try:
                if unsent:
                    unsent = unsent[self._link.send(unsent) :]
                else:
                    self._receive()
            except TimeoutError:
                self._wait_longer()
            if protocol.READY in self.answers and not self.committed:
                self.committed, unsent = True, memoryview(frame(protocol.GO))

    def _receive(self) -> None:
        if not (block := self._link.recv(1 << 16)):
            raise ConnectionResetError
        self._buffer += block
        while len(self._buffer) >= (end := HEAD_BYTES + protocol.size_in(self._buffer)):
            self.answers.setdefault(bytes(self._buffer[:1]), []).append(bytes(self._buffer[HEAD_BYTES:end]))
            del self._buffer[:end]

    def _wait_longer(self) -> None:
        self._ticks += 1
        if not self.committed and self._ticks > _TICKS_UNTIL_READY:
            raise ConnectionAbortedError
        wake(self._pid)


def ask_watcher(args: list[str]) -> int | None:
    """Have the watcher run a command, and return its exit code; or None if it is left for us to do."""
    is_hook = args[0] == "hook"
    if not sys.stdout or not sys.stderr or "GIT_PAGER_IN_USE" in os.environ:
        return None
    if is_hook and (not sys.stdin or os.isatty(0)):
        return None
    try:
        here = os.getcwd()
        folder = _watcher_folder(here)
        if not (found := connect(folder) if folder else None):
            return None
        data = sys.stdin.buffer.read() if is_hook else b""
    except (OSError, ValueError):
        return None
    variables = [f"{name}={os.environ[name]}" for name in os.environ if protocol.is_sent(name)]
    fields = (protocol.version(), here, _colour(1), _colour(2), str(len(args)), *args, *variables)
    exchange = _Exchange(*found)
    try:
        if len(data) <= protocol.MOST_BYTES:
            exchange.run(
                frame(protocol.REQUEST, os.fsencode("\0".join(fields))) + frame(protocol.INPUT, data)
            )
    except OSError:
        pass
    finally:
        found[0].close()
    answers = exchange.answers
    if protocol.EXIT in answers:
        return _print(answers, broken_pipe=0 if is_hook else 141)
    from gitsnap.watcher.recovery import carry_on  # loads nothing more unless the watcher has died

    died = exchange.committed and protocol.DECLINED not in answers
    return carry_on(args, data, answers.get(protocol.RECORD, []), died=died)


def _print(answers: dict[bytes, list[bytes]], *, broken_pipe: int) -> int:
    try:
        for tag, stream in ((protocol.ERR, sys.stderr), (protocol.OUT, sys.stdout)):
            text = b"".join(answers.get(tag, ())).decode(errors="replace")
            data = text.encode(stream.encoding, "backslashreplace")
            while data:
                data = data[os.write(stream.fileno(), data) :]
    except OSError:
        return broken_pipe
    return int(answers[protocol.EXIT][0])
