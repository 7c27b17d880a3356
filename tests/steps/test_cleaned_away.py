"""What `git clean -x` removes is named, though no look follows it."""

import pytest

from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


def test_a_loose_ignored_file_is_named(repo):
    repo.write(".git/info/exclude", "*.csv\n*.pyc\n.env\n__pycache__\n")
    repo.sh("mkdir -p src/__pycache__; touch src/x src/list.csv src/__pycache__/x y.pyc .env; git add src/x")
    agent = Agent(repo)
    agent.prompt(), agent.shell("git clean -nx"), agent.shell("git clean -fdx"), agent.shell("true")
    agent.stop()
    assert (
        "".join(agent.warnings).count("removed the ignored file src/list.csv, of which there is no copy") == 1
    )
    assert "src/list.csv" in repo.snap("report").out


def warning_after(repo, *commands):
    repo.git("config", "snap.maxFileSize", "1k")
    repo.sh("seq 2000 >big")
    agent = Agent(repo)
    agent.prompt()
    for command in commands:
        agent.shell(command) if command else agent.write("big", "small\n")
    return agent.stop().warning


@pytest.mark.parametrize("command", ["echo small >big", "seq 2 3000 >big", "rm big", "git clean -fq"])
def test_a_large_file_that_a_shell_destroys_is_named_once(repo, command):
    warning = warning_after(repo, command, command)
    assert warning.count("big") == 1 and "no copy" in warning


@pytest.mark.parametrize(
    "command",
    ["mv big other", "chmod 600 big", "git stash -uq", "git add big; git commit -qm big; git rm big", None],
)
def test_a_large_file_whose_bytes_are_still_somewhere_is_not_called_lost(repo, command):
    assert "no copy" not in warning_after(repo, command)


@pytest.mark.parametrize(
    ("command", "is_lost"),
    [
        ("mv priv data", False),
        ("mkdir src; mv priv src/data", False),
        ("mv priv priv2", False),
        ("rm -r priv; mkdir data; echo 1 > data/x", True),  # the new folder may get the old one's inode
    ],
)
def test_an_ignored_folder_that_was_moved_is_not_called_removed(repo, command, is_lost):
    repo.sh("echo '/priv*/' > .gitignore; mkdir priv; echo 1 > priv/x; sleep 0.1")
    agent = Agent(repo)
    agent.prompt(), agent.shell(command), agent.stop()
    assert ("removed the ignored folder priv/" in "".join(agent.warnings)) == is_lost


@pytest.mark.parametrize(("source", "is_warned"), [("notes.md", True), ("draft.md", False)])
def test_an_undo_warns_of_deleting_an_ignored_file_that_was_moved_and_edited(repo, source, is_warned):
    repo.sh("echo notes.md > .gitignore; echo 1 > notes.md; echo 2 > draft.md; sleep 0.1")
    agent = Agent(repo)
    agent.prompt(), agent.shell(f"mv {source} new.md; echo more >> new.md"), agent.stop()
    result = repo.snap("undo", "--yes")
    assert ("moved here from an ignored place" in result.out + result.err) == is_warned
