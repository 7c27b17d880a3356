"""Cut a draft into its sections, leaving out what gitsnap generated."""

import re
from collections import Counter
from dataclasses import dataclass, field

from markdown_it.token import Token

from gitsnap.briefs.blocks import FENCE, block_tokens
from gitsnap.briefs.layout import Label, Section, Topic, read_label

_READ_BACK = frozenset(
    {
        Topic.GOAL,
        Topic.CONSTRAINTS,
        Topic.DECIDED,
        Topic.REJECTED,
        Topic.STATE,
        Topic.NEXT_STEP,
        Topic.QUESTIONS,
    }
)
_BULLET = re.compile(r"[-*+]\s+|\d{1,3}[.)]\s+")
_EMPHASISED = re.compile(r"[^\w*#`>|]{0,4}(?:\*\*|__|#)")
_OLD_TITLE = re.compile(
    r"#+ (?:\w+ )?(?:brief|snapshot) ?#?\d+(?:\W.{0,100}\d{4}-\d\d-\d\d[\dTZUC:+. )-]*)?", re.IGNORECASE
)
_OLD_ORIGIN = re.compile(r"\W*supersedes\W+(?:\S+|.{0,200}@\W*[0-9a-f]{4,64}\W*)", re.IGNORECASE)
_RULE = re.compile(r"-{3,}|\*{3,}|_{3,}")


@dataclass(frozen=True, kw_only=True)
class _Heading:
    """A Markdown heading or, with `style` "bold", "bullet" or "plain", a label that may stand for one."""

    start: int
    end: int
    text: str
    label: Label | None
    style: str = "heading"
    level: int = 2


@dataclass(kw_only=True)
class _OpenSection:
    topic: Topic | None
    title: str
    level: int
    lines: list[str] = field(default_factory=list)


def outline(text: str) -> tuple[str, tuple[Section, ...]]:
    """Split a draft into the text before the first known section, and the non-empty sections in order."""
    lines = text.split("\n")
    preamble, sections = _cut(lines)
    if not _has_goal(sections) and (inner := _unwrapped(lines)):
        inner_preamble, inner_sections = _cut(inner)
        if _has_goal(inner_sections):
            return inner_preamble, inner_sections
    return preamble, sections


def _has_goal(sections: tuple[Section, ...]) -> bool:
    return any(section.topic is Topic.GOAL for section in sections)


def _unwrapped(lines: list[str]) -> list[str] | None:
    """Return the lines inside the fence that a chat reply puts around a whole draft, if there is one."""
    fences = [(number, match) for number, line in enumerate(lines) if (match := FENCE.match(line))]
    if not fences:
        return None
    (first, opener), (last, closer) = fences[0], fences[-1]
    if opener[2].strip().lower() not in ("", "markdown", "md", "text"):
        return None
    if any(read_label(line) for line in lines[:first]):
        return None
    is_closed = last > first and closer[0].strip() == opener[1]
    if not is_closed or (len(fences) % 2 and len(opener[1]) == 3):
        return lines[:first] + lines[first + 1 :]
    return lines[:first] + lines[first + 1 : last] + lines[last + 1 :]


def _cut(lines: list[str]) -> tuple[str, tuple[Section, ...]]:
    tokens = block_tokens(lines)
    kept = _authors_lines(lines, tokens)
    headings = _headings(lines, tokens)
    known = [heading for heading in headings if heading.label]
    usual_level = min(Counter(h.level for h in known).most_common(), key=_commonest, default=(2, 0))[0]
    shallowest = {h.label.topic: h.level for h in sorted(known, key=lambda h: -h.level) if h.label}

    opened = [_OpenSection(topic=None, title="", level=0)]
    position = 0
    for heading in headings:
        current, label = opened[-1], heading.label
        current.lines += filter(None, kept[position : heading.start])
        position = heading.end
        is_deeper = heading.level > max(current.level, usual_level)
        if label and _opens_section(heading, label, current, is_deeper, shallowest):
            title = f"{label.topic.value} {label.aside}".strip()
            opened.append(_OpenSection(topic=label.topic, title=title, level=heading.level))
            opened[-1].lines += [label.rest + "\n"] if label.rest else []
        elif len(opened) == 1 or heading.style != "heading":
            position = heading.start
        elif is_deeper:
            level = min(6, 2 + heading.level - current.level)
            current.lines.append(f"{'#' * level} {heading.text}\n")
        elif current.topic is Topic.NEXT_STEP and heading.level > shallowest.get(Topic.STATE, 6):
            opened.append(_OpenSection(topic=Topic.STATE, title="State", level=shallowest[Topic.STATE]))
            opened[-1].lines.append(f"### {heading.text}\n")
        else:
            opened.append(_OpenSection(topic=None, title=heading.text, level=heading.level))
    opened[-1].lines += filter(None, kept[position:])

    sections = (Section(topic=part.topic, title=part.title, body=_body(part.lines)) for part in opened[1:])
    preamble = _body(_without_old_header(opened[0].lines))
    return preamble, tuple(section for section in sections if section.body or section.topic is None)


def _commonest(level_and_count: tuple[int, int]) -> tuple[int, int]:
    level, count = level_and_count
    # Level 2 wins outright because a stored brief uses it, however many sub-headings look like sections.
    return (0, 0) if level == 2 else (1, -count)


def _opens_section(
    heading: _Heading, label: Label, current: _OpenSection, is_deeper: bool, shallowest: dict[Topic, int]
) -> bool:
    if label.topic is Topic.NEXT_STEP and current.topic is Topic.STATE:
        return heading.style == "heading"  # a label stays where it stands in the account of the state
    if not is_deeper or current.level == 0:
        return True
    is_named_plainly = label.topic in _READ_BACK or label.topic.value.lower() in heading.text.lower()
    return is_named_plainly and label.topic is not current.topic and heading.level == shallowest[label.topic]


def _authors_lines(lines: list[str], tokens: list[Token]) -> list[str]:
    """Return each line with its newline, or "" where gitsnap wrote it."""
    kept = [line + "\n" for line in lines]
    for token in tokens:
        if token.map and token.type == "generated":
            start, end = token.map
            kept[start:end] = [""] * (end - start)
            if typed_after := lines[end - 1].rpartition("-->")[2].strip():
                kept[end - 1] = typed_after + "\n"
        elif token.map and token.type == "unclosed_fence":
            # Left open, it would swallow whatever is stored after it.
            last = token.map[0] + token.content.rstrip().count("\n")
            kept[last] += token.markup + "\n"
    return kept


def _headings(lines: list[str], tokens: list[Token]) -> list[_Heading]:
    headings: list[_Heading] = []
    labels: list[_Heading] = []
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        if token.type == "heading_open" and token.level == 0:
            text = tokens[index + 1].content
            level = int(token.tag[1])
            headings.append(_Heading(start=start, end=end, text=text, label=read_label(text), level=level))
        elif token.type in ("paragraph_open", "tr_open"):
            labels += filter(None, (_label_line(lines[number], number) for number in range(start, end)))
    return sorted(headings + _labels_that_count(labels, headings), key=lambda heading: heading.start)


def _label_line(line: str, number: int) -> _Heading | None:
    if line.startswith((" ", "\t", "|", ">", "`")):
        return None
    bullet = _BULLET.match(line)
    text = line[bullet.end() :] if bullet else line
    if not (label := read_label(text)):
        return None
    style = "bullet" if bullet else "bold" if _EMPHASISED.match(text) else "plain"
    if style != "bold" and text.rstrip().endswith(".") and not label.rest:
        return None  # the end of a wrapped sentence
    return _Heading(start=number, end=number + 1, text=text, label=label, style=style)


def _labels_that_count(labels: list[_Heading], headings: list[_Heading]) -> list[_Heading]:
    """Return the labels that are structure and not prose, judged by how the goal is introduced."""
    headed = {heading.label.topic for heading in headings if heading.label}
    run_on = {heading.label.topic for heading in labels if heading.label and heading.label.runs_on}
    if Topic.GOAL not in run_on - headed:
        labels = [heading for heading in labels if heading.label and not heading.label.runs_on]
    if Topic.GOAL in headed:
        missing = _READ_BACK - headed
        return [h for h in labels if h.style == "bold" and h.label and h.label.topic in missing]
    goal_style = next((h.style for h in labels if h.label and h.label.topic is Topic.GOAL), "bold")
    return [heading for heading in labels if heading.style in ("bold", goal_style)]


def _without_old_header(lines: list[str]) -> list[str]:
    """Drop the title and origin line of a hand-written brief, since gitsnap writes its own."""
    return [
        line
        for number, line in enumerate(lines)
        if number > 5
        or len(line) > 300
        or not (_OLD_TITLE.fullmatch(line.strip()) or _OLD_ORIGIN.fullmatch(line.strip()))
    ]


def _body(lines: list[str]) -> str:
    start = next((number for number, line in enumerate(lines) if line.strip()), len(lines))
    end = len(lines)
    while end > start and (not lines[end - 1].strip() or _RULE.fullmatch(lines[end - 1].strip())):
        end -= 1
    return "".join(lines[start:end]).rstrip()
