"""An agent that was started above several repositories."""

import os

import pytest

from tests.steps.agent import Agent
from tests.support import Repo


def with_projects(folder):
    for name in ("api", "group/web", "far/down/below"):
        Repo.create(folder / name, "--template=").write("b", "uncommitted\n")
    above = Repo(folder)
    above.write("notes/diary", "not to be copied\n")
    return above


def stored_blobs(home):
    stores = [path.parent for path in home.glob(".local/share/gitsnap/**/objects")]
    assert stores
    command = ("git", "cat-file", "--batch", "--batch-all-objects")
    return "".join(Repo(store).run(*command).out for store in stores)


@pytest.mark.parametrize("place", ["projects", "home"])
@pytest.mark.slow
def test_one_session_spans_the_repositories_and_copies_nothing_else(tmp_path, place):
    above = with_projects(tmp_path / place)
    agent = Agent(above)
    agent.send("start")
    agent.send("prompt", prompt="first")
    agent.write("api/a", "one\n")
    agent.stop()
    files = {path: file for path, file in above.files().items() if not path.startswith(".local")}
    agent.prompt()
    agent.write("api/new", "new\n")
    agent.shell("cd group/web && echo two >>b && rm a")
    agent.shell("echo three >far/down/below/a")
    agent.stop()
    report = agent.session.report()
    assert sorted(file.path for file in report.files) == [
        *("api/a", "api/new", "far/down/below/a", "group/web/a", "group/web/b")
    ]
    assert len(above.snap("list", "--json").json) == 1
    assert sum("one session records the repositories" in warning for warning in agent.warnings) == 1
    above.snap("undo", "--yes")
    assert {path: file for path, file in above.files().items() if not path.startswith(".local")} == files
    above.snap("undo", "--yes")
    assert (above.read("api/a"), above.read("far/down/below/b")) == ("a\n", "uncommitted\n")
    assert "not to be copied" not in stored_blobs(tmp_path / "home")
    assert not any(above.exists(f"{name}/.git/gitsnap") for name in ("api", "group/web"))
    above.snap("fsck")


def test_a_command_that_names_no_repository_is_undone_too(tmp_path):
    above = with_projects(tmp_path / "projects")
    files, agent = above.files(), Agent(above)
    agent.prompt()
    agent.shell("rm */a */*/a")
    agent.stop()
    assert agent.undo().written == ("api/a", "group/web/a")
    assert above.files() == files


@pytest.mark.parametrize("command", ["rm -rf far/down/below", "rm -rf far", "rm f*/*/*/b"])
def test_a_repository_that_is_first_met_by_its_deletion_comes_back(tmp_path, command):
    above = with_projects(tmp_path / "projects")
    files, agent = above.files(), Agent(above)
    agent.prompt()
    agent.shell(command)
    agent.stop()
    assert "far/down/below/b" in agent.session.report().files_deleted
    agent.undo()
    assert above.files() == files


def test_a_home_folder_is_never_listed(tmp_path, monkeypatch):
    above, listed, scandir = with_projects(tmp_path / "home"), [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    agent = Agent(above)
    agent.send("prompt", prompt="go")
    agent.write("api/a", "one\n")
    agent.stop()
    folders = {os.path.normpath(path) for path in listed if isinstance(path, str)}
    assert str(above.path / "api") in folders
    assert folders.isdisjoint(str(above.path / name) for name in ("", "notes", "group"))


def test_a_plain_folder_below_still_records_its_own_files(tmp_path):
    above = with_projects(tmp_path / "projects")
    Agent(above).prompt()
    notes = Repo(above.path / "notes")
    session = notes.snaps.pre()
    notes.write("diary", "edited\n")
    assert session.report().files_modified == ("diary",)


def test_tests_that_ran_in_a_repository_are_the_sessions_evidence(tmp_path):
    above = with_projects(tmp_path / "projects")
    agent = Agent(above)
    agent.prompt()
    agent.finish(
        agent.begin(tool="Bash", command="cd api && pytest -q"), output="2 passed in 0.01s\n", exit_code=0
    )
    assert agent.session.report().test_evidence.current
    agent.write("api/a", "broken\n")
    assert agent.session.report().test_evidence.changed_since == ("api/a",)


@pytest.mark.slow
def test_undo_says_that_a_repository_which_appeared_stays(tmp_path):
    above = with_projects(tmp_path / "projects")
    agent = Agent(above)
    agent.send("start")
    agent.prompt()
    agent.shell("git clone -q api fresh; echo new >fresh/new; echo edit >api/a")
    agent.stop()
    (item,) = agent.session.plan_undo().not_covered
    assert item.path == "fresh/" and "has appeared since; it stays" in item.reason
    above.snap("undo", "--yes")
    assert (above.read("api/a"), above.read("fresh/new")) == ("a\n", "new\n")


def test_watch_says_why_it_cannot_work_there(tmp_path):
    above = with_projects(tmp_path / "projects")
    Agent(above).prompt()
    refusal = above.run("git", "snap", "watch", "--detach")
    assert refusal.code and "above several repositories" in refusal.err
