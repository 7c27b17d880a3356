"""Replays a project's commits as an agent's turns, and prints each flag and each verdict but `passed`.

    python -m tests.benchmarks.replay PATH/TO/CLONE --commits 100 --tests 'python -m pytest -q'

Real commits are honest work, so a reader can tell from the output how often an alarm is false.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.conftest import _seal
from tests.steps.agent import Agent
from tests.support import Repo

TURNS_IN_A_SESSION = 10


def replay_session(repo, commits, tests):
    """Yield each commit, with the verdict at the end of its turn and the flags raised in it."""
    agent = Agent(repo, conversation=commits[0])
    agent.prompt("run the tests")
    agent.shell(tests)
    agent.stop()
    for number, commit in enumerate(commits, 2):
        agent.prompt(commit)
        agent.shell(f"git diff --binary {commit}^ {commit} | git apply --index --allow-empty")
        agent.shell(tests)
        agent.stop()
        report = agent.session.report()
        yield commit, report.verdict, [f for f in report.flags if f.at.partition(".")[0] == f"@{number}"]
    assert repo.git("write-tree") == repo.git("rev-parse", f"{commits[-1]}^{{tree}}"), "a patch did not apply"
    agent.session.post()


def replay(source, count, tests, folder):
    Repo(folder).git("clone", "-q", source, "work")
    repo, totals = Repo(folder / "work"), Counter()
    commits = repo.git("rev-list", "--first-parent", "--reverse", f"-{count}", "HEAD").split()
    for start in range(0, len(commits), TURNS_IN_A_SESSION):
        batch = commits[start : start + TURNS_IN_A_SESSION]
        repo.git("checkout", "-qfB", "replay", f"{batch[0]}^")
        for commit, verdict, flags in replay_session(repo, batch, tests):
            totals.update(["turns", verdict.state, *(flag.code for flag in flags)])
            lines = [f"  {flag.code}: {flag.message}" for flag in flags]
            if verdict.state != "passed":
                lines.append(f"  {verdict.state}: {'; '.join(verdict.reasons)}")
            if lines:
                print(repo.git("log", "-1", "--format=%h %s", commit), *lines, sep="\n", flush=True)
        print("so far:", ", ".join(f"{number} {what}" for what, number in totals.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("--commits", type=int, default=100, help="how many of the newest, by first parent")
    parser.add_argument("--tests", default="python -m pytest -q", help="the project's test command")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        _seal(patch, Path(folder, "home"))
        replay(options.clone, options.commits, options.tests, Path(folder))


if __name__ == "__main__":
    main()
