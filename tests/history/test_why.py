import pytest

from tests.steps.agent import Agent
from tests.support import BRIEF, refusal

pytestmark = pytest.mark.slow


@pytest.fixture
def commit(repo, session):
    repo.sh("echo mine >> a")
    made = repo.commit("add a line")
    session.save(session.draft(BRIEF), unattended=True), session.post()
    return made


@pytest.mark.parametrize("target", ["HEAD", "a", "a:2"])
def test_a_commit_a_file_and_a_line_lead_to_the_reasoning(snaps, commit, target):
    why = snaps.why(target)
    assert (why.commit, why.session, why.goal) == (commit, "S", "Make login survive a lost token.")
    assert why.decided[0].reason == "a second failure is never transient"


def test_what_no_session_made_says_so(repo, snaps, commit):
    assert (snaps.why("a:1").subject, snaps.why("a:1").session) == ("first", None)
    assert "none that was recorded" in repo.snap("why", "c", cwd="d").out


def test_uncommitted_lines_and_commits_of_an_open_session(repo, snaps, commit):
    snaps.pre("T", message="the new goal")
    repo.sh("echo newer >> a")
    why = snaps.why("a:3")
    assert (why.commit, why.session, why.goal) == (None, "T", "the new goal")
    repo.commit("not in any snapshot yet")
    assert snaps.why("a:3").session == "T"


def test_it_still_answers_after_an_amend_and_a_rebase(repo, snaps, commit):
    repo.snap("install", "git")
    repo.git("commit", "-q", "--amend", "-m", "reworded")
    repo.sh(
        "git switch -qc base HEAD~; echo x > b; git commit -qam base; git switch -q main; git rebase -q base"
    )
    why = snaps.why("a:2")
    assert (why.subject, why.session) == ("reworded", "S") and "session S" in repo.git("log", "-1")


def test_it_answers_without_notes(repo, snaps, commit):
    repo.git("update-ref", "-d", "refs/notes/snapshots")
    assert snaps.why(commit).session == "S"


@pytest.mark.parametrize("target", ["nothing", "a:99", "a:0", "--all"])
def test_unknown_targets_are_refused(snaps, commit, target):
    refusal("target-not-found", snaps.why, target)


def test_work_that_was_committed_after_the_post_leads_to_its_session(repo):
    session = repo.snaps.pre("night")
    repo.sh("echo agent >> a; echo agent >> b")
    session.post()
    repo.git("commit", "-qm", "by hand", "a")
    assert (repo.snaps.why("a:2").session, repo.snaps.why("HEAD").session) == ("night", "night")
    repo.snaps.pre("morning")
    repo.sh("echo own >> d/c; git commit -qam both")
    answers = [repo.snaps.why(target).session for target in ("b:2", "d/c:2", "HEAD", "a:1")]
    assert answers == ["night", "morning", "morning", None]


def test_it_names_the_turn_and_only_here_its_prompt(repo, session):
    repo.turn("S", "echo 'the first line' >> a", "write one")
    repo.turn("S", "echo 'the second line' >> a", "write two")
    for _ in ("uncommitted", "committed"):
        answers = [repo.snaps.why(f"a:{line}") for line in (1, 2, 3)]
        assert [(why.turn, why.prompt) for why in answers] == [
            (None, None),
            ("S/@1", "write one"),
            ("S/@2", "write two"),
        ]
        repo.commit("both")
    assert "write two" in repo.snap("why", "a:3").out
    session.post()
    repo.snaps.apply(session.plan_push())
    repo.git("push", "-q", "origin", "main")
    other = repo.clone("other")
    other.snaps.fetch()
    assert (other.snaps.why("a:2").turn, other.snaps.why("a:2").prompt) == ("S/@1", None)


def work(repo, name, script):
    session = repo.snaps.pre(name)
    repo.sh(script)
    session.post()


@pytest.mark.parametrize(
    "combine",
    [
        "git switch -q main; git merge -q --squash job; git commit -qm squashed; git branch -qD job",
        "GIT_SEQUENCE_EDITOR='sed -i.old 2s/pick/fixup/' git rebase -qi main",
    ],
)
def test_after_a_squash_each_line_leads_to_its_own_session(repo, combine):
    repo.snap("install", "git")
    repo.git("switch", "-qc", "job")
    work(repo, "one", "echo 'the first line' >> a; git commit -qam one")
    work(repo, "two", "echo 'the second line' >> a")
    repo.sh(f"echo 'written by hand' >> a; git commit -qam two; {combine}")
    assert [repo.snaps.why(f"a:{line}").session for line in (2, 3, 4)] == ["one", "two", None]
    whole = repo.snaps.why("HEAD")
    assert (whole.session, [other.session for other in whole.candidates]) == (None, ["two", "one"])


def test_equal_work_and_chance_matches_are_only_candidates(repo):
    for name in ("one", "two"):
        work(repo, name, "echo 'the very same line' >> a")
        repo.git("checkout", "-q", "a")
    work(repo, "dropped", "printf 'something else\\n}\\n' >> b")
    repo.sh("echo 'the very same line' >> a; printf 'b\\nby hand\\n}\\n' > b; git commit -qam mine")
    for target, expected in (("a:2", ["two", "one"]), ("b:3", ["dropped"])):
        why = repo.snaps.why(target)
        assert (why.session, [other.session for other in why.candidates]) == (None, expected)
    assert "not certain" in repo.snap("why", "a:2").out


def test_a_session_that_only_merged_a_line_did_not_write_it(repo):
    session = repo.snaps.pre("merger")
    other = repo.clone("other", source=str(repo.path))
    other.sh("echo 'a line from elsewhere' >> a; git commit -qam theirs")
    repo.git("pull", "-q", "--ff-only", str(other.path), "main")
    session.post()
    why = repo.snaps.why("a:2")
    assert (why.session, why.candidates) == (None, ())


def test_a_missing_list_of_commits_to_ignore_does_not_stop_blame(repo, snaps, commit):
    repo.git("config", "blame.ignoreRevsFile", "missing")
    repo.sh("git mv a 'é \"b'; git commit -qm moved")
    assert (snaps.why('é "b:2').commit, snaps.why('é "b:2').session) == (commit, "S")


def test_of_two_agents_in_one_tree_it_names_the_one_that_wrote_the_line(repo):
    first, second = Agent(repo), Agent(repo, "second")
    first.prompt("first task"), second.prompt("second task")
    first.write("a", "a\nthe first agent's line\n"), second.write("b", "b\nthe second agent's line\n")
    first.stop(), second.stop()
    repo.write("d/c", "d/c\na person's own line\n")
    repo.commit("all of it")
    answers = [repo.snaps.why(f"{path}:2") for path in ("a", "b", "d/c")]
    assert [why.prompt for why in answers] == ["first task", "second task", None]
    assert answers[2].session is None


def test_an_iteration_goes_by_its_number_in_the_run(repo):
    loop = 'for n in 1 2; do git snap pre i$n; echo "line number $n" >> a; git commit -qam $n; '
    loop += "git snap post; done"
    repo.snap("run", "-s", "night", "--", "sh", "-c", loop)
    answers = [repo.snaps.why(target) for target in ("a:2", "HEAD")]
    assert [(why.session, why.turn, why.candidates) for why in answers] == [
        ("i1", "night/@1", ()),
        ("i2", "night/@2", ()),
    ]


def test_a_session_that_squashes_is_not_taken_for_the_author(repo):
    repo.git("switch", "-qc", "job")
    work(repo, "writer", "echo 'the line that was written' >> a; git commit -qam one; git switch -q main")
    work(repo, "squasher", "git merge -q --squash job; git commit -qm squashed")
    why = repo.snaps.why("a:2")
    assert why.session != "squasher" and "writer" in (
        why.session,
        *(other.session for other in why.candidates),
    )


FORGET = "git branch -qD job; git reflog expire --expire=now --all; git gc -q --prune=now"
EARLIER = "GIT_AUTHOR_DATE='2020-01-01T00:00Z' git commit -qam theirs"


def test_a_squasher_is_not_named_when_the_writers_commits_are_gone(repo):
    repo.git("switch", "-qc", "job")
    work(repo, "writer", "echo 'the line that was written' >> a; git commit -qam one; git switch -q main")
    work(repo, "squasher", f"git merge -q --squash job; git commit -qm squashed; {FORGET}")
    why = repo.snaps.why("a:2")
    assert (why.session, {other.session for other in why.candidates}) == (None, {"writer", "squasher"})


@pytest.mark.parametrize(
    "taking",
    [
        "git merge -q --squash job; git commit -qm mine; git branch -qD job",
        "git checkout -q job -- a",
        f"git merge -q --squash job; git commit -q --no-edit; {FORGET}",
        f"git commit -q --allow-empty -m other; git cherry-pick job; {FORGET}",
    ],
)
def test_a_session_that_takes_an_unrecorded_commit_is_not_its_author(repo, taking):
    repo.sh(f"git switch -qc job; echo 'a line by a person' >> a; {EARLIER}; git switch -q main")
    work(repo, "taker", f"{taking}; echo 'a line of its own' >> b")
    assert [repo.snaps.why(target).session for target in ("a:2", "b:2")] == [None, "taker"]


def test_a_session_that_squashes_its_own_commits_is_their_author(repo):
    script = "git switch -qc job; echo 'a line of its own' >> a; git commit -qam one; git switch -q main"
    work(repo, "S", f"{script}; git merge -q --squash job; git commit -qm all; git branch -qD job")
    assert repo.snaps.why("a:2").session == "S"


def test_a_persons_line_in_a_file_that_the_agent_wrote_too_is_not_the_agents(repo):
    agent = Agent(repo)
    agent.prompt("the task")
    agent.shell("echo 'a line by the agent' >> a")
    repo.sh("echo 'a line by a person' >> a")
    agent.shell("echo 'one more by the agent' >> a")
    agent.stop()
    assert [repo.snaps.why(f"a:{line}").prompt for line in (2, 3, 4)] == ["the task", None, "the task"]


def test_it_names_the_turn_inside_a_submodule(repo, snaps):
    repo.sh('git -c protocol.file.allow=always submodule add -q "$PWD/../origin.git" sub; git commit -qm sub')
    snaps.pre("S")
    commit = "git -C sub -c user.name=T -c user.email=t@example.invalid commit -qam"
    repo.turn("S", f"echo 'the first line' >> sub/a; {commit} one", "write one")
    repo.turn("S", "echo 'the second line' >> sub/a", "write two")
    answers = [snaps.why(f"sub/a:{line}") for line in (1, 2, 3)]
    assert [(why.turn, why.prompt) for why in answers] == [
        (None, None),
        ("S/@1", "write one"),
        ("S/@2", "write two"),
    ]


def test_an_uncommitted_file_leads_to_the_turn_that_wrote_what_is_uncommitted(repo):
    agent = Agent(repo)
    agent.prompt("the task")
    agent.shell("echo 'a committed line' >> a; git commit -qam one; echo 'an open line' >> b")
    agent.stop()
    repo.sh("echo 'a line by a person' >> a")
    assert (repo.snaps.why("b").commit, repo.snaps.why("b").prompt) == (None, "the task")
    assert repo.snaps.why("a").session is None


def test_an_edit_between_an_agents_turns_is_not_its_own(repo):
    agent = Agent(repo)
    agent.prompt(), agent.stop()
    repo.sh("echo 'a line by a person' >> a")
    agent.prompt(), agent.stop()
    assert repo.snaps.why("a:2").session is None


@pytest.mark.parametrize(
    ("keeping", "applying"),
    [
        ("git diff >../p; git checkout -q a", "git apply ../p"),
        ("git stash -q", "git stash pop"),
        ("git stash -q", "git checkout stash -- a; git stash drop"),
        ("git stash -q", "git show stash:a >a"),
    ],
)
def test_an_agent_that_applies_a_change_is_only_a_candidate(repo, keeping, applying):
    repo.sh(f"echo 'a line by a person' >> a; {keeping}")
    agent = Agent(repo)
    agent.prompt("the task")
    agent.shell(applying)
    agent.shell("echo 'a line by the agent' >> a")
    agent.stop()
    repo.commit("both")
    why = repo.snaps.why("a:2")
    assert (why.session, [other.session for other in why.candidates]) == (None, [agent.session.name])
    assert repo.snaps.why("a:3").prompt == "the task"


def test_an_agents_own_stash_and_patch_are_its_work(repo):
    agent = Agent(repo)
    agent.prompt("the task")
    patch = "git apply <<E\n--- a/b\n+++ b/b\n@@ -1 +1,2 @@\n b\n+a line in a patch\nE"
    for command in ("echo 'a line by the agent' >> a", "git stash -q", "git stash pop", patch):
        agent.shell(command)
    agent.stop()
    assert [repo.snaps.why(target).prompt for target in ("a:2", "b:2")] == ["the task"] * 2


def test_a_session_that_had_the_line_and_put_it_away_is_a_candidate(repo):
    writer = repo.snaps.pre("writer")
    repo.sh("echo 'the line that was written' >> a; git snap checkpoint; git stash -q")
    writer.post()
    work(repo, "taker", "git stash pop -q; echo 'a line of its own' >> b; git commit -qam mine")
    why = repo.snaps.why("a:2")
    assert (why.session, {other.session for other in why.candidates}) == (None, {"writer", "taker"})
    assert repo.snaps.why("b:2").session == "taker"


@pytest.mark.parametrize("renamer", ["S", "T"])
def test_to_rename_a_file_is_not_to_write_its_lines(repo, session, renamer):
    repo.turn("S", "seq -f 'the line number %g' 9 >old")
    if renamer == "T":
        session.post()
        session = repo.snaps.pre("T")
    repo.turn(renamer, "mv old new; echo 'added with the move' >>new")
    session.post()
    for _ in ("uncommitted", "committed"):
        turns = [repo.snaps.why(f"new:{line}").turn for line in (2, 10)]
        assert turns == ["S/@1", "S/@2" if renamer == "S" else "T/@1"]
        repo.sh("git add new; git commit -q --allow-empty -m Squashed")


def test_work_amended_into_an_older_commit_leads_to_its_session(repo):
    repo.sh("echo 'written by hand' >>a; git commit -qam mine --date='1 hour ago'")
    work(repo, "S", "echo 'written in the session' >>a")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    assert [repo.snaps.why(f"a:{line}").session for line in (2, 3)] == [None, "S"]


def test_an_abandoned_attempt_is_not_taken_for_the_one_that_wrote_the_same(repo):
    base = repo.git("rev-parse", "HEAD").strip()
    for number, name in enumerate(("first", "second")):
        repo.git("switch", "-qc", name, base)
        agent = Agent(repo, name)
        agent.prompt()
        agent.write("new.py", "the one obvious line\n")
        agent.shell(f"git add new.py; git commit -qm {name}" + " --date=2020-01-01T00:00" * (not number))
        agent.stop()
        agent.session.post()
    for target in ("HEAD", "new.py:1"):
        why = repo.snaps.why(target)
        assert (why.session, why.candidates) == (agent.session.name, ())
    assert [session.name for session in repo.snaps.branch_report(base).sessions] == [agent.session.name]


@pytest.mark.parametrize("hooks", [True, False])
def test_an_abandoned_attempt_is_not_named_for_what_a_shell_did_again(repo, hooks):
    base = repo.git("rev-parse", "HEAD").strip()
    for name in ("first", "second"):
        repo.git("switch", "-qc", name, base)
        script = f"echo the one obvious line >new.py; git add new.py; git commit -qm {name}; sleep 1"
        if hooks:
            agent = Agent(repo, name)
            agent.prompt(), agent.shell(script), agent.stop(), agent.session.post()
        else:
            repo.snap("run", "-s", name, "--", "sh", "-c", f"git snap pre; {script}; git snap post")
    why = repo.snaps.why("new.py:1")
    assert (why.session, len(why.candidates)) == (None, 2)
    behind = [session.name for session in repo.snaps.branch_report(base).sessions]
    assert behind == [agent.session.name if hooks else "second"]


def test_an_agent_that_squashes_a_branch_leaves_the_credit_with_its_writer(repo):
    script = "echo the one obvious line >new.py; git add new.py; git commit -qm new; sleep 1"
    work(repo, "writer", f"git switch -qc job; {script}")
    repo.git("switch", "-q", "main")
    agent = Agent(repo)
    agent.prompt(), agent.shell("git merge -q --squash job; git commit -qm all"), agent.stop()
    assert repo.snaps.why("new.py:1").session == "writer"
