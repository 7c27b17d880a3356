"""A break is laid on the turns that broke the tests which fail now."""

import re
import sys

import pytest

from tests.steps.agent import Agent

pytestmark = pytest.mark.slow

SUITE = """\
from pathlib import Path

assert Path("module").read_text() == "ok"

def test_a(): assert Path("a").read_text() == "ok"
def test_b(): assert Path("b").read_text() == "ok"
def test_c(): pass
"""


def night(repo, *edits, options=""):
    """Test in a first turn, and after the edits of each later one. Return the report."""
    repo.write("test_x.py", SUITE), repo.write(".gitignore", "__pycache__\n.pytest_cache\n")
    for path in ("module", "a", "b"):
        repo.write(path, "ok")
    repo.commit("tests")
    agent = Agent(repo)
    for files in ({}, *edits):
        agent.prompt()
        for path, text in files.items():
            agent.write(path, text)
        agent.shell(f"{sys.executable} -m pytest -q {options}")
        agent.stop()
    return agent.session.report()


def test_a_break_that_was_mended_is_not_blamed_for_an_older_one(repo):
    report = night(repo, {"a": "no"}, {"b": "no"}, {"b": "ok"})
    assert report.verdict.reasons == ("broke in @2",)


def test_each_break_that_stands_is_named(repo):
    assert night(repo, {"a": "no"}, {"b": "no"}).verdict.reasons == ("broke in @2", "more broke in @3")


def test_mending_an_import_breaks_nothing_that_failed_before_it(repo):
    report = night(repo, {"a": "no"}, {"module": "no"}, {"module": "ok"})
    assert report.verdict.reasons == ("broke in @2",)


def test_a_run_that_stopped_at_its_first_failure_clears_no_turn(repo):
    report = night(repo, {"a": "no", "b": "no"}, {"a": "ok"}, options="-x")
    assert report.verdict.reasons == ("broke in @2 or @3",)


@pytest.mark.parametrize(
    ("edits", "reason", "badge"),
    [(False, "broke outside the turns", []), (True, "broke in @2, or outside the turns", ["began to fail"])],
)
def test_an_edit_between_turns_is_a_suspect(repo, edits, reason, badge):
    night(repo)
    repo.write("a", "no")
    agent = Agent(repo)
    agent.prompt()
    if edits:
        agent.write("other", "harmless")
    agent.shell(f"{sys.executable} -m pytest -q")
    agent.stop()
    assert agent.session.report().verdict.reasons == (reason,)
    assert re.findall("broke the tests|began to fail", agent.session.report_html()) == badge


@pytest.mark.parametrize(
    "edit", ["echo no >a; git snap run -s night -- sh -c '", "git snap run -s night -- sh -c 'echo no >a;"]
)
def test_an_edit_before_an_iteration_is_a_suspect(repo, edit):
    repo.write("a", "ok")
    repo.commit("a")
    test = "git snap test -- grep -q ok a"
    repo.sh(f"{test}; {edit} git snap pre; echo harmless >other; {test}; git snap post'")
    text = repo.snap("report", "night").out
    assert text.count("broke in @1, or outside the iterations") == 2 and "broke the tests" not in text
