"""When recording stops or covers nothing, the user hears of it once."""

import shlex

import pytest

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events
from gitsnap.recorder.delivery import deliver
from tests.steps.agent import Agent
from tests.support import Repo


def warnings_of_two_turns(folder):
    kinds = (events.PROMPT, events.TURN_END) * 2
    sent = (
        events.Event(kind, kind, "claude", "first", str(folder), prompt=str(n))
        for n, kind in enumerate(kinds)
    )
    return [
        reply.warning for reply in (deliver(event, read_environment()) for event in sent) if reply.warning
    ]


@pytest.mark.parametrize("command", ["rm -rf .git", "rm -rf .git; git init -q"])
def test_a_deleted_repository_is_told_once(repo, agent, command):
    agent.shell(command)
    (told,) = agent.warnings + warnings_of_two_turns(repo.path)
    assert f"{repo.path}/.git/gitsnap was deleted" in told
    assert ("nothing is recorded" in told) == ("git init" not in command)
    if "git init" in command:
        assert "Recording goes on" in told and repo.git("for-each-ref", "refs/snapshots")


def test_an_ignored_folder_is_told_once(repo):
    repo.sh("echo scratch >.git/info/exclude; mkdir -p scratch/inner")
    (told,) = warnings_of_two_turns(repo.path / "scratch/inner")
    assert "git ignores scratch/inner/" in told


@pytest.mark.parametrize("key", ["snap.maxFileSize", "snap.keepDays"])
def test_a_broken_setting_is_told_once(repo, key):
    repo.git("config", key, "plenty")
    repo.write("a", "changed")
    (told,) = warnings_of_two_turns(repo.path)
    assert key in told


@pytest.fixture
def plain(tmp_path):
    (tmp_path / "plain").mkdir()
    folder = Repo(tmp_path / "plain")
    folder.write("notes", "early work")
    folder.snap("pre", "early")
    return folder


def test_a_plain_folders_sessions_can_be_had_after_git_init(plain):
    plain.git("init", "-q")
    assert "git snap fetch" in plain.snap("report", code=1).err
    assert "git snap fetch" in plain.snap("list").err
    plain.snap("fetch", *shlex.split(plain.snap("pre").err.partition("git snap fetch")[2].split("\n")[0]))
    assert plain.snap("show", "early/pre:notes").out == "early work"


def test_a_renamed_folder_says_where_its_sessions_are(plain, tmp_path):
    plain.sh("mv ../plain ../moved")
    assert f"if this folder was {plain.path}" in Repo(tmp_path / "moved").snap("list").err


def test_a_pattern_adds_to_the_protected_files_even_in_an_ignored_folder(repo):
    repo.sh(
        "printf 'data\\n.env\\n' >.git/info/exclude; mkdir -p data/raw; echo 1 | tee .env data/raw/a data/b"
    )
    repo.git("config", "--add", "snap.protect", "data/raw/a")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo 2 | tee .env data/raw/a data/b")
    assert agent.steps() == [("agent", ".env", "data/raw/a")]
    repo.git("config", "--add", "snap.protect", "")
    agent.stop()
    agent.prompt("next")
    agent.shell("echo uncopied >.env")
    blob = repo.git("hash-object", ".env").strip()
    assert repo.run("git", "--git-dir=.git/gitsnap/private.git", "cat-file", "-e", blob).code


def test_the_contents_of_steps_are_thinned_before_any_turn(repo, agent):
    repo.git("config", "snap.keepBytes", "300k")
    for turn in range(1, 5):
        agent.shell(f"seq {turn} 20000 >draft")
        agent.shell(f"echo {turn} >draft")
        agent.stop()
        agent.prompt(f"after {turn}")
    assert len(agent.session.records(kind="turn")) == 5
    assert agent.steps(1) == [("agent", "draft"), ("agent", "draft")]
    assert agent.session.read("@4.1:draft").startswith(b"4\n5\n")
    assert "no longer" in repo.snap("show", "@1.1:draft", code=1).err
    assert "no longer" in repo.snap("diff", "@1.1", code=1).err
    assert repo.snap("fsck").code == 0
