"""Markdown is for pasting, so it has no more of a test run than a push sends."""

import pytest

from tests.verdict.suite import Runs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("span", [(), ("origin/main..",)], ids=["session", "branch"])
def test_markdown_holds_no_typed_command_and_no_parameter(repo, span):
    repo.write("test_x.py", "def test_db(url):\n    assert 0\n")
    repo.commit("A suite")
    agent = Runs(repo)
    agent.ran("pytest --db=hunter2 d", "1 failed, 1 passed", "FAILED d/test_y.py::test_y[hunter2] - no")
    agent.ran("pytest test_x.py", "1 failed", "FAILED test_x.py::test_db[hunter2] - no")
    agent.shell("sed -i s/0/1/ test_x.py; git commit -qam Green")
    agent.ran("pytest test_x.py", "1 passed")
    agent.ran("pytest -q --token hunter2 a", "1 failed", "FAILED a::test_z[hunter2] - no")
    agent.stop("All tests pass.")
    assert "hunter2" in repo.snap("report").out
    text = repo.snap("report", *span, "--markdown").out.replace("\\", "")
    assert "hunter2" not in text
    assert "changed test_db[...]" in text and "test_y[...] failed" in text
    assert span or "**Tests from:** pytest -q ..." in text
