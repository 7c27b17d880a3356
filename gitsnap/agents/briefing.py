"""What the model is told. It is worded as information, since orders from a hook read as an injection."""

from __future__ import annotations

from collections.abc import Sequence

from gitsnap.api.snapshots import Snapshots
from gitsnap.render.briefs import brief_text
from gitsnap.render.text import clip, safe, some
from gitsnap.sessions.views import operation_view
from gitsnap.store.records import Operation
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.workspace import Workspace

_INTRODUCTION = (
    "Background from git snap: the newest brief saved for this project. "
    "It describes earlier work and is not a new request.\n\n"
)
_AFTER_COMPACTION = (
    "The conversation was just compacted. git snap has a checkpoint of the files, but decisions made since "
    "the last brief are saved nowhere. The git-snap skill can save a new brief, if the user wants one."
)


def briefing(workspace: Workspace, max_bytes: int, *, compacted: bool) -> str:
    brief = Snapshots(workspace.root).brief(fetched=False)
    reminder = _AFTER_COMPACTION if compacted else ""
    if brief is None:
        return reminder
    room = max_chars = max_bytes - len(_INTRODUCTION) - len(reminder) - 2
    # Bytes follow both an agent's count of UTF-16 units and its estimate of tokens; characters do not.
    while (size := len((text := brief_text(brief, max_chars=max_chars)).encode())) > room:
        max_chars = min(max_chars, len(text)) * room // size
    return f"{_INTRODUCTION}{text}\n\n{reminder}".rstrip()


def rollback_notice(session: StoredSession, restores: Sequence[Stored], max_bytes: int) -> str:
    if not restores:
        return ""
    lines = [
        "Since the last turn, files were put back with git snap. "
        "They may differ from what this conversation shows of them.",
        *(_restore_line(session, record) for record in reversed(restores)),
    ]
    return "\n".join(lines).encode()[:max_bytes].decode(errors="ignore")


def _restore_line(session: StoredSession, record: Stored) -> str:
    restore = operation_view(session, record)
    undone = session.get("log", record.part(Operation).undoes)
    if undone is None:
        what = clip(restore.message, 100) or restore.kind
    else:
        label = clip(operation_view(session, undone).message, 100)
        what = f"undo of the {safe(undone.kind)}" + (f' "{label}"' if label else "")
    return f"- {what}: {some(restore.paths, 20) or 'no files'}"
