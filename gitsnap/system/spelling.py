"""File systems on which several spellings name one file, as macOS's ignore case and Unicode form."""

import contextlib
import os


def folded(name: str) -> str:
    """Return what all the spellings of a name have in common."""
    if name.isascii():
        return name.lower()
    import unicodedata  # loads its tables

    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def as_spelled(path: str) -> str:
    """Return an absolute path with each name in the case that it has on the disk, as far as it exists."""
    import unicodedata  # loads its tables

    spelled = ""
    for name in path.split("/")[1:]:
        with contextlib.suppress(OSError):
            if os.path.lexists(f"{spelled}/{name}") and name not in (names := os.listdir(spelled or "/")):
                twins = (other for other in names if folded(other) == folded(name))
                name = unicodedata.normalize("NFC", next(twins, name))  # as git reports names on macOS
        spelled += f"/{name}"
    return spelled


def path_below(folder: str, path: str) -> str | None:
    """Return a real path from `folder` on ("" for the folder itself), or None if it lies outside."""
    top = folder.rstrip("/") + "/"
    *start, rest = f"{path}/".split("/", top.count("/"))
    spelled = "/".join(start) + "/"
    with contextlib.suppress(OSError):
        if spelled == top or (folded(spelled) == folded(top) and os.path.samefile(spelled, top)):
            return rest[:-1]
    return None
