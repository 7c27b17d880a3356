"""Finding the tests that a source file defines, by their first lines and by indentation."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

_SOURCE = r"(?i)(?:test|spec).*\.(?:py|[cm]?[jt]sx?|go|rb|php|java|kt|scala|cs|swift|exs|dart|cc?|cpp)$|\.rs$"
_BY_NAME = r"(?:(?:async|public|static|final) )*(?:def|func|function|void) +((?:test|Test)\w*)"
_BY_TITLE = r"""(?:x?it|x?test|specify|Deno\.test)(?:\.\w+)*[( ]\s*(?P<quote>["'`])(.{1,300}?)(?P=quote)"""
_MARKED_AS_TEST = r"@\w*Test\b|#\[(?:\w+::)?(?:rs)?test\b|\[(?:Fact|Theory|Test\w*)\b"
_MARKED_NAME = r"(?:\w+ )+`?(\w[\w ]*)`?\s*\("
_SKIP = (
    r"(?m)^\s*(?:@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled\w*|Ignore)\b|#\[ignore|\[Ignore|\[.*\bSkip\s*="
    r"|x(?:it|test)\b|(?:it|test)\.(?:skip|todo|fixme|fail\w*)\b|(?:skip|pending)\b(?! *=)"
    r"|(?:raise )?(?:\w+\.|\$this->)?(?:skip|skipTest|SkipTest|xfail|Skip|Skipf|SkipNow|markTestSkipped)\()"
)
_COMMENT = r"(?m)(?:^|\s)(?:#(?!\[)|//)[^\n\"']*$|^\s*(?:#(?!\[)|//).*"
_LONGEST_LINE = 500


class Definition(NamedTuple):
    """A test in a file. `body` is its own lines, less its name and all that a formatter may change."""

    path: str
    within: str
    name: str
    body: str
    skipped: bool


def may_define_tests(path: str) -> bool:
    return bool(re.search(_SOURCE, path))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _first_line(lines: list[str], head: int) -> int:
    """Return where the decorators or attributes above a definition begin."""
    first = head
    for number in range(head - 1, -1, -1):
        line = lines[number].strip()
        level = _indent(lines[number]) - _indent(lines[head])
        if line.startswith(("@", "#[", "[")) and not level:
            first = number
        elif not line or level < 0 or (not level and not line.startswith((")", "]"))):
            break
    return first


def _end(lines: list[str], head: int) -> int:
    depth = _indent(lines[head])
    in_string = False
    for number in range(head + 1, len(lines)):
        line = lines[number].strip()
        if line and not in_string and _indent(lines[number]) <= depth and line[0] not in ")]{#":
            return number
        in_string ^= line.count('"""') % 2 == 1
    return len(lines)


@lru_cache(maxsize=512)
def definitions_in(path: str, text: str) -> tuple[Definition, ...]:
    lines, found = text.splitlines(), []
    within = ("", 0, False)  # the outermost class, its depth, and whether it is marked as skipped
    marked = False
    for number, line in enumerate(lines):
        code = line.strip()[:_LONGEST_LINE]
        if group := re.match(r"(?:\w+ )*class (\w+)", code):
            is_off = bool(re.search(_SKIP, "\n".join(lines[_first_line(lines, number) : number])))
            within = within if within[0] and _indent(line) > within[1] else (group[1], _indent(line), is_off)
        marked = marked or bool(re.match(_MARKED_AS_TEST, code))
        head = (
            re.match(_BY_NAME, code) or re.match(_BY_TITLE, code) or (marked and re.match(_MARKED_NAME, code))
        )
        if not head:
            continue
        name, marked = head.groups()[-1], False
        own = re.sub(_COMMENT, "", "\n".join(lines[_first_line(lines, number) : _end(lines, number)]))
        body = re.sub(r"""[\s"'`,;()\\]""", "", own.replace(name, "", 1))
        group_name = within[0] if _indent(line) > within[1] else ""
        skipped = bool((group_name and within[2]) or re.search(_SKIP, own))
        found.append(Definition(path, group_name, name, body, skipped))
    return tuple(found)


def is_named(definition: Definition, test: str) -> bool:
    """Return whether a runner's name for a test means this definition."""
    if definition.name not in test:
        return False
    if not re.search(rf"(?<!\w){re.escape(definition.name)}(?:$|[\[(/]| \()", test):
        return False
    words, file = re.findall(r"\w+", test), os.path.basename(definition.path)
    if re.search("Mixin|Base|Abstract", definition.within):  # it runs under the names of its heirs
        return True
    if file.endswith(".py"):
        in_its_file = (
            file[:-3] in test and {*re.findall(r"\w+", file[:-3])} <= {*words}
        ) or "__main__" in words
        return in_its_file and (not definition.within or definition.within in words)
    names_a_file = re.search(r"\.(?:[cm]?[jt]sx?|rb)\b", test)
    return file in test or not names_a_file


def is_file_named(definition: Definition, test: str) -> bool:
    """Return whether a runner's name for a failure means this definition's whole file."""
    module = test.partition("._FailedTest.")[2]  # unittest's
    return f"/{definition.path}".endswith(f"/{module.replace('.', '/')}.py" if module else f"/{test}")
