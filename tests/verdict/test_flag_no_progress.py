"""`no-progress`."""

import sys

import pytest


@pytest.mark.parametrize(("contents", "at"), [("12121", ["@3"]), ("11122", [])])
def test_it_takes_three_idle_iterations_in_a_row(repo, contents, at):
    loop = f"""
import pathlib
from gitsnap import Snapshots
for number, content in enumerate({contents!r}):
    session = Snapshots().pre(f"i{{number}}")
    pathlib.Path("a").write_text(content)
    session.post()
"""
    repo.snap("run", "-s", "R", "--", sys.executable, "-c", loop)
    flags = repo.snaps.session("R").report().flags
    assert [(flag.code, flag.at) for flag in flags] == [("no-progress", ref) for ref in at]
