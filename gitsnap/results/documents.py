"""Opens a results file, and loads it within limits if it is a JSON or XML document."""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from gitsnap.errors import SnapError

MAX_DOCUMENT = 32 << 20
HEAD = 1 << 18
REWRITE_HINT = "run the tests again to rewrite the file"
# Neither "[12:00:01] ..." nor "{main} ..." is JSON; "{oops" is JSON gone wrong.
JSON_START = r'\{(?!\d|[\w.-][^\n"{}]*\})|\[\s*(?:[{"\]]|\[\s*\[|\Z)'
XML_ROOTS = r"testsuite|(?:coverage|report|TestRun|test-run|test-results|test-suite|assemblies)\b"
XML_START = rf"<(?:\?xml|!--|!DOCTYPE (?!(?i:html))|{XML_ROOTS})"


@contextmanager
def open_results(path: str) -> Iterator[BinaryIO]:
    try:
        # Without O_NONBLOCK, opening a FIFO waits for a writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise SnapError("bad-results", "not a regular file", "save the output to a file first")
            yield file
    except OSError as error:
        raise SnapError(
            "bad-results", f"cannot be read: {error.strerror}", "check the path and its permissions"
        ) from error


def read_head(file: BinaryIO) -> str:
    head = file.read(HEAD).decode("utf-8-sig", errors="replace").lstrip()
    file.seek(0)
    return head


def is_xml(head: str) -> bool:
    return bool(re.match(XML_START, head))


def is_json(head: str) -> bool:
    if not re.match(JSON_START, head):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(head)
    except (ValueError, RecursionError):
        return True
    # More lines after a whole value make it a log, such as JSON Lines.
    return "\n" not in head[end:].rstrip()


def read_document(file: BinaryIO, kind: str) -> bytes:
    if os.fstat(file.fileno()).st_size > MAX_DOCUMENT:
        raise SnapError(
            "bad-results",
            f"{kind} larger than {MAX_DOCUMENT >> 20} MiB",
            "use the runner's text output or a summary report",
        )
    return file.read(MAX_DOCUMENT)


def load_json(file: BinaryIO) -> dict[str, Any]:
    """Return the file's top-level object; empty if the file holds another kind of value."""
    try:
        document = json.loads(read_document(file, "JSON").decode("utf-8-sig", errors="replace"))
    except RecursionError as error:
        raise SnapError("bad-results", "JSON nested too deeply", REWRITE_HINT) from error
    except ValueError as error:
        raise SnapError("bad-results", f"malformed JSON: {error}", REWRITE_HINT) from error
    return document if isinstance(document, dict) else {}
