"""The recorder of one work tree."""

from gitsnap.capture.scanner import Scanner
from gitsnap.recorder import events as kinds
from gitsnap.recorder.events import Event, Reply
from gitsnap.recorder.gaps import note_whereabouts, warn_if_ignored
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo


class Recorder:
    """Records events from any number of callers, one at a time, and keeps nothing of one for the next."""

    def __init__(self, repo: Repo, scanner: Scanner | None = None) -> None:
        self._repo = repo
        self._scanner = scanner or Scanner(repo)

    def handle(self, caller: Caller, event: Event) -> Reply:
        """Record one event, and return what the model should be told."""
        with self._repo.request(), self._scanner as scanner:
            if event.kind not in (kinds.START, kinds.END) and not event.call.paths:
                scanner.start()  # git works while the handler is imported
            # An agent waits for each of these, so an event loads only its own handler.
            if event.kind == kinds.BEFORE_TOOL:
                from gitsnap.recorder.calls import before_call as handler
            elif event.kind == kinds.AFTER_TOOL:
                from gitsnap.recorder.commands import after_call as handler
            elif event.kind == kinds.PROMPT:
                from gitsnap.recorder.turns import on_prompt as handler
            elif event.kind == kinds.TURN_END:
                from gitsnap.recorder.turns import on_turn_end as handler
            elif event.kind == kinds.COMPACT:
                from gitsnap.recorder.turns import on_compaction as handler
            elif event.kind == kinds.START:
                from gitsnap.recorder.lifetime import on_start as handler
            else:
                from gitsnap.recorder.lifetime import on_end as handler
            reply = handler(scanner, caller, event)
            if event.transcript and event.kind in (kinds.TURN_END, kinds.END):
                from gitsnap.recorder.transcripts import keep_transcript

                keep_transcript(scanner, caller, event)
            if event.transcript and event.kind in (kinds.START, kinds.PROMPT):
                from gitsnap.recorder.transcripts import note_transcript

                note_transcript(scanner, caller, event)
            if event.kind in (kinds.START, kinds.PROMPT):
                note_whereabouts(self._repo, event)
                warn_if_ignored(self._repo, caller.folder)
            if warnings := self._repo.take_warnings():
                from gitsnap.recorder.conversation import unheard

                warnings = unheard(self._repo, event.conversation, warnings)
            return reply._replace(warning="; ".join(f"git snap: {warning}" for warning in warnings))
