import shlex

import pytest

from gitsnap.store.session import StoredSession
from tests.steps.agent import Agent
from tests.support import refusal

pytestmark = pytest.mark.slow


@pytest.fixture
def day(repo, session):
    repo.turn("S", "echo retry >>a", "add a retry")
    repo.turn("S", "echo two >d/new; git add d; git commit -qm 'Add new'", "write new")
    repo.write("b", "by hand\n")
    session.checkpoint(message="wip: by hand")
    repo.turn("S", "echo a >a", "take it out")
    return session


def refs(rows):
    return [row.ref for row in rows]


def test_rows_are_newest_first_and_each_ref_selects_its_row(repo, day):
    rows = repo.snap("log", "--json").json
    assert [(r["ref"], r["kind"], r["label"], r["files"], r["insertions"], r["deletions"]) for r in rows] == [
        ("@3", "turn", "take it out", ["a"], 0, 1),
        ("wip: by hand", "checkpoint", "wip: by hand", ["b"], 1, 1),
        ("@2", "turn", "write new", ["d/new"], 1, 0),
        ("@1", "turn", "add a retry", ["a"], 1, 0),
    ]
    assert [day.show(row["ref"]).id for row in rows] == [row["id"] for row in rows]
    assert rows[2]["commits"][0].endswith(" Add new") and "steps" not in rows[0]
    assert shlex.quote("wip: by hand") in repo.snap("log").out


def test_search_paths_and_patches(repo, day):
    assert refs(day.log(search="retry")) == ["@3", "@1"]
    assert [row["ref"] for row in repo.snap("log", "--json", "--", ".", cwd="d").json] == ["@2"]
    assert day.log(patches=True)[0].patch == day.diff("@3").decode()
    assert "+retry" in repo.snap("log", "-p", "-Sretry").out
    assert "No row matches" in repo.snap("log", "-S", "nowhere").err
    refusal("bad-path", day.log, paths=["../elsewhere"])


def test_undone_follows_undos_redos_and_rewinds(repo, snaps, day):
    def undone():
        return refs(row for row in day.log() if row.undone)

    undo = snaps.apply(day.plan_undo("@2"))
    assert undone() == ["@2"]
    snaps.apply(day.plan_undo(undo.operation))
    assert undone() == []
    snaps.apply(day.plan_rewind("@3"))
    assert undone() == ["@3"]


def test_steps_have_owners_and_are_searched(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.write("draft", "a lost idea\n")
    agent.shell("rm draft")
    repo.write("b", "mine\n")
    agent.shell("seq 2 >a")
    (row,) = agent.session.log(steps=True)
    assert row.open and row.files == ("a", "b")
    assert [(s.ref, s.owner, s.files, s.insertions) for s in row.steps] == [
        ("@1.1", "agent", ("draft",), 1),
        ("@1.2", "agent", ("draft",), 0),
        ("@1.3", "outside", ("b",), 1),
        ("@1.4", "agent", ("a",), 2),
    ]
    assert refs(agent.session.log(steps=True, search="lost idea")[0].steps) == ["@1.1", "@1.2"]


def test_an_iteration_says_what_it_did(repo):
    loop = """git snap pre one; echo 1 >>a; git commit -qam 'Count to one'; git snap post
        git snap pre two -m 'the second'; echo 2 >>b; git commit -qam 'Count on'; git snap post"""
    repo.snap("run", "-s", "night", "--", "sh", "-ec", loop)
    assert [(row.ref, row.id, row.label, row.files) for row in repo.snaps.session("night").log()] == [
        ("@2", "two", "the second", ("b",)),
        ("@1", "one", "Count to one", ("a",)),
    ]
    rows = repo.snaps.session("night").report().iterations
    assert [row.label for row in rows] == ["Count to one", "the second"]
    assert {info.name: info.task for info in repo.snaps.overview(full=True)}["one"] == "Count to one"


def test_rows_follow_a_new_run_and_a_new_setting(repo):
    repo.sh("echo local.ini >.gitignore; git add .; git commit -qm rules; echo 1 >local.ini")
    agent = Agent(repo)
    agent.prompt()
    agent.write("local.ini", "2\n")
    agent.stop()
    assert [(row.tests, row.flags) for row in agent.session.log()] == [(None, ())]
    agent.session.test(["false"])
    assert not agent.session.log()[0].tests.success
    repo.git("config", "snap.protect", "local.ini")
    assert [flag["code"] for flag in repo.snap("log", "--json").json[0]["flags"]] == ["ignored-changed"]


def test_remembered_rows_equal_fresh_ones_and_go_with_a_purge(repo, day):
    repo.turn("S", lambda: day.test(["sh", "-c", "echo '1 passed in 0.1s'"]), "a private prompt")
    cache = repo.git_path("gitsnap/log.cache")
    fresh = day.log()
    assert b"a private prompt" in cache.read_bytes() and day.log() == fresh
    day.checkpoint(message="one more")
    assert day.log()[1:] == fresh
    repo.snaps.apply(day.plan_purge(records=[fresh[0].id]))
    assert not cache.exists() and len(day.log()) == len(fresh) and cache.exists()
    day.purge()
    assert not cache.exists()


def test_a_remembered_log_follows_the_session_that_is_meant(repo, session):
    def heading(*args, **variables):
        first, again = (repo.snap("log", *args, env=variables).out for _ in range(2))
        assert first == again
        return first.partition("\n")[0]

    assert heading() == "Session S"
    repo.snap("pre", "T")
    assert heading() == "Session T; also open: S"
    assert heading(GIT_SNAP_SESSION="S") == heading("S") == "Session S; also open: T"
    repo.snap("post", "-s", "S")
    assert heading() == "Session T"


def test_the_forms_that_go_past_click_print_the_same(repo, day):
    repo.git("config", "log.date", "unix")
    repo.turn("S", "echo needle >found")
    for args in (["log"], ["log", "-S", "needle"], ["log", "-S", "no such text"]):
        quick, parsed = repo.snap(*args), repo.snap(*args, "--")
        assert (quick.out, quick.err) == (parsed.out, parsed.err)
        assert ("@4" in quick.out) == ("no such text" not in args)


def test_a_row_has_its_own_commits_however_many_came_before(repo, session):
    commit = "git commit -q --allow-empty -m"
    repo.turn("S", f"for n in $(seq 15); do {commit} $n; done")
    repo.turn("S", f"{commit} one; {commit} two")
    repo.turn("S", f"{commit} amended --amend")
    subjects = [[text.split()[1] for text in row.commits] for row in session.log()]
    assert subjects == [["amended"], ["one", "two"], [str(n) for n in range(1, 16)]]


def test_a_labelled_checkpoint_has_its_own_run_and_flags(repo, session):
    def run(passed):
        session.test(["sh", "-c", f"cat a >/dev/null; echo '{passed} passed in 0.1s'"])

    repo.write("uv.lock", "1\n")
    run(3)
    session.checkpoint(message="tested before")
    repo.write("pytest.ini", "[pytest]\n")
    session.checkpoint(message="tested after")
    run(4)
    repo.turn("S", "echo 2 >uv.lock")
    repo.write("a", "untested\n")
    session.checkpoint(message="untested")
    rows = [
        (row.tests and row.tests.summary.passed, row.verdict.state, [flag.code for flag in row.flags])
        for row in reversed(session.log())
    ]
    assert rows == [
        (3, "passed", ["dependencies-changed"]),
        (4, "passed", ["test-config-changed"]),
        (None, "stale", ["dependencies-changed"]),
        (None, "stale", []),
    ]
    repo.turn("S", lambda: (run(4), repo.write("a", "edited after the run\n")))
    assert "4 passed (stale)" in repo.snap("log").out


def test_diff_names_the_protected_files_that_it_cannot_show(repo):
    repo.write(".env", "KEY=1\n")
    agent = Agent(repo)
    agent.prompt()
    agent.write(".env", "KEY=2\n")
    agent.stop()
    agent.prompt()
    agent.write("a", "plain\n")
    for selector in ("@1", "@1.1"):
        done = repo.snap("diff", selector)
        assert done.out == "" and f".env changed in {selector}" in done.err
    assert repo.snap("diff", "@2").err == ""


def test_an_iteration_is_the_same_in_show_log_and_the_report(repo, snaps):
    loop = "git snap pre one; git mv a moved; git commit -qm 'Move it'; git snap post"
    repo.snap("run", "-s", "night", "--", "sh", "-ec", loop)
    night = snaps.session("night")
    shown, (row,) = night.show("@1"), night.log()
    assert (shown.kind, shown.id, shown.message, shown.paths) == (
        "iteration",
        row.id,
        "Move it",
        ("a", "moved"),
    )
    assert repo.snap("show", "night/@1").out.startswith("iteration one")
    assert (night.show("one/post").id, night.report().iterations[0].file_count) == (
        shown.after,
        len(row.files),
    )
    snaps.apply(night.plan_undo("@1"))
    for command in (["log"], ["report"], ["report", "--markdown"]):
        assert "undone" in repo.snap(*command, "night").out


def test_a_pass_that_clears_no_failure_says_which_stands(repo):
    loop = "git snap pre one; git snap test -- false; git snap test -- true; git snap post"
    repo.snap("run", "-s", "night", "--", "sh", "-c", loop)
    for command in ("log", "report"):
        assert "passed (failed: `false` failed in @1" in repo.snap(command, "night").out
    assert "The verdict here is failed: `false` failed in " in repo.snap("report", "night", "--html").out


def test_a_search_is_right_whatever_the_last_log_was_of(repo, snaps, day):
    day.log()
    repo.turn("S", "echo retry >>b", "since the last log")
    assert refs(day.log(search="retry")) == refs(day.log(search="retry")) == ["@4", "@3", "@1"]
    other = snaps.pre("T")
    repo.turn("T", "echo retry >>d/c")
    assert [row.files for row in other.log(search="retry")] == [("d/c",)]
    agent = Agent(repo)
    agent.prompt()
    agent.write("draft", "retry\n")
    for _ in range(2):
        assert [row.files for row in agent.session.log(search="retry") if row.open] == [("draft",)]


def test_line_counts_are_gits_whether_or_not_the_turn_stored_them(repo, session):
    repo.turn("S", "seq 50 >c; printf '\\0' >binary; echo more >>a")
    repo.turn("S", "mv c moved; echo 51 >>moved; rm b")
    repo.turn("S", "seq 300000 >large")
    rows = session.log()
    for row in rows:
        counts = [line.split("\t") for line in repo.git("diff", "--numstat", *row.trees).splitlines()]
        sums = [sum(int(count[side].replace("-", "0")) for count in counts) for side in (0, 1)]
        assert [len(row.files), row.insertions, row.deletions] == [len(counts), *sums]
    with repo.opened() as opened:
        stored = StoredSession.load(opened, "S")
        assert [stored.annex(row.id).counted for row in rows] == [(), rows[1].trees, rows[2].trees]
