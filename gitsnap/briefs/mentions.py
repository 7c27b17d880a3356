"""Which files a stored brief speaks of."""

import re
from collections.abc import Iterable

from gitsnap.briefs.marks import GENERATED_BEGIN, GENERATED_END, GENERATED_LINE

_PATH_WORD = re.compile(r"[\w.+@~/-]+")


def _authors_words(markdown: str) -> str:
    """Strip the generated parts by their marks: the Markdown parser would cost half a checkpoint."""
    first, *parts = markdown.split(GENERATED_BEGIN)
    text = "\n".join([first, *(part.split(GENERATED_END, 1)[-1] for part in parts)])
    return "\n".join(line for line in text.split("\n") if not line.endswith(GENERATED_LINE))


def mentions(markdown: str, paths: Iterable[str]) -> list[str]:
    """Return those of `paths` that the author names, in full or by base name, in the order given."""
    text = _authors_words(markdown).replace("\\_", "_")
    words = {word.rstrip(".") for word in _PATH_WORD.findall(text)}
    words |= {word.strip("_") for word in words}
    names = {word.rpartition("/")[2] for word in words}
    # `a/util.py` names that file, or one whose path ends so, but not `b/util.py`.
    endings = {word.lstrip(".") if word.startswith(("./", "../")) else f"/{word}" for word in words}
    absolute = "\n".join(word for word in words if word.startswith(("/", "~/"))) + "\n"

    def is_mentioned(path: str) -> bool:
        name = path.rpartition("/")[2]
        if not _PATH_WORD.fullmatch(name):
            pieces = _PATH_WORD.findall(name)
            could_occur = all(piece.rstrip(".") in names for piece in pieces)
            return could_occur and re.search(rf"{re.escape(name)}(?!\w)", text) is not None
        if name not in names:
            return False
        parts = path.split("/")
        tails = ("/" + "/".join(parts[start:]) for start in range(len(parts)))
        return not endings.isdisjoint(tails) or f"/{path}\n" in absolute

    return [path for path in paths if is_mentioned(path)]
