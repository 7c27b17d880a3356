import re
import shlex

import pytest

from gitsnap.store import names

LONG_ID = r"\d{8}T\d{6}-[0-9a-f]{6}"
ZONE = {"TZ": "XYZ-5:30"}


def as_git_shows_it(repo, style):
    dated = (
        f"--date={style if style == 'local' else re.sub('(:|$)', '-local' + chr(92) + '1', style, count=1)}"
    )
    return repo.git("log", "-1", "--format=%cd", dated, "refs/snapshots/S/pre", env=ZONE).strip()


@pytest.mark.parametrize(
    "style", ["iso", "iso8601-strict", "rfc", "short", "raw", "unix", "local", "format:%H.%M"]
)
def test_times_are_spelled_as_git_spells_them(repo, session, style):
    assert as_git_shows_it(repo, style) in repo.snap("list", "S", "--date", style, env=ZONE).out


def test_log_date_is_followed_unless_the_option_is_given(repo, session):
    repo.turn(session.name, lambda: repo.write("a", "edited\n"))
    repo.git("config", "log.date", "format:<%Y>")
    for command in (["list"], ["list", "S"], ["status"], [], ["log"], ["show", "pre"]):
        assert re.search(r"<\d{4}>", repo.snap(*command).out), command
    assert "just now" in repo.snap("log", "--date=relative").out
    assert "use relative, " in repo.snap("log", "--date=soon", code=2).err
    repo.git("config", "log.date", "of-a-later-git")
    assert "just now" in repo.snap("list").out


def test_text_has_short_ids_and_its_commands_work_from_a_later_session(repo, session):
    repo.write("a", "edited\n")
    shown = [repo.snap(*words).out for words in (["backup", "a"], ["rewind", "pre", "-y"], ["list", "S"])]
    latest = repo.snap("list", "S", "--json").json[0]["id"]
    assert re.fullmatch(LONG_ID, latest)
    assert not re.search(LONG_ID, "".join(shown))
    repo.snap("pre", "later")
    repo.snap(*shlex.split(shown[1].splitlines()[-1])[2:], "-y")
    assert repo.read("a") == "edited\n"


def test_no_two_records_of_a_session_share_a_short_id(repo, session, monkeypatch):
    endings = iter(["aaaaaa", "aaaaaa", "bbbbbb"])
    seconds = iter(range(10, 20))
    monkeypatch.setattr(
        "gitsnap.store.write.new_id", lambda _: f"20260101T0000{next(seconds)}-{next(endings)}"
    )
    made = [session.checkpoint(message=message).id for message in ("one", "two")]
    assert list(map(names.short_id, made)) == ["aaaaaa", "bbbbbb"]
