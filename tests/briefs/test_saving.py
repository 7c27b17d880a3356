import os
import pty
import subprocess

import pytest

from gitsnap.render.briefs import brief_text
from tests.support import BRIEF, Repo, refusal


def save(session, text=BRIEF):
    draft = session.draft(text)
    return session.save(draft, confirm=draft.code)


def on_a_terminal(repo, typed, editor):
    terminal, inner = pty.openpty()
    os.write(terminal, typed.encode())
    env = {**os.environ, "GIT_EDITOR": editor, "NO_COLOR": "1"}
    code = subprocess.run(
        ["git", "snap", "save"], cwd=repo.path, env=env, stdin=inner, stdout=inner, stderr=inner, timeout=60
    ).returncode
    screen = os.read(terminal, 1 << 16).decode()
    os.close(inner), os.close(terminal)
    return code, screen


def test_without_a_terminal_it_pauses_and_stores_only_the_confirmed_text(repo):
    paused = repo.snap("save", "-", "--json", stdin=BRIEF).json
    assert not paused["stored"] and "races with logout" in paused["readBack"] and "number" not in paused
    assert not repo.exists(".git/gitsnap")
    changed = repo.snap("save", "-", "--confirm", paused["code"], stdin=BRIEF + "- And more?\n", code=1)
    assert "nothing was stored" in changed.err
    as_windows_saves_it = ("\ufeff" + BRIEF).replace("\n", "\r\n")
    assert (
        repo.snap("save", "--confirm", paused["code"], "--json", stdin=as_windows_saves_it).json["number"]
        == 1
    )
    assert repo.snaps.brief().confirmed


def test_an_unattended_brief_is_shown_as_unconfirmed(repo):
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    assert "unconfirmed" in repo.snap("brief").out and "unconfirmed" in repo.snap("brief", "--list").out


def test_on_a_terminal_it_edits_reads_back_and_keeps_a_cancelled_draft(repo):
    repo.write("../draft.md", BRIEF)
    code, screen = on_a_terminal(repo, "c\n", "cp ../draft.md")
    kept = screen.rpartition("git snap save ")[2].strip()
    assert (code, repo.read(kept), repo.snaps.brief()) == (1, BRIEF, None)
    code, screen = on_a_terminal(repo, "e\na\n", "echo '- Again?' >> ../draft.md; cp ../draft.md")
    assert code == 0 and "Saved brief 1" in screen and repo.snaps.brief().markdown.count("Again?") == 2


@pytest.mark.parametrize(
    ("text", "code"),
    [("", "empty-draft"), ("## State\nx", "no-goal"), (BRIEF + "x" * (1 << 20), "draft-too-large")],
    ids=["empty", "no goal", "huge"],
)
def test_bad_drafts_are_refused(repo, session, text, code):
    message = refusal(code, session.draft, text).message
    assert message in repo.snap("save", "-", "--yes", stdin=text, code=1).err


def test_gitsnap_fills_in_the_facts_and_plain_git_reads_and_compares_briefs(repo, session):
    repo.write("a", "x\n")
    session.test(["sh", "-c", "echo '=== 3 passed in 1.0s ==='"])
    first, second = save(session), save(session, BRIEF.replace("The retry works.", "It is done."))
    text = repo.git("show", f"snapshots/S/briefs:{second.id}.md")
    head = repo.git("rev-parse", "--short", "HEAD")
    for fact in (
        "# Brief 2 · work ·",
        f"Supersedes brief 1 · `main @ {head}`",
        "`a` (modified, +1 -1)",
        "3 passed",
        "this exact tree",
    ):
        assert fact in text
    assert "+It is done." in repo.git(
        "diff", *(f"snapshots/S/briefs:{saved.id}.md" for saved in (first, second))
    )
    assert [record.message for record in session.records(kind="checkpoint")][:2] == ["brief 2", "brief 1"]


def test_the_template_carries_the_previous_brief_and_drops_are_pointed_out(snaps, session):
    save(session)
    assert "No new dependency" in snaps.template() and session.draft(snaps.template()).warnings == ()
    (warning,) = session.draft(BRIEF.replace("- No new dependency\n", "")).warnings
    assert "No new dependency" in warning


def test_sessions_that_save_at_once_both_keep_their_briefs(repo, snaps):
    repo.write("../draft.md", BRIEF)
    repo.sh(
        "git worktree add -q ../linked; git snap save ../draft.md -y -s A & (cd ../linked; "
        "git snap save ../draft.md -y -s B); wait"
    )
    assert sorted(brief.number for brief in snaps.briefs()) == [1, 2]
    assert snaps.brief().session == "A" and Repo(repo.path.parent / "linked").snaps.brief().session == "B"


def test_a_number_is_never_given_out_again(snaps, session):
    save(session), session.purge()
    assert save(snaps.session("T")).number == 2


def test_a_number_that_two_clones_used_lists_the_ids(repo, snaps, session):
    mine, theirs = save(session), save(repo.clone("other").snaps.session("T"))
    repo.git("fetch", "-q", "../other", "refs/snapshots/*:refs/snapshots/*")
    message = refusal("ambiguous-brief", snaps.brief, 1).message
    assert mine.id in message and theirs.id in message
    assert snaps.brief(theirs.id).fetched and snaps.brief().id == mine.id
    assert len(snaps.export_briefs("../out")) == 2


def test_exported_briefs_can_be_taken_in_again(repo, snaps, session):
    save(session), save(session, BRIEF.replace("## State", "- Cookies: they leak\n\n## State"))
    assert (
        repo.snap("brief", "--export", "snapshots").out == "snapshots/snapshot1.md\nsnapshots/snapshot2.md\n"
    )
    repo.snap("save", "snapshots/snapshot2.md", "--yes")
    assert snaps.brief().markdown.count("# Brief") == 1 and snaps.brief().number == 3
    assert [(item.what, item.number) for item in snaps.rejected()] == [
        ("Refreshing in the background", 1),
        ("Cookies", 2),
    ]
    repo.write("snapshots/snapshot1.md", "edited by hand")
    refusal("file-exists", snaps.export_briefs, "snapshots")
    assert not repo.exists("snapshots/snapshot3.md")


def test_a_printed_brief_can_be_saved_without_its_old_facts(repo, session):
    repo.write("a", "edited\n")
    session.test(["true"])
    session.save(session.draft(BRIEF), unattended=True)
    clean = repo.snaps.template()
    repo.snap("save", "-", "--yes", stdin=repo.snap("brief").out)
    assert repo.snaps.template() == clean


def test_a_very_short_brief_is_still_marked_and_keeps_to_essentials(repo, session):
    session.save(session.draft(BRIEF), unattended=True)
    repo.write("a", "moved\n")
    for most in range(120, 520, 40):
        text = brief_text(repo.snaps.brief(), max_chars=most)
        assert len(text) <= most and "unconfirmed" in text and "STALE" in text
        assert "Open questions" not in text or ("Rejected" in text and "mentions" in text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loop", "later_session"),
    [
        ("git snap pre; echo broken >a; git snap test -- false; git snap post", False),
        ("git snap pre; echo broken >a; git snap test -- true; git snap post; git snap test -- false", True),
    ],
)
def test_the_latest_tests_after_a_loop_are_its_last_run(repo, loop, later_session):
    repo.snap("test", "--", "true")
    repo.snap("run", "--", "sh", "-c", loop, code=None)
    if later_session:
        repo.snap("pre", "morning")
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    brief = repo.snaps.brief()
    assert "FAILED, on this exact tree" in brief.markdown and not brief.drift.tests_outdated
    assert later_session or "The verdict is FAILED" in brief.markdown
