"""Reading objects through one long-lived `git cat-file`, which finds whatever the user's git finds.

Small loose ones are read from their files instead, since git opens and maps each of those three times.
"""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.loose import LooseFiles
from gitsnap.git.process import Git, Stream, lines_of
from gitsnap.system.temporary import input_file

# Requests go out in batches that fit any pipe, so neither side can block the other.
_BATCH_BYTES = 4096
_WORTH_A_PROCESS = 400
_CHUNK = 1 << 20
_MOST_HELD_BYTES = 64 << 20


class RawObject(NamedTuple):
    oid: str
    kind: str
    data: bytes


def damaged(cause: str) -> SnapError:
    return SnapError("damaged", cause, "check the store with: git snap fsck")


class Reader:
    def __init__(self, git: Git, loose: LooseFiles | None = None) -> None:
        self._git, self._loose = git, loose
        self._process: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            with contextlib.suppress(BrokenPipeError), self._process:
                self._process = None

    def has_died(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def read(self, names: Sequence[str], limit: int | None = None) -> Iterator[RawObject | None]:
        """Yield each object, or None for one that is missing, corrupt or over `limit` bytes."""
        loose = self._loose.read(names, limit) if self._loose else {}
        rest = self._read([name for name in names if name not in loose], limit)
        return (RawObject(name, *loose[name]) if name in loose else next(rest) for name in names)

    def _read(self, names: Sequence[str], limit: int | None) -> Iterator[RawObject | None]:
        position = 0
        for found in self._read_ahead(names, limit) if len(names) >= _WORTH_A_PROCESS else ():
            position += 1
            yield found
        while position < len(names):
            batch = names[position : position + max(1, _BATCH_BYTES // (len(names[position]) + 16))]
            output = self._ask(batch)
            answers: list[RawObject | None] = []
            held = 0
            try:
                while len(answers) < len(batch):
                    if held > _MOST_HELD_BYTES:  # the rest of the batch is asked again
                        self.close()
                        break
                    answers.append(found := _receive(output, limit))
                    held += len(found.data) if found else 0
            except EOFError:  # git dies on some corrupt objects; the rest of the batch is asked again
                self.close()
                answers.append(None)
            position += len(answers)
            yield from answers

    def _read_ahead(self, names: Sequence[str], limit: int | None) -> Iterator[RawObject | None]:
        """Yield objects from a git of their own, which works on while the caller does. It may stop early."""
        with (
            contextlib.suppress(EOFError, OSError),
            input_file(lines_of(names)) as source,
            self._start("--buffer", stdin=source) as process,
        ):
            assert process.stdout is not None
            for _ in names:
                yield _receive(process.stdout, limit)

    def _start(self, *options: str, stdin: Stream = subprocess.PIPE) -> subprocess.Popen[bytes]:
        # Mapped pack windows count as resident memory, so keep them small.
        git = self._git.with_config("core.packedGitWindowSize=4m", "core.packedGitLimit=32m")
        return git.start(
            "cat-file", "--batch", *options, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def stream(self, name: str) -> Iterator[bytes]:
        """Yield one object of any size, in chunks."""
        output = self._ask([name])
        whole = False
        try:
            header = _header(output)
            if header is None:
                raise EOFError
            for start in range(0, header[2], _CHUNK):
                yield _exactly(output, min(_CHUNK, header[2] - start))
            whole = bool(_exactly(output, 1))
        except EOFError:
            raise damaged(f"object {name} is missing or corrupt") from None
        finally:
            if not whole:
                self.close()

    def _ask(self, names: Sequence[str]) -> IO[bytes]:
        if self._process is None:
            self._process = self._start()
        assert self._process.stdin is not None and self._process.stdout is not None
        with contextlib.suppress(BrokenPipeError):  # seen as the end of its output
            self._process.stdin.write(os.fsencode("\n".join(names) + "\n"))
            self._process.stdin.flush()
        return self._process.stdout


def _header(output: IO[bytes]) -> tuple[str, str, int] | None:
    words = (line := output.readline()).split()
    if not line.endswith(b"\n"):
        raise EOFError
    if not words[-1].isdigit():
        return None
    return words[0].decode(), words[1].decode(), int(words[2])


def _exactly(output: IO[bytes], size: int) -> bytes:
    data = output.read(size)
    if len(data) != size:
        raise EOFError
    return data


def _receive(output: IO[bytes], limit: int | None) -> RawObject | None:
    header = _header(output)
    if header is None:
        return None
    oid, kind, size = header
    if limit is not None and size > limit:
        raise EOFError
    data = _exactly(output, size)
    _exactly(output, 1)
    return RawObject(oid, kind, data)
