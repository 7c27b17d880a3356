import os
import shutil
import subprocess
import sys

import pytest

from gitsnap.render.styled_markdown import styled
from gitsnap.render.text import paint, unpainted
from tests.cli.screen import Screen
from tests.support import BRIEF

COLOUR = "\x1b["
PAGER = "core.pager=sed 's/^/paged:/'"


def on_terminal(repo, *git_args, **options):
    with Screen(["git", *git_args], repo.path, **options) as screen:
        return screen.finish()


@pytest.mark.parametrize(
    ("options", "env", "coloured"),
    [
        ([], {}, True),
        ([], {"NO_COLOR": "1"}, False),
        ([], {"TERM": "dumb"}, False),
        (["-c", "color.ui=never"], {}, False),
        (["-c", "color.ui=never", "-c", "color.snap=auto"], {}, True),
        (["-p", "-c", PAGER], {}, True),
        (["-p", "-c", PAGER, "-c", "color.pager=false"], {}, False),
    ],
)
def test_colour_follows_git(repo, session, options, env, coloured):
    shown = on_terminal(repo, *options, "snap", "list", "S", env=env)
    assert "pre" in shown and (COLOUR in shown) == coloured


def test_a_pipe_gets_colour_only_on_demand(repo, session):
    assert COLOUR not in repo.snap("list", "S").out
    assert COLOUR in repo.git("-c", "color.ui=always", "snap", "list", "S")
    assert COLOUR not in repo.git("-c", "color.ui=always", "snap", "list", "S", "--json")


@pytest.mark.parametrize(
    ("options", "lines", "paged"),
    [
        ([], 3, 1),
        ([], 50, 0),
        (["--no-pager"], 3, 0),
        (["-c", "pager.snap=false"], 3, 0),
        (["-c", "pager.snap=true"], 3, 1),
        (["-c", "core.pager=no-such-pager"], 3, 0),
    ],
)
def test_what_does_not_fit_goes_through_gits_pager(repo, session, options, lines, paged):
    shown = unpainted(on_terminal(repo, "-c", PAGER, *options, "snap", "report", lines=lines))
    assert f"\n{'paged:' * paged}Duration" in shown


def test_an_interrupt_is_left_to_the_pager(repo, session):
    pager = (
        "trap 'echo interrupted' INT; cat; echo reading; read key </dev/tty; read key </dev/tty; echo left"
    )
    with Screen(["git-snap", "report"], repo.path, env={"GIT_PAGER": pager}, lines=3) as screen:
        screen.until("reading")
        screen.type("\x03")
        screen.type("\n\n")
        assert screen.finish().endswith("left\n")
        assert screen.process.returncode == 0


def test_a_brief_is_rendered_on_a_terminal_and_plain_in_a_pipe(repo, session):
    session.save(session.draft(BRIEF), unattended=True)
    shown = on_terminal(repo, "--no-pager", "snap", "brief")
    assert f"\n{paint('Goal', 'bold', 'cyan')}\n" in shown and f"once in {paint('a', 'cyan')}," in shown
    assert "\n## Goal\n" in repo.snap("brief").out


def test_styles_leave_code_and_the_authors_words_alone():
    code = "```sh\n# no heading, **no** `style`\n```"
    assert unpainted(styled(code)) == code
    assert unpainted(styled("## #1 in `a`\n`**kwargs` and **this**")) == "#1 in a\n**kwargs and this"


def test_progress_shows_on_a_terminal_and_is_wiped(repo):
    script = "from gitsnap.cli.terminal import working\nwith working('Busy'): input()"
    with Screen([sys.executable, "-c", script], repo.path) as screen:
        screen.until("Busy... 1s")
        screen.type("\n")
        assert screen.finish().endswith("\r\x1b[K")
    assert repo.python(script, stdin="\n") == (0, "", "")


@pytest.mark.parametrize("args", [["-h"], ["report"], ["report", "--html"], ["list", "--json"], ["diff"]])
def test_a_closed_pipe_is_quiet(repo, session, args):
    repo.write("a", "changed\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["git-snap", *args], cwd=repo.path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_mistyped_command_or_option_gets_a_suggestion(repo):
    expected = "error: 'reprot' is not a git snap command\nhint: did you mean: git snap report\n"
    assert repo.snap("reprot", code=2) == (2, "", expected)
    assert repo.snap("help", "reprot", code=2).err == expected
    assert repo.snap("zzz", code=2).err.endswith("hint: see them with: git snap -h\n")
    assert "--html" in repo.snap("report", "--htlm", code=2).err


def test_an_ascii_locale_spells_out_what_it_cannot_show(repo):
    repo.snaps.pre("S", message="café")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "caf\\xe9" in repo.snap("report", env=env).out
    paged = on_terminal(repo, "-c", PAGER, "snap", "report", env=env, lines=3)
    assert "caf\\xe9" in paged and paged.isascii()


def test_a_missing_git_is_an_error_like_any_other(repo, tmp_path):
    with Screen([shutil.which("git-snap"), "list"], repo.path, env={"PATH": str(tmp_path)}) as screen:
        assert screen.finish().startswith("error: git was not found on PATH\nhint: ")
