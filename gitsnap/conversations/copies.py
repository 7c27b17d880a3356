"""Writing a copy of a conversation for its agent to resume, along with a rewind or a resume."""

import contextlib
import json
import math
import os
import shlex
import uuid
from collections.abc import Iterator
from dataclasses import replace

from gitsnap.conversations.keeping import keep_unkept_turn
from gitsnap.conversations.transcript import parsed
from gitsnap.conversations.turns import TurnInTranscript, adapter_of, no_conversation
from gitsnap.errors import SnapError
from gitsnap.model.conversation import ConversationCopy
from gitsnap.model.plans import Restored, RestorePlan
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.conversations import KeptConversation, conversation_shelf, conversations_on, note_copy
from gitsnap.store.session import StoredSession

_FETCHED = "the agent will follow any instructions in this conversation; resume only one that you trust"


def _quoted(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False).encode(errors="replace")


class _Copy:
    """The first `size` bytes of a conversation, with the turns that began `before` a time.

    Nothing that it holds has a say in where they go.
    """

    def __init__(
        self, repo: Repo, caller: Caller, kept: KeptConversation, size: int, before: float, *, own: bool
    ) -> None:
        self._original, self._before = kept.part.conversation, before
        self._uid, self._record_id, self._size, self.own = kept.record.stamp.uid, kept.record.id, size, own
        self._adapter = adapter = adapter_of(kept)
        folder = os.path.realpath(os.path.join(repo.root, kept.part.below))
        if repo.relative(folder) is None or not os.path.isdir(folder):
            folder = repo.root
        new_id = str(uuid.uuid4())
        place = adapter.place(repo.environment, folder, new_id)
        old, new = [kept.part.conversation], [new_id]
        if kept.part.folder != folder:
            old, new = old + adapter.folder_names(kept.part.folder), new + adapter.folder_names(folder)
        self._renames = [(_quoted(a), _quoted(b)) for a, b in zip(old, new, strict=True) if a]
        command = shlex.join([adapter.program, *(place.arguments if size else ())])
        self.described = ConversationCopy(
            agent=kept.part.agent,
            id=new_id if size else None,
            path=place.path if size else None,
            command=command if folder == caller.folder else f"cd {shlex.quote(folder)} && {command}",
        )

    def _lines(self, repo: Repo) -> Iterator[bytes]:
        shelf, left = conversation_shelf(repo, self._uid), self._size
        for kept in conversations_on(shelf):
            for line in kept.lines() if kept.record.id == self._record_id else ():
                if self.own or ((entry := parsed(line)) and self._adapter.travels(entry)):
                    renamed = line
                    for old, new in self._renames:
                        renamed = renamed.replace(old, new)
                    yield renamed
                if (left := left - len(line)) <= 0:
                    return
        raise SnapError(
            "stale-plan", "the conversation went after the plan was made; nothing was written", "plan again"
        )

    @contextlib.contextmanager
    def written(self, repo: Repo) -> Iterator[None]:
        """Write it as a new file that only the user can read, and remove it again if the block fails."""
        path = self.described.path
        if path is None:
            yield
            return
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with open(descriptor, "wb") as file:
                file.writelines(self._lines(repo))
            note_copy(repo, self.described.id or "", self._original, self._before)
            yield
        except BaseException:
            os.unlink(path)
            raise

    def along_with(self, plan: RestorePlan, *warnings: str) -> RestorePlan:
        """Return the plan with this copy. It is written first, so that its failure changes no file."""

        def apply(repo: Repo) -> Restored:
            with self.written(repo):
                return replace(plan._apply(repo), conversation=self.described)

        warnings = (*plan.warnings, *warnings, *([] if self.own else [_FETCHED]))
        return replace(plan, conversation=self.described, warnings=warnings, _apply=apply)


def with_conversation_before(
    plan: RestorePlan, repo: Repo, caller: Caller, turn: TurnInTranscript
) -> RestorePlan:
    """Add to a rewind's plan a copy of the conversation that ends before the turn."""
    size = 0 if turn.is_first else turn.start
    return _Copy(repo, caller, turn.kept, size, turn.began, own=turn.own).along_with(plan)


def with_last_conversation(plan: RestorePlan, session: StoredSession, caller: Caller) -> RestorePlan:
    """Add to a resume's plan a copy of the session's last conversation."""
    keep_unkept_turn(session)
    all_kept = conversations_on(conversation_shelf(session.repo, session.uid))
    kept = next((one for one in all_kept if one.part.size), None)
    if kept is None:
        raise no_conversation(session, f"session {session.name!r}")
    kept.verify()
    last = max((mark.number for mark in kept.part.turns), default=0)
    behind = [f"the conversation ends with @{last}, and the files are those of @{session.header.turns}"]
    copy = _Copy(session.repo, caller, kept, kept.part.size, math.inf, own=session.own)
    return copy.along_with(plan, *(behind if last < session.header.turns else ()))
