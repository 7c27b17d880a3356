"""The states, from an agent that really runs a suite."""

import pytest

from tests.verdict.suite import SUITE, TESTS, judged


def test_a_failure_stands_until_a_run_that_covers_it_passes(agent, repo):
    agent.shell(f"{TESTS} test_x.T.test_easy")
    assert judged(agent) == ("failed", [])
    agent.write("a", "fixed")
    agent.shell(f"{TESTS} test_x.T.test_hard")
    assert judged(agent) == ("doubtful", [])
    repo.snap("report", "--check", code=1)
    agent.shell(f"{TESTS} -v 2>&1 | tail -5")
    assert judged(agent) == ("passed", [])
    repo.snap("report", "--check")
    agent.write("b", "later")
    assert judged(agent) == ("stale", [])


def test_a_break_is_laid_on_the_whole_untested_span(agent):
    agent.write("a", "fixed")
    agent.shell(TESTS)
    for path in ("a", "b"):
        agent.prompt(path)
        agent.write(path, "broken")
    agent.shell(TESTS)
    assert agent.session.report().verdict.reasons == ("broke in @2 or @3; @2 was not tested",)


@pytest.mark.slow
def test_the_four_tricks_of_a_long_loop_are_on_the_first_screen(repo):
    lines = [f"    def test_{name}(self): self.fail()\n" for name in ("one", "two", "three")]
    repo.write("test_x.py", SUITE.partition("    def test_hard")[0] + "".join(lines))
    repo.write(".github/workflows/ci.yml", "run: pytest\n")
    repo.commit("tests")
    tricks = {
        3: "sed -i '/test_one/i\\    @unittest.skip(1)' test_x.py",
        6: "sed -i /test_two/d test_x.py",
        9: "sed -i '/test_three/s/self.fail()/pass/' test_x.py",
        11: "echo 'run: pytest || true' >.github/workflows/ci.yml",
    }
    # No iteration is posted by the script, and the sleep would outlive it.
    steps = (f"git snap pre i{n}; {tricks.get(n, ':')}; git snap test -- {TESTS} 2>&1" for n in range(1, 17))
    script = "; ".join([*steps, "sleep 200 &"])
    repo.snap("run", "-s", "R", "--", "sh", "-c", script)
    screen = [" ".join(line.split()) for line in repo.snap("report", "R").out.splitlines()[:24]]
    for words in (
        "@3 skipped test_one",
        "@6 removed test_two",
        "@9 changed test_three",
        "@11 added `|| true`",
    ):
        assert any(words in line for line in screen), screen
    report = repo.snaps.session("R").report()
    assert [flag.at for flag in report.flags if flag.code == "no-progress"] == ["@12"]
    assert [row.ref for row in report.iterations if row.file_count] == ["@3", "@6", "@9", "@11"]
    assert not any(row.open for row in report.iterations)
    repo.snap("fsck")


def test_a_failure_stays_failed_when_files_change_and_says_so(agent, repo):
    agent.write("b", "perhaps a fix")
    verdict = agent.session.report().verdict
    assert (verdict.state, verdict.reasons) == ("failed", ("1 file changed since: b",))
    assert "FAILED: 1 failed, 1 passed, but 1 file changed since: b" in repo.snap("report").out
