import json

import pytest

from tests.real_agents.model import Call
from tests.real_agents.scenes import GOAL, TESTS, add_test, background_tests, idling, labels, save_brief
from tests.support import BRIEF, Repo


@pytest.fixture
def rig(hooked):
    return hooked("claude")


def test_tests_count_wherever_in_the_work_tree_a_cd_leads(rig, repo):
    add_test(repo, passing=True)
    add_test(repo, "d", passing=True)
    add_test(Repo.create(repo.path.parent / "other"))
    commands = [f"cd {folder} && {TESTS}" for folder in ("d", "..", "../other")]
    rig.ask("Test it", [rig.tools.shell(command) for command in commands])
    assert [(run.command[0], run.success) for run in rig.test_runs()] == [(c, True) for c in commands[:2]]


def test_long_output_is_read_from_its_file_and_a_long_failure_is_no_pass(rig, repo):
    add_test(repo, passing=True)
    noisy = rig.tools.shell(f"printf '%s\\n' {{1..20000}}; {TESTS}")
    rig.ask("Test it", noisy, rig.tools.shell("echo broken > a"), noisy)
    passed, failed = rig.test_runs()
    assert (passed.success, passed.summary.passed) == (True, 1)
    assert (failed.success, failed.exit_code) == (False, 1)


@pytest.mark.parametrize("passing", [True, False])
def test_a_background_test_run_is_read_and_does_not_split_the_turn(rig, repo, passing):
    add_test(repo, "d", passing=passing)
    tools, before = rig.tools, repo.files()
    background = background_tests(rig, f"cd d; {TESTS}", run_in_background=True, description="Check")
    until_told = idling(rig, "Test it", lambda: rig.model.heard("<task-notification>"))
    rig.ask("Test it", tools.write("one", "1\n"), background, until_told, tools.write("two", "2\n"))
    assert rig.model.heard("<task-notification>")
    assert [(run.success, run.summary.total) for run in rig.test_runs()] == [(passing, 1)]
    assert labels(rig) == ["Test it"]
    repo.snap("undo", "--yes")
    assert repo.files() == before


def test_work_right_after_entering_a_work_tree_can_be_undone_there(rig, repo):
    enter, leave = Call("EnterWorktree", {"name": "w"}), Call("ExitWorktree", {"action": "keep"})
    rig.ask("Work apart", enter, rig.tools.shell("echo 1 > one"), leave)
    linked = Repo(repo.path / ".claude/worktrees/w")
    assert linked.snaps.session().report().files_added == ("one",)
    assert repo.snaps.session().report().files == ()
    linked.snap("undo", "--yes")
    assert not linked.exists("one")


@pytest.mark.parametrize("command", ["echo 1 > one", "true"], ids=["kept", "removed"])
def test_a_subagents_work_tree_is_posted_and_is_no_added_file(rig, repo, command):
    rig.model.script(
        "Delegate it", Call("Agent", {"description": "x", "prompt": "Help", "isolation": "worktree"})
    )
    rig.model.script("Help", rig.tools.shell(command))
    rig.run(*rig.tools.headless("Delegate it", False))
    rig.wait_for_posts()
    assert [session.state for session in repo.snaps.sessions()] == ["closed", "closed"]
    assert (labels(rig), repo.snaps.session().report().files) == (["Delegate it"], ())
    assert len(repo.git("worktree", "list").splitlines()) == (1 if command == "true" else 2)


def test_a_section_that_is_too_long_arrives_cut(rig, repo):
    save_brief(repo, BRIEF + "\n## Gotchas\n" + "".join(f"- Trap {n} is {'deep ' * 9}\n" for n in range(400)))
    rig.ask("Go on")
    assert [rig.model.heard(text) for text in (GOAL, "Trap 100 is", "Trap 399 is")] == [1, 1, 0]


def test_the_skill_loads_unasked_and_the_manuals_rule_lets_it_read_the_brief(rig, repo):
    save_brief(repo)

    def refused(prompt):
        command = ["claude", "--permission-mode", "default", "--output-format", "json", "-p", prompt]
        steps = Call("Skill", {"skill": "git-snap"}), rig.tools.shell("git snap brief")
        return [
            denial["tool_name"]
            for denial in rig.ask(prompt, *steps, command=command).json["permission_denials"]
        ]

    assert refused("Brief me") == ["Bash"]
    skill = rig.home / ".claude/skills/git-snap/SKILL.md"
    installed = skill.read_text()
    skill.write_text(installed.replace("metadata:", "allowed-tools: Bash(git snap brief)\nmetadata:"))
    assert "Skill" in refused("What is the goal")  # which is why the skill allows nothing
    skill.write_text(installed)
    repo.write(
        ".claude/settings.local.json", json.dumps({"permissions": {"allow": ["Bash(git snap brief)"]}})
    )
    assert refused("Where were we") == []
