"""A real program on a real pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

_PATIENCE_SECONDS = 60


class Screen:
    def __init__(self, command, cwd, *, env=None, lines=24):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", lines, 100, 0, 0))
        self.text = ""
        self._read_to = 0
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, "TERM": "xterm", **(env or {})},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self._master)
        self.process.kill()
        self.process.wait()

    def _read(self):
        assert select.select([self._master], [], [], _PATIENCE_SECONDS)[0], f"stuck after: {self.text!r}"
        with contextlib.suppress(OSError):  # how Linux says that the other side has closed
            block = os.read(self._master, 1 << 16)
            self.text += os.fsdecode(block)
            return bool(block)
        return False

    def type(self, keys):
        os.write(self._master, keys.encode())

    def until(self, mark):
        """What was printed since the last mark, up to this one."""
        while mark not in self.text[self._read_to :]:
            assert self._read(), f"no {mark!r} in: {self.text!r}"
        printed = self.text[self._read_to :].partition(mark)[0]
        self._read_to += len(printed) + len(mark)
        return printed

    def finish(self):
        while self._read():
            pass
        self.process.wait()
        return self.text.replace("\r\n", "\n")
