"""Gemini CLI's chat file."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterator
from itertools import chain, count

from gitsnap.conversations.transcript import (
    AGENT,
    USER,
    Line,
    Place,
    Said,
    TranscriptAdapter,
    call,
    field,
    function_results,
    items,
    parsed,
    text_of,
)
from gitsnap.system.environment import Environment

_CONTEXT = r"(?s)<(hook|session)_context>.*?</\1_context>"


def _content(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def _project_name(own: str, folder: str) -> str:
    """Return the name that it has given to the folder, or will give when it first runs there."""
    projects = field(parsed(_content(f"{own}/projects.json")), "projects")
    known = projects if isinstance(projects, dict) else {}
    if re.fullmatch("[a-z0-9-]+", str(known.get(folder, ""))):
        return str(known[folder])
    stem = "-".join(re.findall("[a-z0-9]+", os.path.basename(folder).lower())) or "project"

    def is_free(name: str) -> bool:
        owners = {_content(f"{own}/{kind}/{name}/.project_root").strip() for kind in ("tmp", "history")}
        return name not in known.values() and owners <= {b"", os.fsencode(folder)}

    return next(filter(is_free, chain([stem], (f"{stem}-{number}" for number in count(1)))))


class GeminiTranscript(TranscriptAdapter):
    program = "gemini"
    first_keys = ("sessionId",)

    def said(self, entry: Line) -> Iterator[Said]:
        content, key = entry.get("content"), str(entry.get("id"))
        if entry.get("type") == "user":
            yield Said(USER, re.sub(_CONTEXT, "", text_of(content)), key=key)
            yield from function_results(content)
        elif entry.get("type") == "gemini":
            yield Said(AGENT, text_of(content), key=key)
            for number, made in enumerate(items(entry.get("toolCalls"))):
                yield call(made.get("name"), made.get("args"), f"{key} {number}")

    def travels(self, entry: Line) -> bool:
        return not field(entry, "$set", "directories")  # they would be added to its workspace

    def folder_names(self, folder: str) -> list[str]:
        return [folder, hashlib.sha256(os.fsencode(folder)).hexdigest()]

    def place(self, environment: Environment, folder: str, new_id: str) -> Place:
        own = f"{environment.variables.get('GEMINI_CLI_HOME') or environment.home}/.gemini"
        name = f"session-{time.strftime('%Y-%m-%dT%H-%M', time.gmtime())}-{new_id[:8]}.jsonl"
        return Place(f"{own}/tmp/{_project_name(own, folder)}/chats/{name}", ("--resume", new_id))


ADAPTER = GeminiTranscript()
