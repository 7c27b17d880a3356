"""Finding the tests that a source file defines, by their first lines and by indentation."""

import os
import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

_SOURCE = r"(?i)(?:test|spec).*\.(?:py|[cm]?[jt]sx?|go|rb|php|java|kt|scala|cs|swift|exs|dart|cc?|cpp)$|\.rs$"
_BY_NAME = r"(?:(?:async|public|static|final) )*(?:def|func|function|void) +((?:test|Test)\w*)"
_BY_TITLE = r"""(?:x?it|x?test|specify|Deno\.test)(?:\.\w+)*[( ]\s*(?P<quote>["'`])(.{1,300}?)(?P=quote)"""
_MARKED_AS_TEST = r"@\w*Test\b|#\[(?:\w+::)?(?:rs)?test\b|\[(?:Fact|Theory|Test\w*)\b"
_MARKED_NAME = r"(?:\w+ )+`?(\w[\w ]*)`?\s*\("
_SKIP = (
    r"(?m)^[ \t]*(?:@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled\w*|Ignore)\b|#\[ignore|\[Ignore"
    r"|\[.*\bSkip\s*=|x(?:it|test|describe)\b|(?:it|test|(?:test\.)?describe)\.(?:skip|todo|fixme|fail\w*)\b"
    r"|(?:skip|pending)\b(?! *=)|pytestmark\b.*\.(?:skip|xfail)"
    r"|(?:raise )?(?:\w+\.|\$this->)?(?:skip|skipTest|SkipTest|xfail|Skip|Skipf|SkipNow|markTestSkipped)\()"
)
_SKIP_WITHOUT_CONDITION = (
    r"(?m)^[ \t]*(?:(?:@|pytestmark = )(?:\w+\.)*(?:skip|expectedFailure|Disabled|Ignore)\b"
    r"""|#\[ignore|\[Ignore|x(?:it|test|describe)\b|(?:it|test|(?:test\.)?describe)\.(?:skip|todo)\(["'`])"""
)
_ON_THE_WHOLE_FILE = r"(?m)^(?:pytestmark\b|pytest\.skip|raise ).*"
_GROUP = r"(?:\w+ )*class (\w+)|x?describe\b|test\.describe\b"
_COMMENT = r"(?m)(?:^|\s)(?:#(?!\[)|//)[^\n\"']*$|^\s*(?:#(?!\[)|//).*"
_HELPER = (
    r"(?:export +)?"
    r"(?:(?:async )?(?:def|func|function) +(\w+)|(?:(?:const|let|var) +)?(\w+)(?::[^=]*)? *=(?!=))"
)
_LOOSENING = {"or", "|", "not", "!", "if", "return", "except", "catch"}
_IMPORT = r"(?m)^[ \t]*(?:from \S+ )?import\b(?: *[({][^)}]*)?.*|^.*= *require\(.*"
_LAYOUT = r"""[\s"'`,;()\\]"""
_LONGEST_LINE = 500
NEVER, SOMETIMES, ALWAYS = range(3)


class Definition(NamedTuple):
    """A test in a file. `body` is its own lines, less its name and all that a formatter may change."""

    path: str
    within: str
    name: str
    body: str
    skipped: int  # never, sometimes or always
    own: str = ""  # its lines as they are written


class _Enclosing(NamedTuple):
    """A class or a `describe` around tests."""

    name: str
    depth: int
    skipped: int


def may_define_tests(path: str) -> bool:
    return bool(re.search(_SOURCE, path))


def may_lose_tests(old: str, new: str) -> bool:
    """Return whether an edit drops the first line of a test, or adds a skip, without parsing the file."""
    before, after = Counter(old.splitlines()), Counter(new.splitlines())
    heads = re.compile(f"{_BY_NAME}|{_MARKED_AS_TEST}|{_BY_TITLE}")
    drops_a_head = any(heads.match(line.strip()[:_LONGEST_LINE]) for line in before - after)
    return drops_a_head or bool(re.search(_SKIP, "\n".join(after - before)))


def _skipped(lines: str) -> int:
    if not re.search(_SKIP, lines):
        return NEVER
    return ALWAYS if re.search(_SKIP_WITHOUT_CONDITION, lines) else SOMETIMES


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
    file_skipped = _skipped("\n".join(re.findall(_ON_THE_WHOLE_FILE, text)))
    groups: list[_Enclosing] = []
    marked, inside_until = False, 0
    for number, line in enumerate(lines):
        code = line.strip()[:_LONGEST_LINE]
        if not code or number < inside_until:
            continue
        marked = marked or bool(re.match(_MARKED_AS_TEST, code))
        group = re.match(_GROUP, code)
        head = (
            re.match(_BY_NAME, code) or re.match(_BY_TITLE, code) or (marked and re.match(_MARKED_NAME, code))
        )
        if not (group or head):
            continue
        groups = [outer for outer in groups if outer.depth < _indent(line)]
        first = _first_line(lines, number)
        if group:
            groups.append(
                _Enclosing(group[1] or "", _indent(line), _skipped("\n".join(lines[first : number + 1])))
            )
        elif head:
            name, marked, end = head.groups()[-1], False, _end(lines, number)
            inside_until = end if path.endswith(".py") else 0  # a function inside a test is no test
            own = re.sub(_COMMENT, "", "\n".join(lines[first:end]))
            body = re.sub(_LAYOUT, "", own.replace(name, "", 1))
            skipped = max(file_skipped, _skipped(own), *(outer.skipped for outer in groups))
            if not re.match(r"\s*@[\w.]*fixture\b", own):
                found.append(Definition(path, groups[0].name if groups else "", name, body, skipped, own))
    return tuple(found)


@lru_cache(maxsize=64)
def helpers_in(text: str) -> dict[str, list[str]]:
    """Return the functions and constants at a file's top level by name, as words and signs."""
    lines, found = text.splitlines(), {}
    for number, line in enumerate(lines):
        if (head := re.match(_HELPER, line[:_LONGEST_LINE])) and not re.match(_BY_NAME, line):
            own = re.sub(_COMMENT, "", "\n".join(lines[number : _end(lines, number)]))
            if not re.search(r"= *(?:require|(?:await )?import)\(", line):
                found[head[1] or head[2]] = re.findall(rf"\w+|(?!{_LAYOUT}).", own)
    return found


def only_grew(old: list[str], new: list[str]) -> bool:
    """Return whether a helper is as it was, or has gained no more than a case, a field or a parameter."""
    rest = iter(new)
    return all(word in rest for word in old) and not _LOOSENING & {*(Counter(new) - Counter(old))}


@lru_cache(maxsize=64)
def beside_tests(path: str, text: str) -> str:
    """Return a file's text, less its tests, imports and comments."""
    rest = re.sub(_COMMENT, "", "\n".join(text.splitlines()))
    for definition in definitions_in(path, text):
        rest = rest.replace(definition.own.strip(), "", 1)
    return re.sub(_IMPORT, "", rest)


@lru_cache(maxsize=64)
def lines_beside_tests(path: str, text: str) -> tuple[str, ...]:
    """Return the lines of `beside_tests`, less their layout."""
    lines = beside_tests(path, text).splitlines()
    return tuple(filter(None, (re.sub(_LAYOUT, "", line) for line in lines)))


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
