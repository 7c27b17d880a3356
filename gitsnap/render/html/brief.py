"""A brief's Markdown as HTML. It may come from another clone, so it can load and run nothing."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from gitsnap.briefs.marks import GENERATED_BEGIN, GENERATED_END, GENERATED_LINE
from gitsnap.render.text import safe_block

_MOST_CHARS = 200_000
_HEADINGS_ABOVE = 2


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))


def brief_html(markdown: str) -> Markup:
    for marker in (GENERATED_BEGIN, GENERATED_END, GENERATED_LINE):
        markdown = markdown.replace(marker, "")
    if len(markdown) > _MOST_CHARS:
        markdown = markdown[:_MOST_CHARS] + "\n\n[cut: see the rest with git snap brief]"
    parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
    tokens = parser.parse(safe_block(markdown))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + _HEADINGS_ABOVE)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))
