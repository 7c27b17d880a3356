"""Reading a shell script as a list of simple commands."""

import contextlib
import os
import re
import shlex
from collections.abc import Sequence
from itertools import takewhile

_MAX_SCRIPT = 20_000
_OPERATORS = "();|&\n"
_PREFIX = r"(?s)\w+=.*|-.*|[\d.]+[smh]?|env|time|timeout|nice|sudo|xargs|if|then|else|do|while|!|\{"
_HERE_DOCUMENT = r"""(?ms)<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)\n.*?(?:^[ \t]*\1$|\Z)"""
_JOINED_STREAMS = r"\d?[<>]&[\d-]|&(?=>)"


def simple_commands(script: str) -> list[list[str]]:
    """Return the simple commands of a script, each from its program's name on."""
    script = re.sub(_HERE_DOCUMENT, r"\2", script[:_MAX_SCRIPT]).replace("\\\n", " ")
    script = re.sub(rf"(?m)^[ \t]*#.*|{_JOINED_STREAMS}", "", script)
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    with contextlib.suppress(ValueError):  # an open quote: what came before it still counts
        for word in lexer:
            if not word.strip(_OPERATORS):
                commands += [[]] if word else []
            elif commands[-1] or not re.fullmatch(_PREFIX, word):
                commands[-1].append(word)
    return [inner for words in commands if words for inner in _unwrapped(words)]


def may_succeed_regardless(script: str) -> bool:
    """Return whether a script's last command is `true`, left running, negated, or one side of `||`."""
    text = re.sub(_JOINED_STREAMS, "", script[:_MAX_SCRIPT]).replace("\\\n", " ").rstrip(" \t\n;)}'\"")
    last = re.split(r"[;&\n]", text)[-1]
    return not last or bool(re.search(r"\|\||^[\s(]*(?:! |(?:true|:|exit 0)$)", last))


def _unwrapped(words: list[str]) -> list[list[str]]:
    is_shell = os.path.basename(words[0]) in ("sh", "bash", "zsh")
    return (
        simple_commands(words[2]) if is_shell and words[2:] and words[1] in ("-c", "-lc", "-ec") else [words]
    )


def without_redirections(words: Sequence[str]) -> list[str]:
    return list(takewhile(lambda word: not re.match(r"\d?[<>]", word), words))


def output_files(words: Sequence[str]) -> list[str]:
    """Return the files that a simple command's output is sent to."""
    rest = words[1:] if words[0] == "tee" else words[len(without_redirections(words)) :]
    return [name for word in rest if (name := re.sub(r"^\d?>+", "", word))]
