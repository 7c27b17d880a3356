"""Markdown's block structure, with the few departures from CommonMark that drafts need."""

import re
from bisect import bisect_right
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, lheading, list_block, table
from markdown_it.token import Token

from gitsnap.briefs.layout import read_label
from gitsnap.briefs.marks import GENERATED_BEGIN, GENERATED_END, GENERATED_LINE, GUIDANCE_PREFIX

FENCE = re.compile(r"(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LONGEST_FENCE = 80
# markdown-it skips the rest of the text at its own nesting limit, so stop well before that.
_DEEPEST_LIST = 8
# Several thousand list items: more than any brief holds, and a fraction of a second.
_TOKEN_BUDGET = 40_000
_LINE_BUDGET = 20_000


class _Lookahead:
    """Where fences and comments can end, found once so that unclosed ones cost no rescans."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.comment_marks = [n for n, line in enumerate(lines) if "-->" in line or "<!--" in line]
        self.generated_marks = [
            n for n in self.comment_marks if lines[n].strip() in (GENERATED_BEGIN, GENERATED_END)
        ]
        self._last_closer: dict[str, int] = {}
        for number, line in enumerate(lines):
            match = FENCE.match(line.strip()) if "```" in line or "~~~" in line else None
            if match and not match[2] and not line.startswith(("    ", "\t")):
                for length in range(3, min(len(match[1]), _LONGEST_FENCE) + 1):
                    self._last_closer[match[1][:length]] = number

    def is_closed(self, marker: str, start: int) -> bool:
        return self._last_closer.get(marker[:_LONGEST_FENCE], -1) > start

    def next_section(self, start: int, end: int) -> int:
        for number in range(start + 1, end):
            line = self.lines[number]
            if line.startswith(("##", "**")) and read_label(line):
                return number
        return end


def _following(marks: list[int], line: int) -> int | None:
    index = bisect_right(marks, line)
    return marks[index] if index < len(marks) else None


def _take(state: StateBlock, kind: str, start: int, end: int) -> Token:
    token = state.push(kind, "", 0)
    token.map = [start, end]
    token.content = "\n".join(state.env["ahead"].lines[start:end])
    state.line = end
    return token


def _overflow(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Past the budget, take each section whole: every word is kept, but not itemised."""
    if len(state.tokens) < _TOKEN_BUDGET and start < _LINE_BUDGET:
        return False
    if silent:
        return True
    ahead: _Lookahead = state.env["ahead"]
    if len(state.tokens) < 2 * _TOKEN_BUDGET:
        if ahead.next_section(start - 1, start + 1) == start:
            return False
        end = ahead.next_section(start, end)
    _take(state, "overflow", start, end)
    return True


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Match an HTML comment or a generated part. Unlike in CommonMark, an unclosed one is only text."""
    ahead: _Lookahead = state.env["ahead"]
    line = ahead.lines[start].strip()
    if state.is_code_block(start) or "<!--" not in line:
        return False
    last, kind = start, "generated" if line.startswith(GUIDANCE_PREFIX) else "comment"
    if line == GENERATED_BEGIN:
        closer = _following(ahead.generated_marks, start)
        if closer is not None and ahead.lines[closer].strip() == GENERATED_END:
            last = closer
    elif line.endswith(GENERATED_LINE) and line.startswith(("# Brief ", "Supersedes ")):
        kind = "generated"
    elif not line.startswith("<!--"):
        return False
    elif "-->" not in line:
        closer = _following(ahead.comment_marks, start)
        if closer is None or "<!--" in ahead.lines[closer]:
            return False
        last = closer
    if last >= end or (kind == "comment" and not ahead.lines[last].rstrip().endswith("-->")):
        return False
    if not silent:
        _take(state, kind, start, last + 1)
    return True


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Match a code fence. An unclosed one ends at the next section instead of swallowing the draft."""
    if not fence(state, start, end, True):
        return False
    if silent:
        return True
    ahead: _Lookahead = state.env["ahead"]
    opener = FENCE.match(ahead.lines[start].strip())
    if state.level or opener is None or ahead.is_closed(opener[1], start):
        return fence(state, start, end, False)
    _take(state, "unclosed_fence", start, ahead.next_section(start, end)).markup = opener[1]
    return True


def _list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level < _DEEPEST_LIST and list_block(state, start, end, silent)


def _setext(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Match one short underlined line as a title. Dashes under a sentence or a label are a rule."""
    line = state.env["ahead"].lines[start].strip()
    if len(line) > 80 or line.endswith(".") or ": " in line or ":** " in line:
        return False
    return lheading(state, start, min(end, start + 2), silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    # Short rows are padded to the header's width, so a table can cost far more than its size.
    columns = state.env["ahead"].lines[start].count("|")
    return 0 < columns < 20 and table(state, start, min(end, start + _TOKEN_BUDGET // 20), silent)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table")
    # Inline markup stays as written; quotes, references and HTML can hide sections or take quadratic time.
    parser.disable(["inline", "text_join", "blockquote", "reference", "html_block"])
    rules = parser.block.ruler
    rules.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
    rules.at("list", _list, {"alt": ["paragraph", "blockquote"]})
    rules.at("lheading", _setext)
    rules.at("table", _table, {"alt": ["paragraph"]})
    rules.before("table", "overflow", _overflow, {"alt": ["paragraph"]})
    rules.before("table", "comment", _comment, {"alt": ["paragraph", "blockquote"]})
    return parser


def block_tokens(lines: list[str]) -> list[Token]:
    """Return markdown-it's tokens, plus `comment`, `generated`, `unclosed_fence` and `overflow`."""
    return _parser().parse("\n".join(lines), {"ahead": _Lookahead(lines)})
