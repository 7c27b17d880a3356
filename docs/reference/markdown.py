"""The manual as docs/commands.md."""

from __future__ import annotations

import re

from docs.reference.entries import REGENERATE, Entry, Manual, Terms


def _prose(text: str) -> str:
    return re.sub(r"(`[^`]*`)|[<>*~]", lambda match: match[1] or f"\\{match[0]}", text)


def _table(head: tuple[str, str], rows: Terms) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (head, ("---", "---"), *rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _terms(heading: str, terms: Terms) -> str:
    return _table((heading, "Meaning"), [(f"`{term}`", _prose(text)) for term, text in terms])


def _entry(entry: Entry) -> list[str]:
    return [
        f"### {entry.name}",
        f"```text\n{entry.usage}\n```",
        *map(_prose, entry.paragraphs),
        *([_terms("Option", entry.options)] if entry.options else []),
        "\n".join(["```sh", *entry.examples, "```"]),
    ]


def markdown_page(manual: Manual) -> str:
    index = [
        (task, ", ".join(f"[{entry.name}](#{entry.name})" for entry in entries))
        for task, entries in manual.tasks.items()
    ]
    blocks = [
        f"<!-- Generated from the commands by: {REGENERATE} -->",
        "# Commands",
        *map(_prose, manual.introduction),
        "Settings are git config under `snap.*`: see [Settings](settings.md).",
        _table(("Task", "Commands"), index),
    ]
    for task, entries in manual.tasks.items():
        blocks += [f"## {task}", *(block for entry in entries for block in _entry(entry))]
    for title, terms in manual.appendices.items():
        blocks += [f"## {title}", _terms("Name", terms)]
    return "\n\n".join(blocks) + "\n"
