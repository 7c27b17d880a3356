import re

from gitsnap.results import logs
from gitsnap.results.line_starts import search_for
from tests.results.test_fuzz import LINES


def test_the_quick_search_finds_the_first_start_that_matches(monkeypatch):
    asked = []
    monkeypatch.setattr(logs, "search_for", lambda starts: asked.append(starts) or search_for(starts))
    logs.LogReader()
    search, order = search_for(asked[0])
    plain = re.compile(rf"\n[ \t]*(?![ \t\n])(?:{'|'.join(f'{start}()' for start in asked[0])})".encode())
    for line in (*LINES, b"sh: line 3: 77 Killed  pytest", b"gmake[2]: Entering directory 'a'"):
        quick, slow = (pattern.match(b"\n%b\n" % line) for pattern in (search, plain))
        assert (quick and (order[quick.lastindex - 1], quick.end())) == (
            slow and (slow.lastindex - 1, slow.end())
        )
