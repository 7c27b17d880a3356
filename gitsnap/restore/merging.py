"""The three-way merge of a restore, in which the line endings of a clean file are not known."""

from difflib import SequenceMatcher

from gitsnap.git.rules import END_OF_LINE, conversions, merge_text
from gitsnap.restore.contents import FileContent, RestoreContext


def with_lf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")


def merged_text(
    context: RestoreContext, path: str, present: FileContent, base: FileContent, wanted: FileContent
) -> bytes | None:
    """Return `present` with the change from `base` to `wanted`, or None on a conflict."""
    git, sides = context.objects.git, (present, base, wanted)
    text = merge_text(git, *(side.load() for side in sides))
    known = [side for side in (base, present, wanted) if side.exact]
    if text is not None or len(known) in (0, len(sides)) or not _converts_endings(context, path):
        return text
    model = known[0].load()
    return merge_text(git, *(s.load() if s.exact else _with_endings_of(model, s.load()) for s in sides))


def _converts_endings(context: RestoreContext, path: str) -> bool:
    if context.repo.settings.enabled("core.autocrlf", default=False):
        return True
    return not END_OF_LINE.isdisjoint(conversions(context.objects.git, [path]).get(path, ()))


def _with_endings_of(model: bytes, text: bytes) -> bytes:
    """Return the text with each line ending as it does in `model`, or else as most do there."""
    lines, known = with_lf(text).split(b"\n"), model.split(b"\n")
    usual = b"\r" if 2 * model.count(b"\r\n") >= model.count(b"\n") > 0 else b""
    ended = [line + usual for line in lines[:-1]]
    if 0 < model.count(b"\r\n") < model.count(b"\n"):
        matcher = SequenceMatcher(None, with_lf(model).split(b"\n")[:-1], lines[:-1])
        for there, here, size in matcher.get_matching_blocks():
            ended[here : here + size] = known[there : there + size]
    return b"\n".join([*ended, lines[-1]])
