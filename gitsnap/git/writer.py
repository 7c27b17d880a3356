"""Putting objects on disk: a few as loose files, many as one pack, flushed before any ref names them.

dulwich's DiskObjectStore is not used: importing it costs more than a whole backup, and it trusts an existing
empty file.
"""

import contextlib
import os
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

from dulwich.object_format import ObjectFormat

from gitsnap.git.loose import verified_kind
from gitsnap.git.process import Git, failure, finish
from gitsnap.system.threads import meanwhile
from gitsnap.system.writing import flush, start_flush

# Git ignores `tmp_obj_*` in fsck and prunes stale ones itself.
TEMPORARY_PREFIX = "tmp_obj_gitsnap_"

# Past this, loose files are slow to flush. Far fewer would make so many packs that git's gc starts.
_MOST_LOOSE = 200
_MOST_HELD_BYTES = 16 << 20
_FAST, _TIGHT = 1, 6
_FITS_A_BLOCK = 4000  # deflating such a file would free no disk, and gc deflates it anew
_FILES_FOR_A_LANE, _MOST_LANES = 12, 4
_MOST_OPEN_IN_A_LANE = 25
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL

_PACK_TYPES = {b"commit": 1, b"tree": 2, b"blob": 3}


class NewObject(NamedTuple):
    kind: bytes
    data: bytes

    def header(self) -> bytes:
        return b"%b %d\0" % (self.kind, len(self.data))

    def oid(self, object_format: ObjectFormat) -> str:
        digest = object_format.hash_func()
        digest.update(self.header())
        digest.update(self.data)
        return str(digest.hexdigest())

    def deflated(self) -> bytes:
        # For a small object, setting up zlib's usual window takes far longer than the work.
        window = min(max(len(self.data).bit_length(), 9), zlib.MAX_WBITS)
        level = _FAST if len(self.data) > _FITS_A_BLOCK else 0
        deflater = zlib.compressobj(level, wbits=window, memLevel=window - 7)
        return deflater.compress(self.header() + self.data) + deflater.flush()


_Draft = tuple[str, NewObject]


class Writer:
    def __init__(self, git: Git, folder: str, object_format: ObjectFormat, *, durable: bool) -> None:
        self._git = git
        self._folder = folder
        self._format = object_format
        self._durable = durable
        self._held: dict[str, NewObject] = {}
        self._held_bytes = 0
        self._pack: IO[bytes] | None = None
        self._packed: set[str] = set()
        self.bytes_added = 0

    def loose_path(self, oid: str) -> str:
        return f"{self._folder}/{oid[:2]}/{oid[2:]}"

    def is_damaged(self, oid: str) -> bool:
        """Return whether a loose file has this id and does not hold that object."""
        try:
            return verified_kind(self.loose_path(oid), oid, self._format) is None
        except OSError:
            return False

    def remove_if_damaged(self, oid: str) -> bool:
        """Make way for an object that is about to be written again. Return whether that was needed."""
        damaged = self.is_damaged(oid)
        if damaged:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self.loose_path(oid))
        return damaged

    def freshen(self, oid: str) -> bool:
        """Return whether a loose copy exists. Its new mtime keeps a running gc away from it."""
        try:
            os.utime(self.loose_path(oid))
        except OSError:
            return False
        return True

    def add(self, item: NewObject, *, unless: str | None = None) -> str:
        """Queue an object, and return its id. `unless` is an id that git is known to have."""
        oid = item.oid(self._format)
        if oid == unless and not self.is_damaged(oid):
            return oid
        queued = oid in self._held or oid in self._packed
        if queued or (self.freshen(oid) and not self.remove_if_damaged(oid)):
            return oid
        self._held[oid] = item
        self._held_bytes += len(item.data)
        self.bytes_added += len(item.data)
        if self._held_bytes > _MOST_HELD_BYTES:
            self._spill()
        return oid

    def add_stream(self, size: int, chunks: Iterable[bytes], *, tightly: bool = False) -> str:
        """Write a blob of exactly `size` bytes as a loose object, now, and in flat memory.

        Packing it `tightly` takes five times as long, and saves a fifth.
        """
        shared_mode = os.stat(self._folder).st_mode & 0o7777
        draft = f"{self._folder}/{TEMPORARY_PREFIX}{os.urandom(6).hex()}"
        header, rest = b"blob %d\0" % size, iter(chunks)
        first = header + next(rest, b"")
        # Deflating what is compressed already would take most of the time, and gain nothing.
        level = _TIGHT if tightly else _FAST if len(zlib.compress(first, _FAST)) < 0.9 * len(first) else 0
        deflater = zlib.compressobj(level)
        digest = self._format.hash_func()
        try:
            with open(draft, "xb") as file:
                for chunk in chain([first], rest):
                    digest.update(chunk)
                    file.write(deflater.compress(chunk))
                file.write(deflater.flush())
                file.flush()
                os.fchmod(file.fileno(), shared_mode & 0o444)
                flush(file.fileno())
            oid: str = digest.hexdigest()
            _move_into_place(draft, self.loose_path(oid), shared_mode)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            raise
        return oid

    def flush(self) -> None:
        if self._pack is not None or len(self._held) > _MOST_LOOSE:
            self._index_pack(self._spill())
        elif self._held:
            self._write_loose()
        self.discard()

    def discard(self) -> None:
        if self._pack is not None:
            with contextlib.suppress(OSError):  # a full disk fails again when the buffer is flushed
                self._pack.close()
        self._pack, self._packed, self._held, self._held_bytes = None, set(), {}, 0

    def _write_loose(self) -> None:
        shared_mode = os.stat(self._folder).st_mode & 0o7777  # as core.sharedRepository made it
        stem = f"{self._folder}/{TEMPORARY_PREFIX}{os.urandom(6).hex()}"
        drafts = {oid: f"{stem}{number}" for number, oid in enumerate(self._held)}
        try:
            items = [(draft, self._held[oid]) for oid, draft in drafts.items()]
            _in_lanes(lambda share: self._write_drafts(share, shared_mode & 0o444), items)
            for oid, draft in drafts.items():
                _move_into_place(draft, self.loose_path(oid), shared_mode)
        except BaseException:
            for draft in drafts.values():
                with contextlib.suppress(OSError):
                    os.unlink(draft)
            raise

    def _write_drafts(self, items: list[_Draft], mode: int) -> None:
        for start in range(0, len(items), _MOST_OPEN_IN_A_LANE):
            with contextlib.ExitStack() as opened:
                descriptors = {}
                for draft, item in items[start : start + _MOST_OPEN_IN_A_LANE]:
                    descriptors[draft] = descriptor = os.open(draft, _NEW_FILE, mode)
                    opened.callback(os.close, descriptor)
                    data = item.deflated()
                    while data:
                        data = data[os.write(descriptor, data) :]
                    os.fchmod(descriptor, mode)
                # Only now: creating a file waits for the writes that are under way.
                for descriptor in descriptors.values() if self._durable else ():
                    start_flush(descriptor)
                for draft, descriptor in descriptors.items() if self._durable else ():
                    flush(descriptor, drain=draft == items[-1][0])

    def _spill(self) -> IO[bytes]:
        import tempfile  # loads shutil and random

        from dulwich.pack import write_pack_header, write_pack_object  # loads half of dulwich

        if self._pack is None:
            self._pack = tempfile.TemporaryFile(prefix=TEMPORARY_PREFIX, dir=self._folder)  # noqa: SIM115
            write_pack_header(self._pack.write, 0)
        for item in self._held.values():
            write_pack_object(
                self._pack.write, _PACK_TYPES[item.kind], [item.data], self._format, compression_level=_FAST
            )
        self._packed.update(self._held)
        self._held, self._held_bytes = {}, 0
        return self._pack

    def _index_pack(self, pack: IO[bytes]) -> None:
        from dulwich.pack import write_pack_header  # loads half of dulwich

        pack.seek(0)
        write_pack_header(pack.write, len(self._packed))
        pack.seek(0)
        checksum = self._format.hash_func()
        while block := pack.read(1 << 20):
            checksum.update(block)
        pack.write(checksum.digest())
        pack.flush()
        os.lseek(pack.fileno(), 0, os.SEEK_SET)
        result = finish(self._git.start("index-pack", "--stdin", stdin=pack))
        if result.code:
            raise failure("index-pack", result.err)


def _in_lanes(write: Callable[[list[_Draft]], None], items: list[_Draft]) -> None:
    """Share work among threads: zlib and I/O release the GIL."""
    lanes = min(max(len(items) // _FILES_FOR_A_LANE, 1), _MOST_LANES)
    with contextlib.ExitStack() as running:
        for number in range(1, lanes):
            running.enter_context(meanwhile(partial(write, items[number::lanes])))
        write(items[::lanes])


def _move_into_place(draft: str, path: str, folder_mode: int) -> None:
    while True:
        try:
            return os.replace(draft, path)
        except FileNotFoundError:  # the folder is new, or a running gc has just removed it
            if not os.path.exists(draft):
                raise
            with contextlib.suppress(FileExistsError, FileNotFoundError):
                os.mkdir(os.path.dirname(path))
                os.chmod(os.path.dirname(path), folder_mode)
