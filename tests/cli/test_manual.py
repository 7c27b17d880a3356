import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from docs.reference.entries import REGENERATE, read_manual
from docs.reference.markdown import markdown_page
from docs.reference.roff import man_page
from gitsnap.cli.main import TASKS, root
from tests.cli.screen import Screen

PROJECT = Path(__file__).parents[2]
COMMANDS = [name for names in TASKS.values() for name in names]
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


@pytest.mark.parametrize(("name", "write"), [("git-snap.1", man_page), ("commands.md", markdown_page)])
def test_the_generated_pages_are_current(name, write):
    page = (PROJECT / "docs" / name).read_text(encoding="utf-8")
    assert page == write(read_manual()), f"run: {REGENERATE}"


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_the_man_page_sets_cleanly_and_its_examples_can_be_pasted(repo):
    manual = read_manual()
    page = repo.run("groff", "-man", "-ww", "-Tutf8", "-P-cbu", stdin=man_page(manual))
    assert (page.code, page.err) == (0, "")
    examples = [example for task in manual.tasks.values() for entry in task for example in entry.examples]
    assert [example for example in examples if f"$ {example}\n" not in page.out] == []


def test_help_groups_every_command_by_task(repo):
    shown = repo.snap("-h").out
    assert repo.snap("help").out == shown
    everyday = shown.split("\n\n")[3].split("\n")
    assert everyday[0] == "Every day:" and {line.split()[0] for line in everyday[1:]} < set(COMMANDS)
    for task, names in TASKS.items():
        section = shown.partition(f"\n{task}:\n")[2].partition("\n\n")[0]
        assert [line.split()[0] for line in section.split("\n") if line[2] != " "] == list(names)
        assert "..." not in section
    assert repo.snap("help", "rewind").out == repo.snap("rewind", "-h").out


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_examples_that_parse(name):
    context = click.Context(root)
    calls = re.findall(r"git snap (\w+)([^<>|)\n]*)", "\n".join(root.get_command(context, name).examples))
    assert calls
    for called, typed in calls:
        command = root.get_command(context, called)
        command.make_context(called, shlex.split(typed, comments=True), parent=context).close()


def test_completion_is_silent_where_it_has_nothing_to_offer(repo):
    for words in (["report", "--nonsense", ""], ["test", "--", "-"], ["backup", ""]):
        assert repo.snap("__complete", *words) == (0, "", "")


def bash(tmp_path):
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    setup = f"""
source {BASH_COMPLETION}
eval "$(git snap completion bash)"
show() {{ printf '<<%s>>' "$READLINE_LINE"; READLINE_LINE=; }}
bind -x '"\\C-t": show'
PS1=ready
"""
    (tmp_path / "rc").write_text(setup)
    return ["bash", "--noprofile", "--rcfile", str(tmp_path / "rc"), "-i"]


def zsh(tmp_path, before="", after='eval "$(git snap completion zsh)"'):
    if not shutil.which("zsh"):
        pytest.skip("zsh is not installed")
    setup = f"""
{before}
autoload compinit; compinit -u -D
{after}
show() {{ printf '<<%s>>' "$BUFFER"; BUFFER=; }}
zle -N show; bindkey -e; bindkey '^T' show
PS1=ready
"""
    (tmp_path / "home" / ".zshrc").write_text(setup)
    return ["zsh", "-d", "-i"]


def zsh_from_fpath(tmp_path):
    return zsh(tmp_path, before=f"fpath+=({shlex.quote(str(PROJECT / 'gitsnap/cli/shell'))})", after="")


def zsh_as_git_calls_it(tmp_path):
    """Few systems install git's own zsh script, so this stands in for the way it calls a subcommand."""
    caller = """
eval "$(git snap completion zsh)"
caller() {
    local _ret=1 cur=$words[CURRENT] cword=$((CURRENT - 1))
    _arguments '--no-pager' '(-):command:' '(-)*:: :->rest'
    words=(${(z)BUFFER})
    emulate ksh -c _git_snap
    (( _ret == 0 )) || _default
}
compdef caller git
"""
    return zsh(tmp_path, after=caller)


@pytest.mark.parametrize(
    ("shell", "cases"), [(bash, None), (zsh, None), (zsh_from_fpath, 2), (zsh_as_git_calls_it, None)]
)
def test_tab_completes_in_a_real_shell(repo, tmp_path, shell, cases):
    for name in ("night", "odd$(id);x"):
        repo.snaps.pre(name)
    repo.write("notes.txt", "")
    expected = {
        "git snap rew": "git snap rewind",
        "git snap report --ht": "git snap report --html",
        "git snap report ni": "git snap report night",
        "git --no-pager snap undo -s ni": "git --no-pager snap undo -s night",
        "git snap undo --session=ni": "git snap undo --session=night",
        "git snap list --kind tu": "git snap list --kind turn",
        "git snap post od": r"git snap post odd\$\(id\)\;x",
        "git snap rewind pre -- no": "git snap rewind pre -- notes.txt",
    }
    with Screen(shell(tmp_path), repo.path) as screen:
        screen.until("ready")
        for typed, completed in list(expected.items())[:cases]:
            screen.type(f"{typed}\t\x14")
            screen.until("<<")
            assert screen.until(">>").rstrip() == completed
