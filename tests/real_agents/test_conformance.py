"""The one conversation that every agent must get through."""

import pytest

from tests.real_agents.driver import drivers
from tests.support import BRIEF

TESTS = "python -B -m unittest -q test_a"
TEST_FILE = """\
import pathlib, unittest
class A(unittest.TestCase):
    def test_a(self):
        self.assertEqual(pathlib.Path(__file__).with_name("a").read_text(), "mended\\n")
"""


@pytest.mark.parametrize("name", drivers())
def test_the_conversation(name, repo, hooked):
    repo.write("test_a.py", TEST_FILE)
    repo.write(".gitignore", "ignored\n")
    repo.write("ignored", "precious\n")
    repo.commit("add a test")
    repo.snap("pre", "earlier")
    repo.snap("save", "--yes", "-", stdin=BRIEF)
    repo.snap("post")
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
    assert model.heard("Make login survive a lost token.") == 1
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
    if not tools.tells_of_its_end:
        repo.snap("post")
    sessions = repo.snaps.sessions()
    report = repo.snaps.session().report()
    assert sorted((s.agent or "", s.state) for s in sessions) == [("", "closed"), (tools.agent, "closed")]
    assert (report.files_added, report.files_modified, report.files_deleted) == (("new",), ("a", "b"), ())
    assert report.test_evidence.current and report.test_evidence.run.success
    assert repo.snaps.status().last_hook_error is None
    repo.assert_healthy()
