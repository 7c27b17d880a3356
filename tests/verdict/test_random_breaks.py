"""Random nights of breaking and mending, in which the truth about each test is known."""

import os
import random
import re

import pytest

from tests.verdict.suite import Runs

pytestmark = pytest.mark.slow

TESTS = ("a", "b", "c")


def run_tests(agent, broken, chance):
    """Run all tests, one file's, or up to the first failure."""
    how = chance.choice(("", "", "-x", chance.choice(TESTS)))
    names = [how] if how in TESTS else list(TESTS)
    failed = [name for name in names if name in broken][: 1 if how == "-x" else None]
    lines = [f"FAILED test_{name}.py::test_{name} - assert 0" for name in failed]
    if how == "-x" and failed:
        names = names[: names.index(failed[0]) + 1]
        lines.append("!!!!!!!!!! stopping after 1 failures !!!!!!!!!!")
    counts = {"failed": len(failed), "passed": len(names) - len(failed)}
    summary = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    agent.ran(f"pytest -q {f'test_{how}.py' if how in TESTS else how}".strip(), summary, *lines)
    print(" ", how, summary, failed)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GIT_SNAP_TEST_NIGHTS", "4"))))
def test_a_break_is_never_blamed_on_innocent_turns_alone(repo, seed):
    for name in TESTS:
        repo.write(f"test_{name}.py", f"def test_{name}(): assert open('{name}').read() == 'good'\n")
        repo.write(name, "good")
    repo.commit("tests")
    chance, agent, broken, breaks = random.Random(seed), Runs(repo), set(), set()
    agent.ran("pytest -q", "3 passed")
    for turn in range(2, 9):
        agent.stop(), agent.prompt()
        name = chance.choice((*TESTS, f"other{turn}"))
        broken ^= {name} & {*TESTS}
        breaks |= {f"@{turn}"} if name in broken else set()
        agent.write(name, "bad" if name in broken else "good")
        print(f"@{turn}", name, sorted(broken))
        if chance.random() < 0.7:
            run_tests(agent, broken, chance)
        verdict = agent.session.report().verdict
        print("   ", verdict)
        for blamed in re.findall(r"broke in ((?:@\d+|, | or )+)(?! to)(?:;|$)", ";".join(verdict.reasons)):
            assert breaks.intersection(re.findall(r"@\d+", blamed))
    agent.stop()
    for row in agent.session.log():
        assert not row.broke_in or breaks.intersection(row.broke_in), row.ref
