"""The recipe for aider, run as docs/install.md gives it."""

import re
from pathlib import Path

from tests.real_agents.driver import Driver
from tests.real_agents.model import KEY
from tests.real_agents.scenes import TEST_FILE, TESTS
from tests.support import BRIEF

PAGE = Path(__file__).parents[2] / "docs/install.md"


class Aider(Driver):
    agent = "aider"

    def variables(self):
        return {
            "OPENAI_API_BASE": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }

    def settings(self):
        off = (
            "analytics",
            "check-update",
            "show-release-notes",
            "show-model-warnings",
            "pretty",
            "gitignore",
        )
        options = {"model": "openai/scripted", "edit-format": "diff", "map-tokens": 0, "yes-always": True}
        return {
            ".aider.conf.yml": {**options, **dict.fromkeys(off, False)},
            ".aider.model.metadata.json": {"openai/scripted": {"litellm_provider": "openai", "mode": "chat"}},
        }

    def edit(self, path, old, new):
        return f"{path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


def test_the_recipe(repo, start):
    repo.write("test_a.py", TEST_FILE.replace('"a"', '"a.txt"'))
    repo.write("a.txt", "old\n")
    repo.write(".gitignore", ".aider*\n")
    repo.git("rm", "-q", "a", "b")  # aider asks about each file whose name is a word of the reply
    repo.commit("add a test")
    repo.snap("pre", "earlier")
    repo.snap("save", "--yes", "-", stdin=BRIEF)
    repo.snap("post")
    rig = start("aider", Aider)
    rig.model.needs_tools = False
    recipe = re.search(r"(?s)## aider.*?```sh\n(.*?)\n```", PAGE.read_text())[1].replace("pytest", TESTS)
    edits = (
        rig.tools.edit("a.txt", "old", "nearly"),
        "The commit's message",
        rig.tools.edit("a.txt", "nearly", "mended"),
    )
    rig.ask("Mend the test", *edits, command=["sh", "-ec", f"{recipe} a.txt -m 'Mend the test'"])

    assert rig.model.heard("Make login survive a lost token.") == 1
    assert [run.success for run in rig.test_runs()] == [False, True]
    report = repo.snaps.session().report()
    assert (report.files_added, report.files_modified) == ((), ("a.txt",))
    assert report.test_evidence.current and {info.state for info in repo.snaps.sessions()} == {"closed"}
    repo.snap("rewind", "pre", "--yes")
    assert repo.read("a.txt") == "old\n"
