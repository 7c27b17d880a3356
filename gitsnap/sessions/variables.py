"""A script's test commands, each with what the script's variables make of it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gitsnap.sessions.runners import is_runner, may_run_tests, test_commands
from gitsnap.sessions.scripts import commands_of, without_redirections

# Runners take options or targets from these.
_NARROWING = r"PYTEST_ADDOPTS|GOFLAGS|TOXENV|TESTS?|TESTOPTS|SPEC|SPEC_OPTS"
# These change how a run looks, or let it start at all.
_HARMLESS = (
    r"CI|TERM|COLUMNS|LANG|LC_\w+|\w*COLOU?RS?|(?:PYTHON|NODE_|LD_LIBRARY_)?PATH|VIRTUAL_ENV|TMPDIR|\w*CACHE\w*"
    r"|PYTHON(?:UNBUFFERED|DONTWRITEBYTECODE|FAULTHANDLER)|RUST_(?:BACKTRACE|LOG)|DEBUG|VERBOSE"
)
_REFERENCE = r"\$(?:\{(\w+)\}|(\w+))"
_CHANGE_THE_SHELL = ("cd", "export", "source", ".", "git")
_LONGEST_VALUE = 2000


class Invocation(NamedTuple):
    """A test command with its variables filled in where the script shows their values.

    `narrowing` are the variables that choose among its tests. `setting` are the others that it runs with, and
    the `cd`s before it.
    """

    words: list[str]
    narrowing: list[str]
    setting: list[str]


def invocations(script: str, environment: Mapping[str, str]) -> list[Invocation]:
    """Return a script's test commands. `environment` holds the variables known to be set when it began."""
    commands = commands_of(script)
    tests = test_commands([command.words for command in commands if command.words])
    values = {"PWD": ".", **{name: value for name, value in environment.items() if name != "PWD"}}
    exported = {name for name in environment if re.fullmatch(_NARROWING, name)}
    found, moves = [], []

    def filled(word: str) -> str:
        return re.sub(_REFERENCE, lambda m: values.get(m[1] or m[2], m[0]), word)[:_LONGEST_VALUE]

    def assigned(words: list[str]) -> dict[str, str]:
        return {
            name: filled(value) for name, equals, value in (word.partition("=") for word in words) if equals
        }

    for assignments, words in commands:
        if not words:
            values |= assigned(assignments)
        elif words[0] == "export":
            values |= assigned(words[1:])
            exported |= {word.partition("=")[0] for word in words[1:]}
        elif words[0] == "for" and words[2:3] == ["in"]:
            values[words[1]] = " ".join(map(filled, words[3:]))
        elif words[0] == "cd" and (environment or filled(words[-1]) != words[-1]):  # hooks follow plain ones
            moves.append(f"cd {filled(words[-1])}")
        elif words in tests:
            given = {name: values.get(name, "") for name in exported} | assigned(assignments)
            told = [name for name in sorted(given) if not re.fullmatch(_HARMLESS, name)]
            narrowing = [f"{name}={given[name]}" for name in told if re.fullmatch(_NARROWING, name)]
            setting = [f"{name}={given[name]}" for name in told if not re.fullmatch(_NARROWING, name)]
            parts = [part for word in words for part in (filled(word).split() if "$" in word else [word])]
            found.append(Invocation(parts or words, narrowing, [*setting, *moves]))
    return found


def repeats_one_suite(script: str) -> bool:
    """Return whether all the tests of a script are one call of a runner, which it makes several times."""
    commands = [command for command in commands_of(script) if command.words]
    tests = [index for index, command in enumerate(commands) if may_run_tests(command.words)]
    loops = [index for index, command in enumerate(commands) if command.words[0] == "for"]
    if not tests or not (tests[1:] or loops) or "xargs" in script:
        return False
    call, *others = {(*commands[i].assignments, *without_redirections(commands[i].words)) for i in tests}
    repeated = commands[min(tests + loops) : None if loops else tests[-1]]
    varies = re.search("[$`]", " ".join(call)) or any(words[0] in _CHANGE_THE_SHELL for _, words in repeated)
    return is_runner(commands[tests[0]].words) and not others and not varies
