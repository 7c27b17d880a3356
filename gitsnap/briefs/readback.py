"""Say back what a draft was read to mean, and what it seems to have forgotten."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitsnap.briefs.document import Document
from gitsnap.briefs.rewording import Restatements
from gitsnap.model.choice import Choice

# Keeps a draft from moving the cursor or hiding text in the very place where it is checked.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True, kw_only=True)
class ReadBack:
    """A draft's summary to confirm. `text` is ready to print and ends with the `warnings`."""

    text: str
    warnings: tuple[str, ...]


def read_back(document: Document, previous: Document | None) -> ReadBack:
    """Return the six things to confirm before `document` supersedes `previous`."""
    warnings = (*_omissions(document), *(_dropped(document, previous) if previous else ()))
    next_step = f"Next step: {document.next_step or '(none)'}"
    parts = {
        "Goal": document.goal,
        "Hard constraints": _bullets(document.constraints),
        "Decided": _bullets([_with_reason(choice) for choice in document.decided]),
        "Rejected": _bullets([_with_reason(choice) for choice in document.rejected]),
        "State": f"{document.state}\n{next_step}".lstrip(),
        "Open questions": _bullets(document.open_questions),
    }
    if warnings:
        parts["Warnings"] = _bullets(warnings)
    text = "\n\n".join(f"{title}\n{textwrap.indent(body or '(none)', '  ')}" for title, body in parts.items())
    return ReadBack(text=_CONTROL.sub("\ufffd", text), warnings=warnings)


def _omissions(document: Document) -> Iterator[str]:
    for kind, choices in (("decision", document.decided), ("rejection", document.rejected)):
        yield from (f"{kind} with no reason: {choice.what}" for choice in choices if choice.reason is None)
    if not document.next_step:
        yield "no next step"


def _dropped(document: Document, previous: Document) -> Iterator[str]:
    constraints = Restatements(document.constraints)
    for constraint in previous.constraints:
        if not constraints.include(constraint):
            yield f"constraint dropped from the previous brief: {constraint}"
    for kind, before, now in (
        ("decision", previous.decided, document.decided),
        ("rejection", previous.rejected, document.rejected),
    ):
        subjects = Restatements([choice.what for choice in now])
        for choice in before:
            if not subjects.include(choice.what):
                yield f"{kind} dropped from the previous brief: {choice.what}"


def _with_reason(choice: Choice) -> str:
    return f"{choice.what}\n  why: {choice.reason}" if choice.reason else choice.what


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(f"- {text}" for text in texts)
