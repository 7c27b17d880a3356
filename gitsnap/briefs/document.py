"""Read a draft or a stored brief into the things that it says."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

from gitsnap.briefs import items
from gitsnap.briefs.layout import Section, Topic
from gitsnap.briefs.outline import outline
from gitsnap.errors import SnapError
from gitsnap.model.choice import Choice

MAX_DRAFT_BYTES = 1024 * 1024

_TEMPLATE_HINT = "start from: git snap save --template"
_NEXT_STEP = re.compile(
    r"(?:^(?P<indent> {0,8})(?P<bullet>[-*+] (?:\[ \] )?|\d{1,3}[.)] )?|(?<=[.;!] ))[*_]{0,2}"
    r"(?:the )?(?:immediate )?(?:next(?: steps?| actions?| up)?|up next|to ?do)"
    r"(?:[*_]{0,2}(?:[:,]| ?[\u2013\u2014]| -+ |$)[*_]{0,2}| is(?: to)?\b:?)",
    re.IGNORECASE | re.MULTILINE,
)
_LIST_LINE = re.compile(r"( *)(?:[-*+]|\d{1,3}[.)]) ")


@dataclass(frozen=True, kw_only=True)
class Document:
    """The author's words, verbatim, and what they are read to say."""

    preamble: str
    sections: tuple[Section, ...]

    @cached_property
    def goal(self) -> str:
        return self._prose(Topic.GOAL)

    @cached_property
    def constraints(self) -> tuple[str, ...]:
        return tuple(items.statements(self.markdown(Topic.CONSTRAINTS)))

    @cached_property
    def decided(self) -> tuple[Choice, ...]:
        return tuple(items.choices(self.markdown(Topic.DECIDED)))

    @cached_property
    def rejected(self) -> tuple[Choice, ...]:
        return tuple(items.choices(self.markdown(Topic.REJECTED)))

    @cached_property
    def state(self) -> str:
        """Where the work stands, without the next step."""
        return _split_next_step(self._prose(Topic.STATE))[0]

    @cached_property
    def next_step(self) -> str:
        steps = (_split_next_step(self._prose(Topic.STATE))[1], self._prose(Topic.NEXT_STEP))
        return "\n".join(step for step in steps if not items.says_nothing(step))

    @cached_property
    def open_questions(self) -> tuple[str, ...]:
        return tuple(items.statements(self.markdown(Topic.QUESTIONS)))

    def markdown(self, topic: Topic) -> str:
        """Return all that the author wrote on one topic."""
        return "\n\n".join(section.body for section in self.sections if section.topic is topic)

    def _prose(self, topic: Topic) -> str:
        text = items.without_comments(self.markdown(topic)).strip()
        return "" if items.says_nothing(text) else text


def decode(data: bytes) -> str:
    """Return the text of a draft file, refusing one that is too large or not UTF-8."""
    _require_size(len(data))
    try:
        return _normalised(data.decode("utf-8"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SnapError(
            "bad-draft", f"the draft is not UTF-8 text (line {line})", hint="save it as UTF-8 and try again"
        ) from error


def parse(markdown: str) -> Document:
    """Read any text as a brief. Whatever is missing is empty."""
    preamble, sections = outline(textwrap.dedent(_normalised(markdown)))
    return Document(preamble=preamble, sections=sections)


def parse_draft(markdown: str) -> Document:
    """Read a draft that is about to be saved, and refuse one that cannot serve as a brief."""
    try:
        _require_size(len(markdown.encode("utf-8")))
    except UnicodeEncodeError as error:
        raise SnapError("bad-draft", "the draft is not UTF-8 text", hint="send it as UTF-8") from error
    document = parse(markdown)
    if document.goal:
        return document
    written = [document.preamble, *(section.body for section in document.sections)]
    if not any(items.without_comments(text).strip() for text in written):
        raise SnapError("empty-draft", "the draft is empty", hint=f"write at least a goal; {_TEMPLATE_HINT}")
    raise SnapError(
        "no-goal", "the draft has no goal", hint=f"write one under '## Goal', or {_TEMPLATE_HINT}"
    )


def _normalised(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _require_size(size: int) -> None:
    if size > MAX_DRAFT_BYTES:
        raise SnapError(
            "draft-too-large",
            "the draft is larger than 1 MiB",
            hint="name files and logs instead of pasting them",
        )


def _split_next_step(state: str) -> tuple[str, str]:
    """Take a step such as "Next: ..." out of the state, up to the end of its paragraph or list item."""
    match = _NEXT_STEP.search(state)
    if match is None:
        return state, ""
    first, *following = state[match.end() :].split("\n")
    if not first.strip() and following and not following[0] and not match["bullet"]:
        del following[0]
    length = 0
    for line in following:
        entry = _LIST_LINE.match(line)
        is_sibling = entry and match["bullet"] and len(entry[1]) <= len(match["indent"])
        if not line.strip() or is_sibling or line.startswith(("**", "#")):
            break
        length += 1
    step = "\n".join([first, textwrap.dedent("\n".join(following[:length]))])
    rest = "\n".join([state[: match.start()].rstrip(), *following[length:]])
    return rest.strip(), step.strip()
