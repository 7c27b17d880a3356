"""Markdown with terminal styles. The words and line breaks stay the author's."""

import re

from markdown_it import MarkdownIt

from gitsnap.render.text import paint, unpainted


def _inline(match: re.Match[str]) -> str:
    return paint(match[2].strip(), "cyan") if match[2] else paint(match[3], "bold")


def styled(markdown: str) -> str:
    lines = markdown.split("\n")
    shown = [re.sub(r"(`{1,2})([^`]+)\1|\*\*([^*]+)\*\*", _inline, line) for line in lines]
    for token in MarkdownIt("commonmark").disable("inline").parse(markdown):
        for number in range(*token.map) if token.map else ():
            if token.type == "heading_open":
                title = re.sub(r"^ *#+ +", "", unpainted(shown[number]))
                shown[number] = paint(title, "bold", "yellow" if token.tag == "h1" else "cyan")
            elif token.type in ("fence", "code_block"):
                shown[number] = paint(lines[number], "dim")
    return "\n".join(shown)
