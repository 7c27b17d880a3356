"""Read a section as a list of statements, or of choices with their reasons."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it.tree import SyntaxTreeNode

from gitsnap.briefs.blocks import block_tokens
from gitsnap.model.choice import Choice

_NOTHING = re.compile(
    r"(?:none|nothing|n/?a|nil|tbd|todo|not applicable"
    r"|no (?:hard |open )?(?:constraints|decisions|rejections|questions|reason))?"
    r"(?: (?:yet|so far|for now|known|given|at present|at this time|currently))?",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_MARKER = re.compile(r"^(?:\[[ xX]\]|[\u2022\u2013\u2014>])\s+")
_CODE = re.compile(r"`[^`]*`")
_BOLD = re.compile(r"(`[^`]*`)|(?<![\w/])\*\*(?=[^\s*/])([^*]+)\*\*")
_REASON_LABEL = (
    r"[*_]{0,2}(?:reasons?|reasoning|rationale|why(?: not| rejected)?|because)[*_]{0,2}[:?][*_]{0,2}"
)
_REASON_ONLY = re.compile(rf"{_REASON_LABEL}|because [^,]*$", re.IGNORECASE)
_REASON_START = re.compile(rf"^(?:{_REASON_LABEL}|(?:because(?: of)?|since)\b)\s*", re.IGNORECASE)
# Strongest first: in "Storage: SQLite, because it needs no server" the colon introduces no reason.
_REASON_SEPARATORS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<=[ (]){_REASON_LABEL}|(?<=[ (])(?:because(?: of)?|since(?! v?\d)|due to)\b"
        r"| (?:--?|\u2013|->|=>|\u2192) |\u2014",
        r": (?!(?-i:[A-Z])\S*$)",  # "Storage: SQLite" names a choice
        r"(?= so that | in order to | to avoid )|, (?:as|so|for) |(?=, which )|; ",
        r" (?=\([^()]*\)\.?$)",
        r"(?<!e\.g)(?<!i\.e)(?<!\bvs)\. ",
    )
)
_CHOICE_LABEL = re.compile(
    r"^(?:decision|decided|choice|rejected|option|alternative)(?: \d+)?: ", re.IGNORECASE
)
_REASON_COLUMN = re.compile(r"reason|why|rationale|because", re.IGNORECASE)


@dataclass
class _Item:
    text: str
    details: list[_Item] = field(default_factory=list)

    def flattened(self) -> str:
        details = "; ".join(detail.flattened() for detail in self.details)
        return f"{self.text.rstrip(':')}: {details}" if details else self.text


def without_comments(markdown: str) -> str:
    return _COMMENT.sub("", markdown)


def says_nothing(text: str) -> bool:
    """Return whether `text` is blank or a placeholder such as "None" or "n/a"."""
    return _NOTHING.fullmatch(text.strip(" \t\n.*_-()[]`\u2026\u2013\u2014")) is not None


def statements(markdown: str) -> list[str]:
    return [item.flattened() for item in _items(markdown)]


def choices(markdown: str) -> list[Choice]:
    return [_choice(item) for group in _items(markdown) for item in _ungrouped(group)]


def _ungrouped(item: _Item) -> list[_Item]:
    """Replace a group's name, such as "Storage:", with its bullets if each gives its own reason."""
    is_group = item.text.endswith(":") and all(
        not _REASON_START.match(detail.text) and _choice(detail).reason for detail in item.details
    )
    return item.details if is_group and item.details else [item]


def _choice(item: _Item) -> Choice:
    what, reason = _split_reason(_CHOICE_LABEL.sub("", item.text))
    parts = [reason, *(detail.flattened() for detail in item.details)]
    given = (_REASON_START.sub("", part) for part in parts)
    reasons = [part.rstrip(". ") for part in given if not says_nothing(part)]
    what = what.rstrip(" .,;:(-\u2013\u2014").removesuffix(" because")
    return Choice(what=what or item.text, reason="; ".join(reasons) or None)


def _split_reason(text: str) -> tuple[str, str]:
    outside_code = _CODE.sub(lambda span: "x" * len(span[0]), text)
    for separator in _REASON_SEPARATORS:
        if match := separator.search(outside_code, 1):
            what, reason = text[: match.start()], text[match.end() :].strip(" ,")
            bare = reason.rstrip(".")
            if bare.endswith(")") and (what.endswith("(") or bare.startswith("(")):
                reason = bare[:-1].removeprefix("(")
            return what, reason
    return text, ""


def _items(markdown: str) -> list[_Item]:
    nodes = SyntaxTreeNode(block_tokens(markdown.split("\n"))).children
    items: list[_Item] = []
    title: _Item | None = None  # the sub-heading or lead-in that the next block may explain
    for node in nodes:
        found = [item for item in _block_items(node) if item.text]
        if not found:
            continue
        if _is_title(node) and not _REASON_ONLY.match(found[0].text):
            if title and not title.details and not title.text.endswith(":"):
                items.append(title)
            title = found[0]
            continue
        explains = _REASON_ONLY.match(found[0].text) is not None
        if title and (explains or (node.type == "paragraph" and not title.text.endswith(":"))):
            items += [] if title.details else [title]
            title.details += found
            continue
        title = None
        for item in found:
            if items and _REASON_ONLY.match(item.text):
                items[-1].details.append(item)
            else:
                items.append(item)
    if title and not title.details:
        items.append(title)
    return [item for item in items if not says_nothing(item.text)]


def _is_title(node: SyntaxTreeNode) -> bool:
    if node.type != "paragraph":
        return node.type == "heading"
    text = node.children[0].content
    return "\n" not in text and (_is_bold(text) or text.endswith(":"))


def _is_bold(text: str) -> bool:
    return text.startswith("**") and text.endswith("**") and text.count("**") == 2


def _paragraph_items(paragraph: str) -> list[_Item]:
    """Split a paragraph into items. Lines under one that is all bold are its details."""
    items: list[_Item] = []
    under_title = False
    for text in _unbulleted(paragraph):
        if _is_bold(text):
            under_title = not text.endswith(":**")
        explains = under_title and not _is_bold(text)
        (items[-1].details if explains else items).append(_Item(_plain(text)))
    return items


def _block_items(node: SyntaxTreeNode) -> Iterator[_Item]:
    if node.type in ("paragraph", "heading"):
        yield from _paragraph_items(node.children[0].content)
    elif node.type in ("bullet_list", "ordered_list"):
        for entry in node.children:
            yield from _entry_items(entry)
    elif node.type == "table":
        yield from _table_items(node)
    elif node.type in ("code_block", "overflow"):
        yield _Item(_plain(node.content))


def _entry_items(entry: SyntaxTreeNode) -> Iterator[_Item]:
    blocks = entry.children
    if blocks and blocks[0].type == "paragraph":
        details = [item for block in blocks[1:] for item in _block_items(block) if item.text]
        yield _Item(_plain(blocks[0].children[0].content), details)
    else:
        yield from (item for block in blocks for item in _block_items(block))


def _table_items(table: SyntaxTreeNode) -> Iterator[_Item]:
    header, *rows = (
        [_plain(cell.children[0].content) for cell in row.children]
        for part in table.children
        for row in part.children
    )
    reasons = [column for column, name in enumerate(header) if _REASON_COLUMN.search(name)]
    subjects = [
        column for column, name in enumerate(header) if name.lower() not in ("#", "no", "no.", "id", "date")
    ]
    reasons = reasons or subjects[1:]
    subjects = [column for column in subjects if column not in reasons]
    for row in rows:
        subject = ", ".join(row[column] for column in subjects if row[column])
        yield _Item(subject, [_Item(row[column]) for column in reasons if row[column]])


def _unbulleted(paragraph: str) -> list[str]:
    """Split a list typed without bullets into statements. Wrapped prose stays together."""
    texts: list[list[str]] = []
    for line in (line.strip() for line in paragraph.split("\n")):
        previous = texts[-1][-1] if texts else ""
        is_new = line[:1].isupper() or line.startswith("**") or (_is_bold(previous) and not texts[-1][1:])
        if (
            not texts
            or line.startswith("\u2022")
            or (is_new and (len(previous) < 60 or previous.endswith(".")))
        ):
            texts.append([])
        texts[-1].append(line)
    return [" ".join(lines) for lines in texts]


def _plain(markdown: str) -> str:
    text = _BOLD.sub(lambda match: match[1] or match[2], without_comments(markdown))
    return _MARKER.sub("", " ".join(text.split()))
