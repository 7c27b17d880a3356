import pytest

from tests.steps.agent import Agent
from tests.support import BRIEF, refusal


@pytest.fixture
def day(repo, snaps):
    """With the last line of `a` and the file `notes` uncommitted before pre."""
    repo.sh("seq 30 >a; git commit -qam lines; echo dirty >>a; echo mine >notes")
    return snaps.pre("S", message="A goal")


def keep(repo, session, *drop):
    plan = session.plan_keep("kept", drop=drop)
    repo.snaps.apply(plan)
    return plan


def lines(repo):
    return [line for line in repo.git("show", "kept:a").split("\n") if not line.isdigit()]


def test_what_was_dirty_dropped_or_undone_is_left_out(repo, snaps, day):
    for line, word in ((2, "two"), (10, "ten"), (20, "twenty"), (25, "more")):
        repo.turn("S", f"sed -i s/^{line}$/{word}/ a; echo {word} >>notes", f"write {word}")
    snaps.apply(day.plan_undo("@3", paths=["a"]))
    snaps.apply(day.plan_undo("@4"))
    files, state = repo.files(), repo.users_state()[1]
    refused = repo.snap("keep", "--branch", "kept", code=1)
    assert "write ten" in refused.out and "kept" not in repo.git("branch")
    plan = keep(repo, day, "@2")
    assert lines(repo) == ["two"] and "notes" not in repo.paths_in("kept")
    assert repo.git("log", "--format=%an %cn %s", "main..kept") == "Tester Tester write two"
    assert plan.dropped == ("@2", "@4") and [item.path for item in plan.left_out] == ["a", "notes"]
    assert (repo.files(), repo.users_state()[1]) == (files, state)
    refusal("branch-exists", day.plan_keep, "kept")
    refusal("bad-name", day.plan_keep, "a..b")
    refusal("bad-usage", day.plan_keep, "other", drop=["pre"])
    assert snaps.fsck().problems == ()
    repo.assert_healthy()


@pytest.mark.parametrize("first", ["echo 1 >b", "rm b; mkdir x", "echo 1 >new"])
def test_a_turn_that_needs_a_dropped_one_is_refused(repo, day, first):
    repo.turn("S", first)
    repo.turn("S", "echo 2 >b; echo 2 >new")
    assert "@2 needs @1" in refusal("conflict", day.plan_keep, "kept", drop=["@1"]).message


def test_a_dropped_edit_stays_out_of_a_file_that_is_renamed_later(repo, snaps):
    repo.sh("seq 30 >old; git rm -q a; git add .; git commit -qm lines")
    session = snaps.pre("S")
    for script in ("sed -i s/^2$/two/ old", "sed s/^9$/nine/ old >a; rm old", "sed -i s/^20$/twenty/ a"):
        repo.turn("S", script)
    keep(repo, session, "@1")
    assert lines(repo) == ["nine", "twenty"] and "old" not in repo.paths_in("kept")


def test_a_dropped_file_does_not_come_back_under_another_name(repo, day):
    repo.turn("S", "seq 50 90 >made")
    repo.turn("S", "mv made moved")
    assert "@2 needs @1" in refusal("conflict", day.plan_keep, "kept", drop=["@1"]).message


def test_the_plan_names_a_turn_that_was_rolled_back_between_turns(repo, snaps):
    repo.sh("seq 30 >a; git commit -qam lines")
    session = snaps.pre("S")
    repo.turn("S", "sed -i s/^2$/good/ a; git commit -qam good")
    repo.turn("S", "sed -i s/^9$/bad/ a; git commit -qam bad")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.turn("S", "sed -i s/^20$/later/ a")
    (warning,) = session.plan_keep("kept").warnings
    assert warning.startswith("@2 is kept, though its change to a") and warning.endswith("--drop @2")
    assert keep(repo, session, "@2").warnings == () and lines(repo) == ["good", "later"]


def test_a_file_does_not_replace_a_folder_that_stays(repo, day):
    repo.turn("S", "rm -r d")
    repo.turn("S", "echo file >d")
    assert "@2 needs @1" in refusal("conflict", day.plan_keep, "kept", drop=["@1"]).message


def test_rewriting_a_dirty_line_is_refused(repo, day):
    repo.turn("S", "sed -i s/dirty/cleaner/ a")
    assert "uncommitted before pre" in refusal("conflict", day.plan_keep, "kept").message


def test_an_edit_between_turns_goes_along_only_where_needed(repo, day):
    repo.sh("echo hand >b; echo hand >d/c")
    repo.turn("S", "echo agent >>b")
    plan = keep(repo, day)
    assert repo.git("diff", "--name-only", "main", "kept") == "b" and "takes along" in plan.warnings[0]


@pytest.mark.parametrize(
    ("script", "left_out"),
    [
        ("git add -A; git commit -qm all", ".env"),
        ("git add -f local.ini", "local.ini"),
        (": >.gitignore", "local.ini"),
        ("mv notes moved; echo more >>moved", "moved"),
        ("cp notes copied", "copied"),
    ],
)
def test_a_private_file_that_a_turn_only_brings_out_stays_out(repo, snaps, script, left_out):
    repo.sh("echo local.ini >.gitignore; git add .; git commit -qm rules; git branch start; touch empty")
    repo.sh("echo CANARY 1 >.env; echo CANARY 2 >local.ini; (echo CANARY; seq 30) >notes")
    session = snaps.pre("S")
    repo.turn("S", f"{script}; touch new")
    repo.turn("S", f"echo later >>{left_out}; echo agent >b")
    plan = keep(repo, session)
    assert "CANARY" not in repo.git("log", "-p", "start..kept") and "new" in repo.paths_in("kept")
    assert left_out in [item.path for item in plan.left_out]


def test_the_users_lines_are_taken_out_of_a_file_that_the_agent_changed_too(repo):
    repo.sh("seq 30 >a; git commit -qam lines")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("sed -i s/^2$/two/ a; echo agent >b")
    repo.sh("sed -i s/^15$/mine/ a; echo mine >b")
    agent.shell("sed -i s/^29$/late/ a; echo again >b")
    agent.stop()
    plan = keep(repo, agent.session)
    assert lines(repo) == ["two", "late"] and [item.path for item in plan.left_out] == ["a"]
    assert plan.warnings == ("@1 also holds others' changes to b",)


def test_a_step_can_be_dropped_from_an_open_turn(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo one >one")
    repo.write("b", "mine\n")
    agent.shell("echo three >three")
    assert keep(repo, agent.session, "@1.1").dropped == ("@1.1",)
    assert repo.git("diff", "--name-only", "main", "kept") == "three"
    repo.assert_healthy()


def test_a_branchs_report_draws_on_all_its_sessions_and_no_prompt(repo, snaps):
    repo.git("switch", "-qc", "topic")
    first = snaps.pre("one", message="First <goal>")
    repo.turn("one", "echo 1 >a; git commit -qam 'Change a'", "a private prompt")
    first.post()
    second = snaps.pre("two")
    repo.sh("echo 2 >b; git commit -qam 'Change b'")
    second.save(second.draft(BRIEF), unattended=True)
    second.test(["true"])
    second.post()
    text = repo.snap("report", "main..", "--markdown").out
    for said in (
        "First \\<goal\\>",
        "lost token",
        "races with logout",
        "exactly these files: passed",
        "Change a",
    ):
        assert said in text
    assert "private prompt" not in text
    repo.sh("echo 3 >d/c; git commit -qam 'By hand'")
    text = repo.snap("report", "main..topic").out
    assert "No verdict on these files" in text and "By hand (from no recorded session)" in text
    refusal("target-not-found", snaps.branch_report, "nowhere")
    refusal("no-commits", snaps.branch_report, "topic", "main")


@pytest.mark.slow
def test_a_branchs_report_gives_the_runs_on_its_very_files(repo, snaps):
    session = snaps.pre("S")
    for script in ("echo bad >a", "echo good >a"):
        repo.turn("S", script)
        session.test(["sh", "-c", "grep -q good a # CANARY"])
    session.post()
    keep(repo, session, "@2")
    text = repo.snap("report", "main..kept").out
    assert "on exactly these files: failed" in text and "CANARY" not in text
    repo.git("switch", "-qf", "kept")
    repo.snap("test", "--", "true")
    assert [run.success for run in snaps.branch_report("main", "kept").tip_runs] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("committed", [False, True])
def test_a_pass_on_a_submodules_uncommitted_files_is_not_the_branchs(repo, snaps, committed):
    repo.sh('git -c protocol.file.allow=always submodule add -q "$PWD/../origin.git" sub; git commit -qm sub')
    session = snaps.pre("S")
    repo.turn("S", "echo outer >a; echo fix >sub/a" + "; git -C sub commit -qam fix" * committed)
    session.test(["grep", "-q", "fix", "sub/a"])
    session.post()
    keep(repo, session)
    report = snaps.branch_report("main", "kept")
    assert report.sessions[0].on_tip == bool(report.tip_runs) == committed


def test_a_submodules_files_are_in_the_log_and_not_in_the_branch(repo, snaps):
    repo.sh('git -c protocol.file.allow=always submodule add -q "$PWD/../origin.git" sub; git commit -qm sub')
    session = snaps.pre("S")
    repo.turn("S", "echo outer >a; echo inner >sub/a")
    assert session.log()[0].files == ("a", "sub/a")
    plan = keep(repo, session)
    assert repo.git("diff", "--name-only", "main", "kept") == "a" and plan.left_out == ()
    assert "submodule" in plan.warnings[0]
    assert session.test_at("pre", ["grep", "-qx", "a", "sub/a"]).success and repo.read("sub/a") == "inner\n"


@pytest.mark.slow
def test_the_plan_warns_of_dropped_work_in_a_linked_commit(repo, snaps):
    repo.sh('git -c protocol.file.allow=always submodule add -q "$PWD/../origin.git" sub; git commit -qm sub')
    session = snaps.pre("S")
    repo.turn("S", "echo bad >sub/a")
    repo.turn("S", "echo good >sub/b; git -C sub commit -qam both; git commit -qam link")
    repo.turn("S", "echo late >sub/a")
    assert "dropped or undone of @1;" in session.plan_keep("kept", drop=["@1"]).warnings[-1]
    assert len(session.plan_keep("kept", drop=["@3"]).warnings) == 1


@pytest.fixture
def private(repo):
    repo.sh("printf 'local.ini\\nout/\\n' >.gitignore; git add .; git commit -qm rules; mkdir out")
    repo.sh(
        "echo CANARY=first-secret >.env; echo CANARY 2 >local.ini; echo CANARY third >out/key; cp a out/a"
    )


@pytest.mark.parametrize("source", [".env", "local.ini"])
def test_a_copy_of_a_private_file_stays_out(repo, snaps, private, source):
    session = snaps.pre("S")
    repo.turn("S", f"cp {source} copy; mv a moved; echo built >new; cp new out/new")
    repo.turn("S", "echo later >>copy")
    plan = keep(repo, session)
    assert "CANARY" not in repo.git("log", "-p", "main..kept") and {"moved", "new"} <= {
        *repo.paths_in("kept")
    }
    assert [item.path for item in plan.left_out] == ["copy"] and plan.warnings == ()


@pytest.mark.parametrize(
    ("script", "source"),
    [
        ("cat .env >>b", ".env"),
        ("cp local.ini b", "local.ini"),
        ("cp out/key c", "out/key"),
        ("mv .env c", ".env"),
    ],
)
def test_the_plan_shows_private_content_that_would_be_committed(repo, snaps, private, script, source):
    session = snaps.pre("S")
    repo.turn("S", script)
    (warning,) = session.plan_keep("kept").warnings
    assert warning.startswith(f"@1 may commit content of {source},")


def test_the_plan_shows_an_ignored_file_that_was_moved(repo, snaps, private):
    repo.sh("sleep 0.1")
    session = snaps.pre("S")
    repo.turn("S", "mv out/key c; mv a renamed")
    (warning,) = session.plan_keep("kept").warnings
    assert warning.startswith("@1 commits c, older than the session")


def test_the_plan_knows_a_protected_file_that_has_changed_since(repo, private):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("cat .env >>b; echo other >.env")
    agent.stop()
    assert "content of .env" in agent.session.plan_keep("kept").warnings[0]


def test_a_branchs_report_has_no_flag_of_a_dropped_turn(repo, snaps):
    repo.sh("seq 30 >uv.lock; git add .; git commit -qm lock")
    session = snaps.pre("S")
    for script in ("sed -i s/^2$/two/ uv.lock", "sed -i s/^20$/twenty/ uv.lock", "echo 1 >pytest.ini"):
        repo.turn("S", script)
    session.post()
    keep(repo, session, "@1", "@3")
    assert [flag.at for flag in session.report().flags] == ["@1", "@2", "@3"]
    assert [flag.at for flag in snaps.branch_report("main", "kept").sessions[0].flags] == ["@2"]


def test_a_prompt_that_holds_a_secret_becomes_no_commit_message(repo, day):
    repo.turn("S", "echo 1 >new", "log in with ghp_" + "q7Rk2LmZ9xTb4VnW8cYd3HsJ6fPa1GeU5oNi")
    assert "github-token" in keep(repo, day).warnings[0]
    assert repo.git("log", "-1", "--format=%B", "kept").strip() == "Change new"


@pytest.mark.parametrize("later", ["s/^bad$/2/", "s/^bad$/worse/"])
def test_a_dropped_step_needs_nothing_and_brings_nothing_back(repo, snaps, later):
    repo.sh("seq 30 >a; git commit -qam lines")
    session = snaps.pre("S")
    repo.turn("S", "sed -i s/^2$/bad/ a")
    repo.turn("S", f"sed -i {later} a; echo new >new")
    snaps.apply(session.plan_undo("@2", paths=["a"]))
    keep(repo, session, "@1")
    assert repo.git("diff", "--name-only", "main", "kept") == "new"


@pytest.mark.slow
def test_several_commits_of_a_turn_all_title_its_commit(repo, session):
    def turn(*messages):
        repo.turn("S", "; ".join(f"echo 1 >>a; git commit -qam '{message}'" for message in messages))

    turn("One", "Two")
    turn("Three\n\nWhy", "Four")
    turn("x" * 40, "y" * 40, "z")
    assert [commit.message for commit in keep(repo, session).commits] == [
        "One; Two",
        "Three; Four\n\nThree\n\nWhy\n\nFour",
        f"{'x' * 40}, and 2 more commits\n\n{'x' * 40}\n\n{'y' * 40}\n\nz",
    ]


@pytest.mark.slow
def test_a_message_names_no_commit_that_the_branch_lacks(repo, session):
    first = repo.git("rev-parse", "HEAD")
    repo.turn("S", "echo 1 >a; git commit -qam A --date=2001-01-01T00:00:00")
    repo.turn("S", "git revert --no-edit HEAD")
    repo.turn("S", "echo 1 >b; git commit -qam B; echo 1 >d/c; git commit -qam C")
    repo.turn("S", "git revert --no-edit HEAD")
    repo.turn("S", f'echo 2 >a; git commit -qam "After $(git rev-parse --short=8 HEAD~4) and {first}"')
    kept = repo.snaps.apply(session.plan_keep("kept")).commits
    assert [repo.git("log", "-1", "--format=%B", one.oid).strip() for one in kept] == [
        c.message for c in kept
    ]
    assert kept[1].message.endswith(f"This reverts commit {kept[0].oid}.")
    assert kept[3].message.endswith('This reverts commit "C".')
    assert kept[4].message == f"After {kept[0].oid[:8]} and {first}"


@pytest.mark.slow
@pytest.mark.parametrize("then", ["true", "GIT_COMMITTER_NAME=Other git rebase -qf --rebase-merges main"])
def test_a_branchs_report_knows_a_merge_that_the_session_made(repo, then):
    repo.sh("git switch -qc theirs; echo 1 >b; git commit -qam theirs; git switch -qc topic main")
    session = repo.snaps.pre("S")
    repo.sh(f"echo 1 >a; git commit -qam mine; git pull -q --no-rebase --no-edit . theirs; {then}")
    session.post()
    assert [one.partition(" ")[2] for one in repo.snaps.branch_report("main").unrecorded_commits] == [
        "theirs"
    ]


def test_a_commit_whose_changes_are_all_left_out_lends_no_message(repo, snaps):
    session = snaps.pre("S")
    commit_a = "echo bad >>a; git commit -qam 'Edit a'"
    repo.turn("S", f"{commit_a}; echo 1 >>b; git commit -qam 'Edit b'", "both")
    repo.turn("S", "echo bad >>d/c; git commit -qam 'Edit c'; touch new", "the prompt")
    snaps.apply(session.plan_undo("@1", paths=["a"]))
    snaps.apply(session.plan_undo("@2", paths=["d/c"]))
    assert [commit.message for commit in keep(repo, session).commits] == ["Edit b", "the prompt"]


@pytest.mark.slow
@pytest.mark.parametrize("path", ["day.html", "b"])
def test_a_page_of_prompts_stays_out(repo, day, path):
    repo.turn("S", "git commit -qm one --allow-empty; echo 1 >one", "CANARY")
    repo.turn("S", f"git snap report S --html >{path}; touch empty.html", "page")
    repo.turn("S", f"cp {path} copy.txt", "copy")
    repo.turn("S", f"echo real >{path}", "replace")
    assert "CANARY" in repo.read("copy.txt")
    plan = keep(repo, day)
    assert "CANARY" not in repo.git("log", "-p", "main..kept")
    assert [commit.files for commit in plan.commits] == [("one",), ("empty.html",), (path,)]
    assert "prompts" in {item.path: item.reason for item in plan.left_out}["copy.txt"]


@pytest.mark.slow
def test_the_plan_names_discarded_work_that_a_dropped_step_does_not_bring_back(repo):
    agent = Agent(repo)
    agent.prompt()
    for command in ("echo work >>a; echo work >new", "git reset --hard; git clean -f", "echo 1 >>b"):
        agent.shell(command)
    agent.stop()
    (warning,) = agent.session.plan_keep("kept", drop=["@1.2"]).warnings
    assert warning.startswith("@1 discarded its own change to a")
    for drop in (["@1.1"], ["@1.1", "@1.2"]):
        assert agent.session.plan_keep("kept", drop=drop).warnings == ()


@pytest.mark.slow
def test_an_agents_personal_file_stays_out(repo, day):
    repo.turn("S", "mkdir .claude; echo CANARY >.claude/settings.local.json; echo 1 >one", "one")
    repo.turn("S", "echo CANARY >>.claude/settings.local.json; echo 2 >two", "two")
    plan = keep(repo, day)
    assert "CANARY" not in repo.git("log", "-p", "main..kept")
    assert [commit.files for commit in plan.commits] == [("one",), ("two",)]
    assert ".claude/settings.local.json" in [item.path for item in plan.left_out]


@pytest.mark.slow
def test_what_a_push_would_hold_back_stays_out_of_the_branch(repo, snaps):
    repo.sh("echo notes.md >.gitignore; echo host >db.ini; git add .; git commit -qm rules")
    repo.sh("git update-index --skip-worktree db.ini")
    session = snaps.pre("S")
    private = [".notes.md.swp", "db.ini", "dump.sql", "excluded", "notes.md~"]
    for text in ("private", "private too"):
        repo.turn("S", f"echo {text} | tee -a {' '.join(private)}; echo code >>a; echo code >>a.orig")
    repo.sh("echo dump.sql >>.git/info/exclude; git config snap.exclude excluded")
    plan = keep(repo, session)
    assert [item.path for item in plan.left_out] == private
    assert [commit.files for commit in plan.commits] == [("a", "a.orig")] * 2
    assert "private" not in repo.git("log", "-p", "main..kept")


@pytest.mark.slow
@pytest.mark.parametrize("rule_returns", [True, False])
def test_a_version_that_missed_its_filter_is_in_no_commit(repo, snaps, rule_returns):
    for side in ("clean", "smudge"):
        repo.git("config", f"filter.rot.{side}", "tr a-z n-za-m")
    repo.sh("echo '*.enc filter=rot' >.gitattributes; echo old >v.enc; git add .; git commit -qm vault")
    session = snaps.pre("S")
    repo.turn("S", "echo '* text=auto' >.gitattributes; echo plain | tee v.enc new.enc")
    repo.turn("S", "echo plain | tee -a v.enc new.enc")
    if rule_returns:
        repo.turn("S", "git checkout -q .gitattributes")
    plan = keep(repo, session)
    assert "plain" not in repo.git("log", "-p", "main..kept")
    assert [item.path for item in plan.left_out] == ([] if rule_returns else ["new.enc", "v.enc"])
    assert repo.git("show", "kept:v.enc").split() == (["cynva"] * 2 if rule_returns else ["byq"])


@pytest.mark.slow
def test_a_saved_log_is_warned_of(repo, day):
    repo.turn("S", "echo 1 >b", "a prompt that is private")
    repo.turn("S", "git snap log >turns.txt")
    warning = "@2 commits turns.txt, which holds a prompt, as git snap prints it"
    assert warning in keep(repo, day, "@1").warnings


def upstream(repo, date="--date=2020-01-01T00:00"):
    """Make a branch `up` with a colleague's commit, and return a session with one unhooked round of work."""
    repo.sh(
        "seq 30 >a; git commit -qam lines; git switch -qc up; sed -i s/^2$/theirs/ a; echo theirs >new;"
        f"git add .; git commit -qm theirs --author='Bob <bob@example.invalid>' {date}; git switch -q main"
    )
    session = repo.snaps.pre("S")
    repo.sh("sed -i s/^10$/first/ a; git commit -qam first")
    session.checkpoint(message="first")
    return session


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--rebase", "--no-rebase --no-edit"])
def test_what_a_pull_brought_stays_out_without_hooks(repo, how):
    session = upstream(repo)
    repo.sh(f"sed -i s/^20$/second/ a; git commit -qam second; git pull -q {how} . up; echo 1 >mine")
    session.checkpoint(message="second")
    plan = keep(repo, session)
    assert lines(repo) == ["first", "second"] and plan.warnings == ()
    assert repo.git("diff", "--name-only", "kept~", "kept").split() == ["a", "mine"]
    assert [item.path for item in plan.left_out] == ["a", "new"]


@pytest.mark.slow
def test_a_pulled_commit_that_may_be_the_rounds_own_is_kept_with_a_warning(repo):
    session = upstream(repo, "--date=2099-01-01T00:00")
    repo.git("pull", "-q", "--rebase", ".", "up")
    session.checkpoint(message="second")
    (warning,) = keep(repo, session).warnings
    assert lines(repo) == ["theirs", "first"] and "commits that it did not make" in warning


@pytest.mark.slow
def test_an_earlier_rounds_side_branch_is_kept_where_it_is_merged(repo, snaps):
    session = snaps.pre("S")
    repo.sh("git switch -qc side; echo 1 >new; git add .; git commit -qm new; git switch -q main; sleep 1")
    session.checkpoint(message="first")
    repo.git("merge", "-q", "side")
    session.checkpoint(message="second")
    keep(repo, session)
    assert "new" in repo.paths_in("kept")


@pytest.mark.slow
@pytest.mark.parametrize("drop", [(), ("@1",)])
def test_a_commit_message_that_holds_a_secret_is_neither_used_nor_cited(repo, session, drop):
    token = "ghp_" + "q7Rk2LmZ9xTb4VnW8cYd3HsJ6fPa1GeU5oNi"
    repo.turn("S", f"echo 1 >a; git commit -qam 'Use {token}'", "log in")
    repo.turn("S", 'echo 1 >b; git commit -qam "After $(git rev-parse HEAD)"')
    plan = keep(repo, session, *drop)
    assert token not in repo.git("log", "kept")
    assert drop or ("github-token" in plan.warnings[0] and plan.commits[0].message == "log in")


@pytest.mark.slow
@pytest.mark.parametrize(("then", "message"), [("true", "Work"), ("git checkout side -- a", "Side; Work")])
def test_a_commit_on_another_branch_lends_its_message_only_with_its_change(repo, then, message):
    repo.sh("seq 30 >a; git commit -qam lines")
    agent = Agent(repo)
    agent.prompt()
    repo.sh("git switch -qc side; sed -i s/^2$/side/ a; git commit -qam Side; git switch -q main")
    agent.shell(f"{then}; echo work >>a; git commit -qam Work")
    agent.stop()
    assert [commit.message for commit in keep(repo, agent.session).commits] == [message]


@pytest.mark.slow
def test_a_cited_hash_is_renamed_as_the_plan_shows_but_not_in_a_link(repo, session):
    repo.turn("S", "echo 1 >a; git commit -qam One")
    old = repo.git("rev-parse", "HEAD")
    links = f"https://example.invalid/compare/main...{old} logs/{old[:7]}.txt own/repo@{old}"
    repo.turn("S", f"echo 1 >b; git commit -qam 'After {old[:9]}. See {links}'")
    assert session.plan_keep("kept", drop=["@1"]).commits[0].message == f'After "One". See {links}'
    repo.git("config", "user.name", "Another")
    assert keep(repo, session).commits[1].message == f"After <new hash of @1>. See {links}"
    new = repo.git("rev-parse", "kept~")
    assert repo.git("log", "-1", "--format=%s", "kept") == f"After {new[:9]}. See {links}"


@pytest.mark.slow
@pytest.mark.parametrize(("drop", "message"), [("@1.1", "Two"), ("@1.2", "One; Two")])
def test_a_subject_goes_with_the_last_of_its_commits_changes(repo, drop, message):
    repo.sh("seq 30 >a; git commit -qam lines")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("sed -i s/^2$/x/ a; git commit -qam One")
    agent.shell("sed -i s/^10$/x/ a"), agent.shell("sed -i s/^20$/x/ a; git commit -qam Two")
    agent.stop()
    assert keep(repo, agent.session, drop).commits[0].message == message


@pytest.mark.slow
def test_no_git_is_asked_about_commits_that_lie_under_their_turns_head(repo, session, tmp_path):
    for name in "ab":
        repo.turn("S", f"echo 1 >{name}; git commit -qam {name}")
    repo.snap("keep", "--branch", "kept", "--dry-run", env={"GIT_TRACE": str(tmp_path / "trace")})
    trace = (tmp_path / "trace").read_text()
    assert "diff-tree" in trace and "rev-list --ignore-missing --stdin\n" not in trace
