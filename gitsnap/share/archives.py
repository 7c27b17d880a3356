"""Read the files in an archive, in memory."""

import contextlib
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from importlib import import_module
from io import BytesIO
from typing import IO, Any

_MOST_BYTES = 64 << 20
# By name, since Python can be built without some of them.
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: import_module("zlib").decompressobj(wbits=31),
    b"BZh": lambda: import_module("bz2").BZ2Decompressor(),
    b"\xfd7zXZ": lambda: import_module("lzma").LZMADecompressor(),
}


def unpacked(data: bytes) -> Iterator[bytes]:
    """Yield the contents of a zip, tar or compressed file, up to a limit or to where it is broken."""
    with contextlib.suppress(Exception):  # each format has errors of its own
        for magic, decompressor in _DECOMPRESSORS.items():
            if data.startswith(magic):
                yield (data := decompressor().decompress(data, _MOST_BYTES))
        files: Iterator[IO[bytes]]
        if data.startswith(b"PK\3\4"):
            archive = zipfile.ZipFile(BytesIO(data))
            # Reading a part of a bzip2 or LZMA member would unpack all of it.
            files = (archive.open(one) for one in archive.infolist() if one.file_size <= _MOST_BYTES)
        elif data.startswith(b"ustar", 257):
            tar = tarfile.TarFile(fileobj=BytesIO(data))
            files = filter(None, map(tar.extractfile, filter(tarfile.TarInfo.isfile, tar)))
        else:
            return
        left = _MOST_BYTES
        while left and (file := next(files, None)):
            yield (content := file.read(left))
            left -= len(content)
