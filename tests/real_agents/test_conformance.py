"""The one conversation that every agent must get through."""

from pathlib import Path

import pytest

from tests.real_agents.driver import drivers
from tests.real_agents.scenes import GOAL, TESTS, add_test, save_brief


def test_the_manual_says_what_the_conversation_shows():
    manual = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    table = manual.partition("## What works where")[2].partition("---|\n")[2].partition("\n\n")[0]
    pinned = Path(__file__).with_name("versions.txt").read_text().splitlines()
    versions = {line.split()[0]: line.rpartition("@")[2] for line in pinned}
    rows = []
    for name, driver in drivers().items():
        abilities = (driver.has_patch_tool, driver.tells_exit_codes)
        cells = [driver.title, versions[name], "yes", *("yes" if able else "no" for able in abilities)]
        rows.append(f"| {' | '.join(cells)} |")
    assert table == "\n".join(rows)


@pytest.mark.parametrize("name", drivers())
def test_the_conversation(name, repo, hooked):
    repo.write(".gitignore", "ignored\n")
    repo.write("ignored", "precious\n")
    add_test(repo)
    save_brief(repo)
    rig = hooked(name)
    tools, model = rig.tools, rig.model

    rig.ask(
        "Mend the test",
        tools.shell(TESTS),
        tools.edit("a", "a", "mended"),
        tools.write("new", "new\n"),
        tools.shell("echo more >> b"),
        tools.shell(TESTS),
    )
    assert model.heard(GOAL) == 1
    runs = rig.test_runs()
    assert [(run.success, run.summary.failed) for run in runs] == [(False, 1), (True, 0)]
    assert [run.exit_code for run in runs] == ([1, 0] if tools.tells_exit_codes else [None, None])
    after_first = repo.files()

    rig.ask("Spoil things", tools.patch("ignored", "precious", "spoilt"), tools.shell("rm d/c"), resume=True)
    assert (repo.read("ignored"), repo.exists("d/c")) == ("spoilt\n", False)
    assert [turn.message for turn in rig.turns()] == ["Mend the test", "Spoil things"]
    assert rig.turns()[0].paths == ("a", "b", "new")
    repo.snap("undo", "--yes")
    assert repo.files() == after_first

    rig.ask("Look again", resume=True)
    assert model.heard("files were put back with git snap") == 1
    sessions = repo.snaps.sessions()
    report = repo.snaps.session().report()
    assert sorted((s.agent or "", s.state) for s in sessions) == [("", "closed"), (tools.agent, "closed")]
    assert (report.files_added, report.files_modified, report.files_deleted) == (("new",), ("a", "b"), ())
    assert report.test_evidence.current and report.test_evidence.run.success
    assert repo.snaps.status().last_hook_error is None
    repo.assert_healthy()
