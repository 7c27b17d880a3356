"""File systems on which several spellings name one file, as macOS's ignore case and Unicode form."""

import contextlib
import os


def folded(name: str) -> str:
    """Return what all the spellings of a name have in common."""
    if name.isascii():
        return name.lower()
    import unicodedata  # loads its tables

    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def path_below(folder: str, path: str) -> str | None:
    """Return a real path from `folder` on ("" for the folder itself), or None if it lies outside."""
    top = folder.rstrip("/") + "/"
    *start, rest = f"{path}/".split("/", top.count("/"))
    spelled = "/".join(start) + "/"
    with contextlib.suppress(OSError):
        if spelled == top or (folded(spelled) == folded(top) and os.path.samefile(spelled, top)):
            return rest[:-1]
    return None
