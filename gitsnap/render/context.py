"""What the model is told. It is worded as information, since orders from a hook read as an injection."""

from collections.abc import Callable, Sequence
from functools import partial

from gitsnap.recorder.events import PutBack, Reply
from gitsnap.render.briefs import brief_text
from gitsnap.render.since import since_text
from gitsnap.render.text import clip, safe, short_id, some

_INTRODUCTION = (
    "Background from git snap: the newest brief saved for this work. "
    "It describes earlier work and is not a new request.\n\n"
)
_CUT_OFF = "Background from git snap, on the last session in this work tree. "
_OTHER_BRIEFS = "git snap has briefs only of other work; `git snap brief --list` lists them."
_AFTER_COMPACTION = (
    "The conversation {} compacted. git snap has a checkpoint of the files, but decisions made since "
    "the last brief are saved nowhere. The git-snap skill can save a new brief, if the user wants one."
)
_PUT_BACK = (
    "Since the last turn, files were put back with git snap. "
    "They may differ from what this conversation shows of them."
)


def context_text(reply: Reply, max_bytes: int) -> str:
    """Return a reply as context for the model, within the agent's limit."""
    notice = _put_back_notice(reply.put_back, max_bytes // 3)
    certainty = "may have been" if reply.unconfirmed else "was just"
    reminder = _AFTER_COMPACTION.format(certainty) if reply.compacted else ""
    pointer = _OTHER_BRIEFS if reply.other_briefs else ""
    room = max_bytes - len("\n\n".join((notice, _INTRODUCTION, _CUT_OFF, pointer, reminder)).encode())
    since = _within(partial(since_text, reply.since), room * 2 // 5 if reply.brief else room)
    room -= len(since.encode())
    brief = _INTRODUCTION + _within(partial(brief_text, reply.brief), room) if reply.brief else ""
    return "\n\n".join(filter(None, (notice, brief, since and _CUT_OFF + since, pointer, reminder))).rstrip()


def _within(text_of: Callable[..., str], max_bytes: int) -> str:
    max_chars = max_bytes
    # Bytes follow both an agent's count of UTF-16 units and its estimate of tokens; characters do not.
    while (size := len((text := text_of(max_chars=max_chars)).encode())) > max_bytes:
        max_chars = min(max_chars, len(text)) * max_bytes // size
    return text


def _put_back_notice(put_back: Sequence[PutBack], max_bytes: int) -> str:
    lines = [_PUT_BACK] if put_back else []
    for restore, undone in reversed(put_back):
        what = clip(short_id(restore.message), 100) or restore.kind
        if undone:
            label = clip(undone.message, 100)
            what = f"undo of the {safe(undone.kind)}" + (f' "{label}"' if label else "")
        lines.append(f"- {what}: {some(restore.paths, 20) or 'no files'}")
    return "\n".join(lines).encode()[:max_bytes].decode(errors="ignore")
