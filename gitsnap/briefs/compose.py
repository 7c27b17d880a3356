"""Write a brief: the stored text, a template for the next draft, and a shortened copy."""

import re
from collections.abc import Mapping, Sequence

from gitsnap.briefs.document import Document, parse
from gitsnap.briefs.layout import Section, Topic
from gitsnap.briefs.marks import (
    GENERATED_BEGIN,
    GENERATED_END,
    GENERATED_LINE,
    GUIDANCE_PREFIX,
    PRIVATE_PREFIX,
)

_GUIDANCE = {
    Topic.ORIENTATION: "what this project is, for someone who has never seen it",
    Topic.GOAL: "what the work is for and what counts as done (required)",
    Topic.CONSTRAINTS: "one bullet for each rule that must hold, in the user's own words",
    Topic.DECIDED: "one bullet each: WHAT, because WHY",
    Topic.REJECTED: "one bullet for each option turned down: WHAT, because WHY",
    Topic.STATE: "what works, what is half done, what is broken",
    Topic.NEXT_STEP: "the first thing that the next session should do",
    Topic.QUESTIONS: "one bullet for each thing still unsettled",
    Topic.VERIFY: "the commands; the latest test result is added for you",
    Topic.GOTCHAS: "what cost time and would again",
    Topic.READ_FIRST: "the files to open first, and why",
}
# These describe one moment, so a copy in the next draft would be stale from the start.
_NOT_CARRIED_OVER = (Topic.FILES, Topic.GIT_STATE)
_ESSENTIAL = (Topic.GOAL, Topic.NEXT_STEP, Topic.CONSTRAINTS, Topic.REJECTED)
_NEXT_IN_IMPORTANCE = (Topic.DECIDED, Topic.STATE, Topic.QUESTIONS, Topic.GOTCHAS, Topic.VERIFY)
_CUT = " [...]"
_LEAST_SHARE = 200


def compose(
    document: Document,
    *,
    number: int,
    project: str,
    time: str,
    supersedes: str | None,
    branch: str,
    commit: str,
    files_touched: Sequence[str],
    git_state: Sequence[str],
    tests: str | None,
) -> str:
    """Build the brief as it is stored: the author's words, and gitsnap's facts between markers."""
    header = [
        f"# Brief {number} · {_one_line(project)} · {time} {GENERATED_LINE}",
        f"Supersedes {_one_line(supersedes or 'nothing')} · `{branch} @ {commit}` {GENERATED_LINE}",
    ]
    facts = {
        Topic.FILES: _bullets(files_touched),
        Topic.VERIFY: (tests or "").strip(),
        Topic.GIT_STATE: _bullets(git_state),
    }
    generated = {topic: _marked(text) for topic, text in facts.items() if text}
    return _joined([*header, document.preamble, *_laid_out(document.sections, after=generated)]) + "\n"


def template(previous: Document | None, recorded: str = "") -> str:
    """Return a draft to fill in, holding what the previous brief said, and `recorded` as comments."""
    # Saving drops these comments, which keeps private words out of a brief. None may end its comment early.
    lines = (re.sub("(?<=<)(?=!--)|(?<=--)(?=!?>)", " ", line) for line in recorded.splitlines())
    comments = "\n".join(f"{PRIVATE_PREFIX} {line} -->" for line in lines)
    guidance = {topic: f"{GUIDANCE_PREFIX} {text} -->" for topic, text in _GUIDANCE.items()}
    if previous is None:
        return _joined([comments, *_laid_out((), before=guidance)]) + "\n"
    carried = [section for section in previous.sections if section.topic not in _NOT_CARRIED_OVER]
    notice = f"{GUIDANCE_PREFIX} filled in from the previous brief; correct whatever is no longer true -->"
    return _joined([notice, comments, previous.preamble, *_laid_out(carried, before=guidance)]) + "\n"


def without_recorded(draft: str) -> str:
    """Return a draft without what `template` showed as recorded, even where that is no longer a comment."""
    opening = r"\s+".join(PRIVATE_PREFIX.split())
    return re.sub(rf"(?s){opening}(?:(?!<!--).)*?-->(?:\r?\n)?", "", draft)


def abridge(markdown: str, *, max_chars: int, pointer: str, essentials_only: bool = False) -> str:
    """Return the brief if it fits `max_chars`, else what matters most and then `pointer`."""
    if len(markdown) <= max_chars:
        return markdown
    room = max_chars - len(pointer)
    if room <= 0:
        return pointer[:max_chars]
    document = parse(markdown)
    first_line = markdown.lstrip().partition("\n")[0]
    title = first_line.removesuffix(GENERATED_LINE).rstrip() if first_line.startswith("# ") else ""
    essential = list(filter(None, (title, *(_short_section(document, topic) for topic in _ESSENTIAL))))
    blocks = _shared_out(essential, room)
    room -= sum(len(block) + 2 for block in blocks)
    further = _further_sections(document) if blocks == essential and not essentials_only else []
    return _joined([*blocks, *_whole_then_cut(further, room), pointer])


def _whole_then_cut(blocks: list[str], room: int) -> list[str]:
    """Keep the blocks that fit whole, and share what room is left among the others."""
    fitted = [""] * len(blocks)
    for index, block in enumerate(blocks):
        if len(block) + 2 <= room:
            fitted[index] = block
            room -= len(block) + 2
    too_long = [index for index, block in enumerate(fitted) if not block][: max(0, room) // _LEAST_SHARE]
    for done, index in enumerate(too_long):
        fitted[index] = _clipped(blocks[index], room // (len(too_long) - done) - 2)
        room -= len(fitted[index]) + 2 if fitted[index] else 0
    return fitted


def _laid_out(
    sections: Sequence[Section], *, before: Mapping[Topic, str] = {}, after: Mapping[Topic, str] = {}
) -> list[str]:
    blocks: list[str] = []
    for topic in Topic:
        bodies: dict[str, list[str]] = {}
        for section in sections:
            if section.topic is topic:
                bodies.setdefault(section.title, []).append(section.body)
        if not bodies and topic not in before and topic not in after:
            continue
        under_state = topic is Topic.NEXT_STEP and _fits_under_state(sections, before)
        for index, (title, texts) in enumerate(bodies.items() or [(topic.value, [])]):
            heading = f"{'###' if under_state else '##'} {title}"
            blocks += [heading, before.get(topic, "") if index == 0 else "", *texts]
        blocks.append(after.get(topic, ""))
    for section in sections:
        if section.topic is None:
            blocks += [f"## {section.title}", section.body]
    return blocks


def _fits_under_state(sections: Sequence[Section], guidance: Mapping[Topic, str]) -> bool:
    # Sub-headings of the next step would be read as part of the state.
    has_state = Topic.STATE in guidance or any(section.topic is Topic.STATE for section in sections)
    return has_state and not any(part.topic is Topic.NEXT_STEP and "###" in part.body for part in sections)


def _short_section(document: Document, topic: Topic) -> str:
    body = document.next_step if topic is Topic.NEXT_STEP else document.markdown(topic)
    return f"## {topic.value}\n{body}" if body else ""


def _further_sections(document: Document) -> list[str]:
    remaining = [topic for topic in Topic if topic not in _ESSENTIAL + _NEXT_IN_IMPORTANCE]
    known = [_short_section(document, topic) for topic in (*_NEXT_IN_IMPORTANCE, *remaining)]
    extra = [f"## {part.title}\n{part.body}" for part in document.sections if part.topic is None]
    return [block for block in known + extra if block]


def _shared_out(blocks: list[str], room: int) -> list[str]:
    """Cut the longest blocks first, so that one long goal cannot crowd out the constraints."""
    # With too little room to say something of each, the most important ones get all of it.
    while len(blocks) > 2 and sum(min(len(block), 60) + 2 for block in blocks) > room:
        blocks = blocks[:-1]
    fitted = list(blocks)
    for done, index in enumerate(sorted(range(len(blocks)), key=lambda index: len(blocks[index]))):
        fitted[index] = _clipped(blocks[index], room // (len(blocks) - done) - 2)
        room -= len(fitted[index]) + 2 if fitted[index] else 0
    return [block for block in fitted if block]


def _clipped(block: str, limit: int) -> str:
    if len(block) <= limit:
        return block
    kept = block[: max(0, limit - len(_CUT) + 1)]
    # End with a whole line where one fits: half a constraint can say the opposite of the whole.
    lines, _, last = kept.rpartition("\n")
    if "\n" in lines and len(last) <= _LEAST_SHARE:
        kept = lines.rstrip()
    elif " " in last or len(last) <= _LEAST_SHARE:
        kept = kept.rpartition(" ")[0].rstrip()
    else:  # not every language has spaces
        kept = kept[:-1]
    return kept + _CUT if "\n" in kept or kept.startswith("# ") else ""


def _marked(text: str) -> str:
    # A path or a test's name must not be able to end the generated part.
    return "\n".join([GENERATED_BEGIN, text.replace(GUIDANCE_PREFIX, "&lt;!-- gitsnap:"), GENERATED_END])


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(f"- {_one_line(text)}" for text in texts)


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _joined(blocks: Sequence[str]) -> str:
    return "\n\n".join(block for block in blocks if block)
