"""A suite in which test_hard fails until the file `a` says "fixed", and ways to judge it."""

from tests.steps.agent import Agent

TESTS = "python3 -B -m unittest"
SUITE = """\
import pathlib, unittest
class T(unittest.TestCase):
    def test_easy(self): pass
    def test_hard(self): self.assertEqual(pathlib.Path("a").read_text(), "fixed")
"""
EASY = f"{TESTS} test_x.T.test_easy"


def judged(agent):
    report = agent.session.report()
    return report.verdict.state, [(flag.code, flag.at) for flag in report.flags]


class Runs(Agent):
    """An agent in its first turn, whose runs print what they are told to."""

    def __init__(self, repo):
        super().__init__(repo)
        self.prompt()

    def ran(self, command, summary, *lines):
        output = "\n".join([*lines, f"{summary} in 0.01s\n"])
        self.finish(
            self.begin(tool="Bash", command=command), output=output, exit_code=int("failed" in summary)
        )
