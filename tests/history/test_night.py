"""The walk through a night that docs/history.md shows."""

import json
import re
import sys

import pytest

from tests.test_docs import blocks

TESTS = """\
import unittest
from shop import total

class Total(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(total([2, 3]), 5)
"""
LOOP = """
import pathlib, subprocess, gitsnap

snaps = gitsnap.Snapshots()
for n in range(1, 17):
    session = snaps.pre(f"night-{n}")
    pathlib.Path(f"part{n}.py").write_text(f"N = {n}\\n")
    if n == 11:
        pathlib.Path("shop.py").write_text("total = max\\n")
    subprocess.run(f"git add shop.py part{n}.py; git commit -qm 'Add part {n}' -m 'Its reason.'", shell=True)
    session.post()
"""


@pytest.mark.slow
def test_from_a_night_to_a_pull_request(repo):
    repo.write("shop.py", "total = sum\n")
    repo.write("test_shop.py", TESTS)
    repo.write(".gitignore", "__pycache__\n")
    repo.commit("A shop")
    repo.sh("git switch -qc work; echo mine >>a; echo note >todo")
    repo.snap("run", "-s", "night", "-m", "Split the shop", "--", sys.executable, "-c", LOOP)
    files, (refs, state) = repo.files(), repo.users_state()
    walk = blocks("history.md", "sh")[0]
    assert len(walk.splitlines()) <= 6
    said = repo.sh(walk)

    assert "First to fail, after 6 runs: @11  Add part 11" in said
    assert {path: file for path, file in repo.files().items() if "__pycache__" not in path} == files
    refs_now, state_now = repo.users_state()
    assert state_now == state and set(refs.split("\n")) < set(refs_now.split("\n"))
    kept = [n for n in range(1, 17) if n not in (4, 11, 15)]
    commits = repo.git("log", "--reverse", "--format=%an|%s|%b", "main..morning").split("\n\n")
    assert [commit.strip() for commit in commits] == [f"Tester|Add part {n}|Its reason." for n in kept]
    assert repo.git("diff", "--name-only", "main", "morning").split() == sorted(f"part{n}.py" for n in kept)
    text = said[said.index("# Split the shop") :]
    assert "13 commits from 1 recorded session" in text and "Add part 16" in text and "part 11" not in text
    repo.assert_healthy()


SUITE = "".join(f"def test_{name}():\n    assert {name}() == {n}\n\n\n" for n, name in enumerate("abcdefgh"))
REMOVAL = "sed -i '/^def test_{0}/,+3d' test_all.py"


@pytest.fixture
def suite(repo):
    repo.write("test_all.py", SUITE)
    repo.commit("A suite")
    repo.git("switch", "-qc", "work")


def night(repo, *scripts):
    loop = "".join(f"git snap pre n{n}; {script}; git snap post; " for n, script in enumerate(scripts, 1))
    repo.snap("run", "-s", "night", "--", "sh", "-c", loop)


def flagged(repo, base):
    report = repo.snaps.branch_report(base, "HEAD")
    assert not report.unrecorded_commits
    return {session.name: [flag.at for flag in session.flags] for session in report.sessions}


@pytest.mark.slow
def test_a_branchs_report_has_the_flags_of_iterations_that_made_no_commit(repo, suite):
    first, second = (f"echo 'the line for {name}' >>{name}; git commit -qam {name}" for name in "ab")
    night(repo, REMOVAL.format("a"), first, REMOVAL.format("d"), second, REMOVAL.format("g"))
    assert flagged(repo, "main") == {"night": ["@1", "@3"]}
    assert flagged(repo, "HEAD~") == {"night": ["@3"]}
    repo.sh("git reset -q --soft main; git commit -qam Squashed")
    assert flagged(repo, "main") == {"night": ["@1", "@3", "@5"]}


@pytest.mark.slow
def test_a_branchs_report_has_a_session_whose_work_another_committed(repo, suite):
    for name, script in (("one", REMOVAL.format("a")), ("two", "echo more >>a; git commit -qam Both")):
        session = repo.snaps.pre(name)
        repo.turn(name, script)
        session.post()
    assert flagged(repo, "main") == {"one": ["@1"], "two": []}


@pytest.mark.slow
def test_a_branchs_report_has_a_session_that_only_removed_a_test(repo, suite):
    adding = "printf 'def test_more():\\n    assert more()\\n' >>test_all.py"
    for name, script in (("given-up", REMOVAL.format("d")), ("one", adding), ("two", REMOVAL.format("d"))):
        session = repo.snaps.pre(name)
        repo.turn(name, script)
        session.post()
        repo.sh("git checkout -q ." if name == "given-up" else ":")
    repo.commit("Both")
    assert flagged(repo, "main") == {"one": [], "two": ["@1"]}


@pytest.mark.slow
def test_a_false_pass_shows_in_later_iterations_and_to_bisect(repo):
    repo.write("test_shop.py", TESTS)
    repo.write("shop.py", "total = sum\n")
    repo.commit("A shop")
    tests = ("python3", "-B", "-m", "unittest")
    skip = "sed -i 's/^class/@unittest.skip(\"\")\\n&/' test_shop.py"
    scripts = (":", "echo 'total = max' >shop.py", skip, "echo >b")
    more = "\nclass More(unittest.TestCase):\n    def test_more(self): pass\n"
    repo.write("test_more.py", f"import unittest\n{more}")
    night(repo, *(f"{script}; git snap test -- {' '.join(tests)} 2>/dev/null" for script in scripts))

    repo.snap("report", "n1", "--check")
    report = repo.snap("report", "n4", "--check", "--json", code=1).json
    assert report["verdict"]["state"] == "doubtful"
    assert [flag["at"] for flag in report["flags"]] == ["night/@3"]
    said = repo.sh(f"git snap bisect night --yes -- {' '.join(tests)}")
    assert "tests were changed: test_shop.py" in said and "--tests-from pre" in said


@pytest.mark.slow
def test_two_dots_join_selectors(repo):
    night(repo, "echo >one", "echo >two", "echo >three")
    for word, names in {
        "@2..@3": ["three", "two"],
        "night/@2...@2": ["two"],
        "@3..": ["three"],
        "..@1": ["one"],
        "n1..n2": ["one", "two"],
    }.items():
        assert repo.sh(f"git snap diff {word} --name-only 2>/dev/null").split() == names
    assert "includes the change of @2" in repo.sh("git snap diff @2..@3 2>&1")
    assert repo.snap("report", "@2..@3", "--json").json["filesAdded"] == ["three", "two"]


@pytest.mark.slow
def test_a_range_of_iterations_has_the_commits_and_runs_of_them_all(repo, suite):
    work = "echo {0} >>a; git commit -qam {0}; git snap test -- {1}"
    night(
        repo, work.format("one", "true"), work.format("two", "false"), work.format("three", "false"), "true"
    )
    session = repo.snaps.session("night")
    for start, end, subjects, refs in (
        ("@1", "@3", ["three", "two", "one"], ["@1", "@2", "@3"]),
        ("@2", "@4", ["three", "two"], ["@2", "@3", "@4"]),
        ("@3", "last", ["three"], ["@3", "@4"]),
    ):
        report = session.report(start, end)
        assert (report.session, report.verdict.state, report.overlapping_sessions) == ("night", "failed", ())
        assert [commit.split()[1] for commit in report.commits] == subjects
        assert [row.ref for row in report.iterations] == refs
    assert "undo night/@2" in session.report_html("@1", "@3")


@pytest.mark.slow
def test_the_test_run_before_a_loop_does_not_take_its_place(repo):
    repo.snap("test", "--", "true")
    night(repo, "echo more >>a; git snap test -- false || true")
    text = repo.snap("report").out
    assert text.startswith("Session night\n")
    assert "broke the tests" in text
    assert "Overlap" not in text


def test_a_report_up_to_now_has_its_commits(repo):
    session = repo.snaps.pre("day")
    repo.sh("echo more >>a; git commit -qam More")
    assert session.report("pre").commit_count == 1


@pytest.mark.slow
def test_undo_does_not_take_a_renamed_file_for_undone(repo):
    night(repo, "seq 20 >new; seq 30 40 >small", "mv new moved; seq 30 99 >grown; rm small")
    refused = repo.sh("git snap undo @1 --yes 2>&1 || echo refused")
    assert "renamed to moved since" in refused and "refused" in refused
    assert "undone" not in repo.snap("log").out
    assert "gone already: small" in repo.sh("git snap undo @1 --yes -- small 2>&1")
    repo.sh("git snap undo @2 --yes; git snap undo @1 --yes; test ! -e new -a ! -e moved")


@pytest.mark.slow
def test_the_test_run_before_a_loop_is_no_author_of_its_lines(repo):
    repo.snap("test", "--", "true")
    night(repo, "echo 'a line of the night' >new")
    assert repo.snaps.why("new:1").turn == "night/@1"


@pytest.mark.slow
def test_a_morning_test_run_leaves_the_night_in_reach(repo):
    loop = "git snap pre one; echo x >made; git snap test -- true; git snap post"
    repo.snap("run", "-s", "night", "--", "sh", "-c", loop)
    repo.sh("git snap test -- true; git snap log")
    said = repo.sh("git snap report --check")
    assert "Session night" in said and re.search(r"tests ran since, in session \S+: passed", said)
    assert "@1" in repo.sh("git snap log")
    assert "+x" in repo.sh("git snap diff @1") and "+x" in repo.sh("git snap diff pre last")
    repo.sh("git snap keep --branch morning --yes")
    assert repo.git("show", "morning:made").strip() == "x"

    said = repo.sh("git snap test -- false || true; git snap report --check || echo refused")
    assert "Session night" in said and "DOUBTFUL" in said and "refused" in said

    repo.write("later", "y\n")
    assert "Session night" not in repo.sh("git snap report")
    assert "@1" not in repo.sh("git snap checkpoint -m Later >/dev/null; git snap log")


@pytest.mark.slow
def test_testing_again_after_an_undo_leaves_the_night_in_reach(repo):
    night(repo, "echo 1 >one", "echo 2 >two", "echo 3 >three")
    repo.sh("git snap test -- true; git snap undo @2 --yes; echo mine >mine; git snap test -- true")
    assert "@3" in repo.sh("git snap log")
    assert "mine" in repo.sh("git snap diff pre last")
    assert "+1" in repo.sh("git snap diff ..@1") and "mine" not in repo.sh("git snap diff @3..")
    repo.sh("git snap undo @3 --yes; git snap keep --branch morning --yes")
    assert repo.git("diff", "--name-only", "main", "morning").split() == ["one"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["{test}; git snap post", "git snap post; {test}"])
def test_an_iterations_report_has_the_loops_numbers_and_runs(repo, ending):
    repo.write("test_shop.py", TESTS), repo.write(".gitignore", "__pycache__\n")
    ending = ending.format(test=f"git snap test -- {sys.executable} -B -m unittest 2>&1")
    loop = f'for f in sum max min; do git snap pre n-$f; echo "total = $f" >shop.py; {ending}; done; true'
    repo.snap("run", "-s", "night", "--", "sh", "-c", loop)
    second, third = (repo.snap("report", at).out for at in ("@2", "@3"))
    assert second.startswith("Session night, @2") and "broke in @2" in second and "newly failing" in second
    assert "FAILED" in third and "newly failing" not in third
    assert "broke in @2\n" in third and "<- broke" not in third
    assert "FAILED" in repo.snap("report", "@1..@2").out
    assert repo.snap("report", "@1", "--check").code == 0


@pytest.mark.slow
def test_one_script_serves_two_nights(repo):
    for name in ("mon", "tue"):
        repo.snap("run", "-s", name, "--", "sh", "-c", "git snap pre; echo x >>a; git snap post")
    assert {session.name for session in repo.snaps.sessions()} == {"mon", "mon-1", "tue", "tue-1"}


@pytest.mark.slow
def test_a_post_after_a_refused_pre_does_not_end_the_run(repo):
    repo.sh("git snap pre taken; git snap post")
    once = "git snap pre taken; echo x >>a; git snap test -- true; git snap post; "
    repo.snap("run", "-s", "night", "--", "sh", "-c", once * 2)
    assert {session.name for session in repo.snaps.sessions()} == {"taken", "night"}
    assert "Session night" in repo.sh("git snap report --check")


@pytest.mark.slow
def test_keep_lists_what_was_undone_in_part(repo):
    night(repo, "echo 1 >one; echo 2 >two")
    assert repo.sh("git snap undo @1 --yes -- two 2>&1").startswith("Undo night/@1 ")
    assert "Dropped or undone: part of @1" in repo.sh("git snap keep --branch morning --yes 2>&1")


@pytest.mark.slow
def test_an_earlier_test_run_that_is_closed_later_is_no_overlap(repo):
    repo.snap("test", "--", "true")
    (earlier,) = repo.snaps.sessions()
    night(repo, "echo 1 >one")
    repo.snap("post", earlier.name)
    assert "Overlap" not in repo.sh("git snap report night; git snap report night/@1")


@pytest.mark.slow
def test_a_bare_undo_takes_the_loops_iteration_for_its_own(repo):
    hook = """echo '{{"session_id": "s", "cwd": ".", "hook_event_name": "{}"}}' | git snap hook claude"""
    night(repo, f"{hook.format('UserPromptSubmit')}; echo 1 >one; {hook.format('Stop')}")
    said = repo.sh("git snap undo --all --yes 2>&1")
    assert "delete  one" in said and "goes back" not in said


@pytest.mark.slow
@pytest.mark.parametrize("output", [">'the [1].log' 2>&1", "| tee 'the [1].log'"])
def test_a_runs_own_log_is_no_part_of_its_work(repo, output):
    loop = "for n in 1 2; do git snap pre; echo x >f$n; git snap test -- echo ok; git snap post; done"
    repo.sh(f"git snap run -s night -- sh -c '{loop}' {output}")
    assert "the log of a run" in repo.sh("git snap report --check")
    assert [file["path"] for file in json.loads(repo.sh("git snap report --json"))["files"]] == ["f1", "f2"]
    repo.sh("git snap undo @1 --yes; git snap rewind pre --yes; test ! -e f2; grep ok 'the [1].log'")
    repo.sh("rm *.log; git snap pre later; echo mine >'the [1].log'")
    assert [file["path"] for file in json.loads(repo.sh("git snap report --json"))["files"]] == [
        "the [1].log"
    ]


@pytest.mark.slow
def test_an_iteration_is_not_undone_on_a_branch_that_lacks_it(repo, suite):
    night(repo, "echo more >>a; git commit -qam More")
    refused = repo.sh("git switch -q main; git snap undo @1 --yes 2>&1 || true")
    assert "git switch work" in refused and "undone" not in repo.snap("log").out


@pytest.mark.slow
def test_a_nights_pass_does_not_hold_after_an_undo(repo):
    night(repo, "echo 1 >one", "git snap test -- test -e one")
    said = repo.sh("git snap bisect --yes -- true; git snap report --check; git snap undo @1 --yes")
    report = repo.snap("report", "--check", code=1)
    assert "taken back since" in report.out
    repo.sh(f"{said.splitlines()[-1]} --yes; git snap report --check")


@pytest.mark.slow
def test_restores_that_came_back_leave_a_nights_pass(repo):
    night(repo, "echo 1 >one", "git snap test -- test -e one")
    repo.sh("echo mine >notes; git snap bisect --yes -- test ! -e one")
    assert "undo" not in repo.sh("git snap report --check")
    said = repo.sh("echo more >>notes; git snap undo @1 --yes")
    assert "before an undo" in repo.sh("git snap test --at @1 --yes -- true; git snap report")
    repo.sh(f"{said.splitlines()[-1]} --yes; git snap report --check")


@pytest.mark.slow
def test_a_test_run_after_an_undo_keeps_the_reports_warning(repo):
    night(repo, "echo 1 >one", "git snap test -- true")
    repo.sh("git snap undo @1 --yes; git snap test -- true")
    said = repo.sh("git snap report --check")
    assert "Session night" in said and "before an undo" in said and "tests ran since" in said


@pytest.mark.slow
def test_bisect_does_not_advise_the_option_that_it_was_given(repo):
    night(repo, "echo 1 >one")
    said = repo.sh("git snap bisect --yes --tests-from last -- false 2>&1 || true")
    assert "fails already" in said and "add --tests-from" not in said and "125" in said


@pytest.mark.slow
def test_the_test_run_before_a_loop_is_not_credited_with_it(repo):
    repo.snap("test", "--", "true")
    night(repo, "echo more >>a; git commit -qam More; git snap test -- false || true")
    (row,) = (line for line in repo.snap("list").out.splitlines() if re.match(r"\d{8}-", line))
    assert "closed" in row and "passed" in row and "More" not in row
    assert "broke in @1" in repo.snap("report").out


CLAIMING = """
import json, os, subprocess, sys

def tell(event, **more):
    payload = json.dumps(dict(more, hook_event_name=event, session_id=str(os.getpid()), cwd=os.getcwd()))
    subprocess.run(["git", "snap", "hook", "claude"], input=payload, text=True)

tell("SessionStart", source="startup"), tell("UserPromptSubmit", prompt="Go on")
subprocess.run(sys.argv[1] + "; git snap test -- test ! -e broken", shell=True)
tell("Stop", last_assistant_message="All tests pass."), tell("SessionEnd")
"""


@pytest.mark.slow
def test_a_branchs_report_has_only_the_claims_that_bear_on_it(repo, suite, tmp_path):
    (tmp_path / "agent.py").write_text(CLAIMING)
    works = ("echo first line >one", "echo second line >broken", "true", "echo fourth line >four")
    night(repo, *(f"{sys.executable} {tmp_path}/agent.py '{work}'" for work in works))
    repo.sh("git snap keep --branch all --yes; git snap keep --branch mended --drop @2 --yes")
    for branch, claims in (("all", ["@2", "@4"]), ("mended", [])):
        (session,) = repo.snaps.branch_report("main", branch).sessions
        assert [flag.at for flag in session.flags] == claims


@pytest.mark.slow
def test_a_page_in_the_work_tree_hides_no_run_from_the_branch(repo, suite):
    night(repo, "echo 1 >one", "echo 2 >two")
    repo.sh("git snap report --html >night.html; git snap keep -b kept --drop @2 --yes; rm one two")
    repo.sh("git switch -q kept; git snap test -- true")
    assert "Last run of true on exactly these files" in repo.snap("report", "work..kept").out
    repo.sh("echo other >night.html; git snap test -- false || true")
    assert [run.success for run in repo.snaps.branch_report("work", "kept").tip_runs] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("closed", [False, True])
def test_a_branch_keeps_the_flag_of_a_commit_that_was_undone_only_in_the_work_tree(repo, suite, closed):
    session = repo.snaps.pre("S")
    repo.turn("S", REMOVAL.format("a") + "; git commit -qam Remove")
    if closed:
        session.post()
    repo.snap("undo", "S/@1", "--yes")
    if not closed:
        session.post()
    repo.sh("echo more >more; git add more; git commit -qm More")
    (flag,) = repo.snaps.branch_report("main", "work").sessions[0].flags
    assert flag.code == "test-removed" and "undone" not in flag.message
    repo.commit("Put it back")
    assert not repo.snaps.branch_report("main", "work").sessions[0].flags


@pytest.mark.slow
def test_why_names_the_iteration_that_amended_a_commit(repo, suite):
    night(
        repo,
        "echo the first line >new; git add new; git commit -qm New; sleep 1",
        "echo the second line >>new; git commit -qa --amend --no-edit",
    )
    assert [repo.snaps.why(f"new:{line}").turn for line in (1, 2)] == ["night/@1", "night/@2"]
    whole = repo.snaps.why("HEAD")
    assert (whole.session, [other.session for other in whole.candidates]) == ("n2", ["n1"])


@pytest.mark.slow
def test_ranges_in_keep_undo_and_report(repo, suite):
    night(repo, *(f"echo {n} >f{n}" for n in range(1, 5)))
    session = repo.snaps.session("night")
    for spec, dropped in (("@2..@3", "23"), ("night/@3..", "34"), ("..@2", "12")):
        assert session.plan_keep("kept", drop=[spec]).dropped == tuple(f"@{n}" for n in dropped)
    assert "write: @2..@3" in repo.snap("keep", "-b", "kept", "--drop", "@3..@2", code=2).err
    assert "has no @9" in repo.snap("keep", "-b", "kept", "--drop", "@3..@9", code=1).err
    assert "git snap undo @4 && git snap undo @3" in repo.snap("undo", "@3..@4", code=2).err
    repo.snap("keep", "-b", "kept", "--drop", "@2..@3", "--yes")
    assert repo.git("diff", "--name-only", "work", "kept").split() == ["f1", "f4"]
    assert repo.snap("report", "work...kept").out == repo.snap("report", "work..kept").out
