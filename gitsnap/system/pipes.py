"""Where the bytes that go into a pipe end up."""

import contextlib
import glob
import os


def teed_files(pipe: os.stat_result) -> list[os.stat_result]:
    """Return the files that a `tee` reading this pipe has open. Only Linux tells."""
    files: list[os.stat_result] = []
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError), open(f"{process}/comm", "rb") as program:
            if program.read() == b"tee\n" and os.path.samestat(os.stat(f"{process}/fd/0"), pipe):
                files += map(os.stat, glob.glob(f"{process}/fd/*"))
    return files
