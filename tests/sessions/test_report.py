import pytest

from gitsnap.model.base import duration_text
from tests.support import refusal


def subjects(report):
    return [commit.partition(" ")[2] for commit in report.commits]


def test_uncommitted_adds_edits_and_deletions_are_reported(repo, session):
    repo.sh("printf '1\\n2\\n' > new; echo more >> a; rm b")
    live, report = session.report(), session.post()
    assert (report.files_added, report.files_modified, report.files_deleted) == (("new",), ("a",), ("b",))
    assert (report.insertions, report.deletions, report.open, live.open) == (3, 1, False, True)
    assert live.files == report.files
    assert session.diff().decode() == repo.git("diff", "snapshots/S/pre", "snapshots/S/post") + "\n"


def test_reading_an_open_session_writes_no_object(repo, session):
    repo.write("new", "only read\n")
    assert session.report().files_added == ("new",) and b"+only read" in session.diff()
    assert not repo.has_blob("only read\n")


def test_what_was_dirty_before_is_not_credited(repo, snaps):
    repo.write("a", "dirty\n")
    session = snaps.pre("S")
    commit = repo.commit("only commits it")
    report = session.post()
    assert (report.files, report.commits) == ((), (f"{commit[:7]} only commits it",))
    assert report.head_move.by_own_commits


def test_a_rename_has_both_names(repo, session):
    repo.git("mv", "a", "e")
    assert session.post().to_json()["filesRenamed"] == [{"from": "a", "to": "e"}]


def test_switching_to_an_old_branch_brings_no_commits(repo, snaps):
    repo.sh("git switch -qc old; git commit -q --allow-empty -m older; git switch -q main")
    session = snaps.pre("S")
    repo.git("switch", "-q", "old")
    report = session.post()
    assert (report.commit_count, report.head_move.from_branch, report.head_move.to_branch) == (
        0,
        "main",
        "old",
    )
    assert "HEAD      moved from main @" in repo.snap("report").out


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_a_pull_brings_no_commits_but_its_merge(repo, snaps, how):
    repo.sh("echo earlier > earlier; git add -A; git commit -qm before-the-session")
    session = snaps.pre("S")
    repo.clone("other").sh("echo theirs > b; git commit -qam theirs; git push -q")
    repo.sh(f"echo mine > a; git commit -qam mine; git pull -q --no-edit {how}")
    report = session.post()
    assert report.commits == tuple(
        repo.git("log", "--format=%h %s", "--grep=^mine", "--grep=^Merge").split("\n")
    )
    assert not report.head_move.by_own_commits


def test_amended_and_reset_commits_count_as_they_stand(repo, session):
    repo.sh("for m in one two; do git commit -q --allow-empty -m $m; done; git push -q")
    session.checkpoint()
    repo.sh(
        "git commit -q --allow-empty --amend -m second; git commit -q --allow-empty -m gone; "
        "git reset -q HEAD~"
    )
    repo.sh("git switch -qc side; git commit -q --allow-empty -m aside; git switch -q main")
    assert subjects(session.post()) == ["aside", "second", "one"]


def test_commits_are_found_without_a_reflog_or_with_false_dates(repo, snaps):
    session = snaps.pre("dated")
    repo.git(
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        "old",
        env=dict.fromkeys(("GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"), "2001-01-01T00:00:00"),
    )
    assert subjects(session.post()) == ["old"]
    repo.sh("git config core.logAllRefUpdates false; rm -r .git/logs")
    session = snaps.pre("bare")
    repo.commit("unlogged")
    assert subjects(session.post()) == ["unlogged"]


def test_notes_show_each_commits_session(repo, snaps):
    session = snaps.pre("S", message="the goal")
    repo.commit("one"), repo.commit("two")
    session.post()
    notes = repo.git("log", "--notes=snapshots", "--format=%s: %N").split("\n")
    uid = snaps.sessions()[0].uid
    assert [line for line in notes if line] == [
        f"{m}: session S [{uid}] the goal" for m in ("two", "one")
    ] + ["first: "]
    assert repo.git("rev-list", "--count", "refs/notes/snapshots") == "1"


def test_key_files_and_ignored_artifacts(repo, snaps):
    repo.sh("echo .aiwg > .gitignore; mkdir .aiwg; for f in kept edited gone; do echo 1 > .aiwg/$f; done")
    session = snaps.pre("S")
    repo.sh(
        "touch .aiwg/kept; echo 2 > .aiwg/edited; rm .aiwg/gone; echo 1 > .aiwg/new; echo {} > package.json"
    )
    report = session.post().to_json()
    assert [report[f"aiwgArtifacts{what}"] for what in ("Created", "Updated", "Deleted")] == [
        [".aiwg/new"],
        [".aiwg/edited"],
        [".aiwg/gone"],
    ]
    assert report["keyFilesChanged"] == report["filesAdded"] == ["package.json"]


def test_a_file_that_outgrew_the_limit_is_skipped_and_not_deleted(repo, snaps):
    repo.sh("git config snap.maxFileSize 1k; echo small > grows")
    session = snaps.pre("S")
    repo.write("grows", "x" * 2000)
    report = session.post()
    assert (report.files, report.skipped_changed, report.skipped[0].size) == ((), ("grows",), 2000)


def test_overlapping_sessions_are_named(snaps):
    snaps.pre("earlier").post()
    first, second = snaps.pre("first"), snaps.pre("second")
    assert (first.post().overlapping_sessions, second.post().overlapping_sessions) == (
        ("second",),
        ("first",),
    )


def test_the_text_fits_one_screen_and_says_how_to_see_the_rest(repo, session):
    for number in range(3000):
        repo.write(f"many/{number % 30}/{number}", f"{number}\n")
    repo.sh("for n in $(seq 30); do git commit -q --allow-empty -m c$n; done; touch .env x.pem y.pem")
    lines = repo.snap("post").out.splitlines()
    assert len(lines) <= 24 and lines[-1] == "See the rest: git snap report S --full"
    assert repo.snap("report", "S", "--full").out.count("many/") == 3000


def test_markdown_keeps_names_as_text(repo, snaps):
    from markdown_it import MarkdownIt

    session = snaps.pre("S", message="<script>x</script> [a](b)")
    repo.write("a|b *c* `d`_e_.txt", "x\n")
    session.post()
    html = MarkdownIt().enable("table").render(repo.snap("report", "--markdown").out)
    assert "<td>a|b *c* `d`_e_.txt</td>" in html and "&lt;script&gt;x&lt;/script&gt; [a](b)" in html


def test_any_two_snapshots_can_be_compared(repo, session):
    repo.write("a", "1\n")
    middle = session.checkpoint()
    repo.write("b", "2\n")
    repo.commit("later")
    session.post()
    repo.write("d/c", "3\n")
    assert session.report("pre", middle.id[-6:]).files_modified == ("a",)
    assert (
        session.report(middle.id, "post").files_modified,
        subjects(session.report(middle.id, "post")),
    ) == (("b",), ["later"])
    assert repo.snap("diff", "S/post", "--name-only").out == "d/c\n"
    assert repo.snap("diff", "-s", "S", "--name-only", "-S", "2", "--", "b", "a").out == "b\n"


def test_a_post_shows_its_patches_commits_and_tests(repo, session):
    repo.sh("echo x > a; rm b; ln -s a b; echo n > z")
    repo.commit("work")
    session.post()
    post = repo.snap("show", "post", "--json").json
    assert [(d["path"], d["status"]) for d in post["fileDiffs"]] == [
        ("a", "modified"),
        ("b", "modified"),
        ("z", "added"),
    ]
    assert post["fileDiffs"][2]["diff"].endswith("+n\n")
    assert (len(post["commits"]), post["tests"]) == (1, {"found": False})


def test_a_second_post_keeps_the_first_as_a_checkpoint(repo, session):
    session.post()
    repo.write("a", "later\n")
    assert session.post().files_modified == ("a",)
    assert [record.kind for record in session.records()] == ["post", "checkpoint", "pre"]


def test_an_unknown_record_is_refused(session):
    refusal("record-not-found", session.show, "abcdef")
    refusal("record-not-found", session.show, "post")


@pytest.mark.parametrize(
    ("seconds", "text"), [(45, "45s"), (135, "2m 15s"), (21600, "6h 0m"), (108000, "30h 0m")]
)
def test_durations(seconds, text):
    assert duration_text(seconds * 1000) == text


def test_a_file_that_became_ignored_is_not_called_deleted(repo, snaps):
    repo.write("out/f", "x")
    session = snaps.pre("S")
    repo.write(".gitignore", "out/\n")
    report = session.post()
    assert (report.files_deleted, [(s.path, s.reason) for s in report.skipped]) == (
        (),
        [("out/f", "now ignored")],
    )


def test_the_patch_leaves_out_what_was_only_skipped_or_ignored(repo):
    repo.sh("git config snap.maxFileSize 20; echo u > grows; echo u > hidden; echo dirty > a")
    session = repo.snaps.pre("S")
    repo.sh("seq 99 | tee grows > a; echo hidden > .gitignore; rm b")
    assert repo.snap("diff", "--name-status", cwd="d").out == "A\t.gitignore\nD\tb\n"
    session.post()
    assert session.diff(options=["--name-only"]) == b".gitignore\nb\n"


def test_a_mistyped_session_is_named_as_one(repo, session):
    assert "no session named 'nite'" in repo.snap("report", "nite", code=1).err
    assert "no session is named 'nite'" in repo.snap("list", "nite").err
    assert repo.snap("--json").json == repo.snap("status", "--json").json
