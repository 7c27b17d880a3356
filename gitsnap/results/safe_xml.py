"""Loads XML without entities, deep nesting or text."""

from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from gitsnap.errors import SnapError
from gitsnap.results.documents import REWRITE_HINT, read_document

MAX_DEPTH = 100


class _OutlineBuilder(TreeBuilder):
    _depth = 0

    def start(self, tag: Any, attributes: dict[Any, Any], /) -> Element:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise SnapError("bad-results", "XML nested too deeply", REWRITE_HINT)
        return super().start(tag.rpartition("}")[2], attributes)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])

    def data(self, text: str, /) -> None:
        """Drop captured output, which is the bulk of a report."""


def load_xml(file: BinaryIO) -> Element:
    parser = DefusedXMLParser(target=_OutlineBuilder())
    try:
        parser.feed(read_document(file, "XML").lstrip())
        root: Element = parser.close()
    except DefusedXmlException as error:
        raise SnapError("bad-results", "XML that declares entities", "remove its DOCTYPE") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two come from declared encodings
        raise SnapError("bad-results", f"malformed XML: {error}", REWRITE_HINT) from error
    return root
