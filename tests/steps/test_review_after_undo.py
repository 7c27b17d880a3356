"""What a review says of turns that were taken back."""

import pytest

from tests.steps.agent import Agent


@pytest.fixture
def careless(repo):
    agent = Agent(repo)
    for command in ("echo draft > a", "git checkout a; echo new > made"):
        agent.prompt()
        agent.shell(command)
        agent.stop()
    return agent


def test_a_plan_names_the_turn_by_number_and_trusts_its_steps(repo, careless):
    text = repo.snap("undo", "@2", "--dry-run").out
    assert text.startswith(f"Undo {careless.session.name}/@2 (turn: go)")
    assert "edit tool" not in text


@pytest.mark.parametrize("selector", ["@2", "@2.1"])
def test_a_flag_says_that_its_cause_was_undone(repo, careless, selector):
    assert "bring it back" in repo.snap("log").out
    careless.undo(selector)
    for command in ("report", "log"):
        assert "(undone) discarded uncommitted work in a\n" in repo.snap(command).out


def test_a_pull_request_has_no_command_for_this_clone(repo, careless):
    repo.snap("keep", "--branch", "kept", "--yes")
    text = repo.snap("report", "HEAD..kept", "--markdown").out
    assert "discarded uncommitted work" in text and "git snap" not in text


def test_a_folder_that_no_undo_brings_back_is_not_called_undone(repo):
    repo.sh("echo data/ > .gitignore; mkdir data; echo 1 > data/x")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("rm -r data; echo 1 > a")
    agent.stop()
    agent.undo("@1")
    text = repo.snap("report").out
    assert "of which there is no copy" in text and "(undone)" not in text


def test_a_turn_is_not_called_undone_on_a_branch_that_lacks_it(repo, agent):
    agent.shell("git switch -c feature; echo 1 > made; git add made; git commit -m made")
    agent.stop()
    repo.sh("git switch -q -")
    assert "git switch feature" in repo.run("git", "snap", "undo").err
    repo.sh("git switch -q feature")
    agent.undo()
    assert not repo.exists("made")


@pytest.mark.slow
def test_a_protected_file_counts_as_lost_until_it_is_back(repo):
    repo.write(".gitignore", ".env\n"), repo.write(".env", "KEY=1\n")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("rm .env; echo new >made")
    agent.stop()
    assert repo.snap("rewind", "@1", "--yes").out.startswith("Rewind to before @1\n")
    for command in ("report", "log"):
        said = repo.snap(command).out
        assert "deleted .env" in said and "(undone) d" not in said
    repo.snap("rewind", "@1", "--yes", "--", ".env")
    assert "(undone) deleted .env" in repo.snap("log").out
    repo.snap("undo", "--yes")
    assert "(undone) d" not in repo.snap("log").out
