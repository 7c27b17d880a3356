"""Reading a shell script as a list of simple commands."""

import contextlib
import os
import re
import shlex
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

_MAX_SCRIPT = 20_000
_OPERATORS = "();|&\n"
_PREFIX = r"(?s)\w+=.*|-.*|[\d.]+[smh]?|env|time|timeout|nice|sudo|xargs|if|then|else|do|while|!|\{"
_HERE_DOCUMENT = r"""(?ms)<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)\n.*?(?:^[ \t]*\1$|\Z)"""
_JOINED_STREAMS = r"\d?[<>]&[\d-]|&(?=>)"


class SimpleCommand(NamedTuple):
    """A simple command: the `NAME=value` words in front of it, and the rest."""

    assignments: list[str]
    words: list[str]


def simple_commands(script: str) -> list[list[str]]:
    """Return the simple commands of a script, each from its program's name on."""
    return [command.words for command in commands_of(script) if command.words]


def commands_of(script: str) -> list[SimpleCommand]:
    """Return the simple commands of a script, those that only set variables too."""
    script = re.sub(_HERE_DOCUMENT, r"\2", script[:_MAX_SCRIPT]).replace("\\\n", " ")
    script = re.sub(rf"(?m)^[ \t]*#.*|{_JOINED_STREAMS}", "", script)
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands = [SimpleCommand([], [])]
    with contextlib.suppress(ValueError):  # an open quote: what came before it still counts
        for word in lexer:
            if not word.strip(_OPERATORS):
                commands += [SimpleCommand([], [])] if word else []
            elif commands[-1].words or not re.fullmatch(_PREFIX, word):
                commands[-1].words.append(word)
            elif re.match(r"\w+=", word):
                commands[-1].assignments.append(word)
    return [inner for command in commands for inner in _unwrapped(command)]


def may_succeed_regardless(script: str) -> bool:
    """Return whether a script's last command is `true`, left running, negated, or one side of `||`."""
    text = re.sub(_JOINED_STREAMS, "", script[:_MAX_SCRIPT]).replace("\\\n", " ").rstrip(" \t\n;)}'\"")
    last = re.split(r"[;&\n]", text)[-1]
    return not last or bool(re.search(r"\|\||^[\s(]*(?:! |(?:true|:|exit 0)$)", last))


def _unwrapped(command: SimpleCommand) -> list[SimpleCommand]:
    words = command.words
    if words[2:] and os.path.basename(words[0]) in ("sh", "bash", "zsh") and words[1] in ("-c", "-lc", "-ec"):
        return [SimpleCommand([*command.assignments, *own], inner) for own, inner in commands_of(words[2])]
    return [command]


def without_redirections(words: Sequence[str]) -> list[str]:
    return list(takewhile(lambda word: not re.match(r"\d?[<>]", word), words))


def output_files(words: Sequence[str]) -> list[str]:
    """Return the files that a simple command's output is sent to."""
    rest = words[1:] if words[0] == "tee" else words[len(without_redirections(words)) :]
    return [name for word in rest if (name := re.sub(r"^\d?>+", "", word))]
