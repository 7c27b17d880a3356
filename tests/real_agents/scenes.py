"""What several conversations need."""

import itertools
import json

from tests.real_agents.rig import wait_until
from tests.support import BRIEF

GOAL = "Make login survive a lost token."
TESTS = "python -B -m unittest -q test_a"
TEST_FILE = """\
import pathlib, unittest
class A(unittest.TestCase):
    def test_a(self):
        self.assertEqual(pathlib.Path(__file__).with_name("a").read_text(), "mended\\n")
"""
_MOST_ROUNDS = 60
_BLOCK_ONCE = (
    """mkdir ~/blocked 2>/dev/null && echo '{"decision": "block", "reason": "Not yet."}' || echo '{}'"""
)


def add_test(repo, folder=".", passing=False):
    """Commit a test that passes once the file `a` beside it says mended."""
    repo.write(f"{folder}/test_a.py", TEST_FILE)
    if passing:
        repo.write(f"{folder}/a", "mended\n")
    repo.commit("add a test")


def save_brief(repo, markdown=BRIEF):
    repo.snap("pre", "earlier")
    repo.snap("save", "--yes", "-", stdin=markdown)
    repo.snap("post")


def block_first_stop(hooks_file):
    """Add a hook of the user's that sends the agent back to work once."""
    settings = json.loads(hooks_file.read_text())
    stop = settings["hooks"].get("Stop") or settings["hooks"]["AfterAgent"]
    stop.append({"hooks": [{"type": "command", "command": _BLOCK_ONCE}]})
    hooks_file.write_text(json.dumps(settings))


def say(rig, prompt, *steps):
    """Type a prompt in the terminal, and wait until its turn has ended."""
    answer = f"Heard: {prompt[::-1]}"
    rig.model.script(prompt, *steps, answer)
    rig.type(prompt)
    rig.wait_for(answer)
    wait_until(lambda: turn_ended(rig), rig.screen)


def background_tests(rig, tests=TESTS, **options):
    """Return steps that start the tests in the background, and go on only once they have ended."""
    start = rig.tools.shell(f"echo $$ > ~/pid; until [ -e ~/go ]; do sleep 0.1; done; {tests}", **options)
    wait = "touch ~/go; until [ -s ~/pid ]; do sleep 0.1; done; tail -s 0.1 -f /dev/null --pid $(cat ~/pid)"
    (rig.home / "wait.sh").write_text(wait)
    return [start, rig.tools.shell("sh ~/wait.sh")]


def idling(rig, prompt, until):
    """Return a step that has the agent run idle commands for as long as a condition is false."""
    rounds = itertools.count()

    def step():
        if not until() and (number := next(rounds)) < _MOST_ROUNDS:
            rig.model.scripts[prompt].insert(0, step)
            return rig.tools.shell(f"python -c 'import time; time.sleep(1)' {number}")
        return rig.tools.shell("true")

    return step


def turn_ended(rig):
    return rig.repo.snaps.sessions() and any(turn.after for turn in rig.turns()[-1:])


def labels(rig):
    return [turn.message for turn in rig.turns()]
