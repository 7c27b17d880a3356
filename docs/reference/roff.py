"""The manual as the man page that `git snap --help` opens."""

from __future__ import annotations

import re

from docs.reference.entries import PURPOSE, REGENERATE, Entry, Manual, Terms

# Left alone, roff would turn some of these into typographic forms that cannot be pasted into a shell.
_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "~": r"\(ti", "^": r"\(ha", '"': r"\(dq"})


def _literal(text: str) -> str:
    return (r"\&" if text.startswith(".") else "") + text.translate(_ESCAPES)


def _prose(text: str) -> str:
    return re.sub(r"`([^`]*)`", r"\\fB\1\\fR", _literal(text))


def _paragraphs(texts: list[str]) -> list[str]:
    return [line for text in texts for line in (".PP", _prose(text))]


def _terms(terms: Terms) -> list[str]:
    return [line for term, text in terms for line in (".TP", _prose(f"`{term}`"), _prose(text))]


def _entry(entry: Entry) -> list[str]:
    return [
        f'.SS "{_literal(entry.usage)}"',
        *_paragraphs(entry.paragraphs),
        *_terms(entry.options),
        *(".PP", ".RS 4", ".nf", *(f"$ {_literal(example)}" for example in entry.examples), ".fi", ".RE"),
    ]


def man_page(manual: Manual) -> str:
    lines = [
        f'.\\" Generated from the commands by: {REGENERATE}',
        '.TH GIT\\-SNAP 1 "" gitsnap "Git Manual"',
        *(".nh", ".ad l"),
        *(".SH NAME", _literal(f"git-snap - {PURPOSE}")),
        *(".SH SYNOPSIS", _prose("`git snap` [COMMAND] [OPTIONS] [ARGUMENTS]")),
        ".SH DESCRIPTION",
        *_paragraphs([*manual.introduction, "Settings are git config under `snap.*`."]),
    ]
    for task, entries in manual.tasks.items():
        lines += [f".SH {task.upper()}", *(line for entry in entries for line in _entry(entry))]
    for title, terms in manual.appendices.items():
        lines += [f".SH {title.upper()}", *_terms(terms)]
    lines += [".SH SEE ALSO", _prose("`git`(1), `git-diff`(1), `git-stash`(1), `git-config`(1)")]
    return "\n".join(lines) + "\n"
