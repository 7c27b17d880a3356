import html
import os
import re
import sys

import pytest

from gitsnap.render.html import diffs
from gitsnap.render.html.brief import brief_html
from gitsnap.render.html.lines import hunk_lines

TESTS = ["sh", "-c", "! grep -q bug a"]
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)<\\script>"


def words(page, section):
    inner = re.search(rf'(?s)<section id="{section}".*?</section>', page)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", inner)).split())


def commands(page, label):
    return [html.unescape(text) for text in re.findall(rf"<span>[^<]*{label}</span><code>([^<]*)", page)]


def row(page, number):
    return re.search(rf'(?s)<details id="at-{number}".*?(?=<details id="at-|</section>)', page)[0]


def run_loop(repo, *contents):
    """Session `night`, with one tested and committed iteration for each content of `a`."""
    script = f"""
import pathlib, subprocess, gitsnap
for number, content in enumerate({contents!r}, 1):
    session = gitsnap.Snapshots().pre(f"i{{number}}")
    pathlib.Path("a").write_text(content)
    gitsnap.Snapshots().session("night").checkpoint()
    session.test({TESTS!r})
    subprocess.run(["git", "commit", "-qam", f"step {{number}}"], check=True)
    session.post()
"""
    assert repo.snaps.run([sys.executable, "-c", script], name="night").exit_code == 0
    return repo.snaps.session("night")


def test_the_verdict_says_whether_the_tests_are_for_the_final_tree(repo, session):
    assert words(session.report_html(), "verdict").startswith("No tests were recorded")
    session.test(TESTS)
    assert words(session.report_html(), "verdict").startswith("Tests pass on the present tree")
    repo.write("b", "later\n")
    session.post()
    verdict = words(session.report_html(), "verdict")
    assert verdict.startswith("Stale: tests passed, but the final tree is untested")


def test_each_iteration_has_its_own_diff_and_commands_that_work(repo):
    night = run_loop(repo, "ok\n", "bug\n", "fine\n", "bug\nagain\n")
    page = night.report_html()
    assert words(page, "verdict").startswith("Tests fail")
    assert re.findall(r'id="(at-\d)" class="event broke', page) == ["at-2", "at-4"]
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    assert page == night.report_html()
    assert "step 3" in row(page, 3) and ">fine<" in row(page, 3) and "again" not in row(page, 3)

    repo.sh(commands(row(page, 4), "Take back this alone")[0] + " --yes")
    assert repo.read("a") == "fine\n"
    undone = row(night.report_html(), 4)
    assert ">undone<" in undone and not commands(undone, "Take back this alone")
    repo.sh(commands(row(page, 2), "Go back to before it")[0] + " --yes")
    assert repo.read("a") == "ok\n"


def test_writing_the_page_into_the_work_tree_leaves_the_verdict_fresh(repo, session):
    session.test(TESTS)
    for name in ("page.html", "page.html", "d/other.html"):
        repo.sh(f"git snap report --html > {name}")
        page = repo.read(name)
        assert words(page, "verdict").startswith("Tests pass") and "no changes" in words(page, "files")
    assert session.report().verdict.state == "passed"
    repo.write("page.html", "<!DOCTYPE html>\n<p>the user's own")
    assert session.report().verdict.state == "stale"


def test_a_flag_leads_to_its_opened_row_and_hunk(repo, session):
    repo.turn("S", "echo x > b")
    repo.turn("S", lambda: repo.write(".github/workflows/ci.yml", "on: push\n"))
    page = session.report_html()
    flags = re.search(r'(?s)<section id="flags".*?</section>', page)[0]
    assert re.findall(r'href="#([^"]+)', flags) == ["at-2", "at-2-1-1"]
    assert re.findall(r'<details id="(at-\d)"[^>]* open', page) == ["at-2"]
    assert re.search(r'id="at-2-1-1">.*on: push', page)


def test_prompts_are_only_in_the_owners_page_which_says_so(repo, session):
    assert 'id="private"' not in session.report_html()
    repo.turn("S", "echo new > a", "a private thought\nand its second line")
    session.post()
    page = session.report_html()
    assert "a private thought" in page and "second line" not in page
    assert "the first lines of your prompts" in page
    repo.snaps.apply(session.plan_push())
    other = repo.clone("other")
    other.snaps.fetch()
    theirs = other.snaps.session("S").report_html()
    assert (
        not commands(theirs, "Take back this alone")
        and 'id="at-1"' in theirs
        and "private thought" not in theirs
        and 'id="private"' not in theirs
    )


def test_two_snapshots_bound_the_timeline(repo, session):
    ids = []
    for name in ("one", "two", "three"):
        repo.write(name, "x\n")
        ids.append(session.checkpoint(message=name).id)
    shown = words(session.report_html(*ids[:2]), "timeline")
    assert "two" in shown and "three" not in shown
    assert "1 added" in words(session.report_html(*ids[:2]), "files")


def test_renames_and_binary_files(repo, session):
    repo.sh("git mv a renamed; printf '\\0\\1' > binary; echo more >> b")
    session.checkpoint()
    files = words(session.report_html(), "files")
    assert "a → renamed" in files and "A binary" in files


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names must be UTF-8")
def test_odd_bytes_are_spelled_out_in_valid_utf8(repo, session):
    repo.write(os.fsdecode(b"caf\xe9\n\x1b[31m"), b"\xff \x1b[2J " + "\u202e é\n".encode())
    session.checkpoint()
    page = repo.snap("report", "--html", env={"LC_ALL": "C"}).out.encode().decode()
    assert "caf\\xe9\\n\\x1b[31m" in words(page, "files")
    assert "\\x1b[2J \\u202e é" in page and "\x1b" not in page


def test_a_brief_keeps_only_web_links_and_loads_nothing():
    page = brief_html(
        f"# Title\n{MARKUP}\n\n![picture](https://example.invalid/a.png) [web](https://example.invalid/)\n"
        "[a](javascript:alert(1)) [b](data:image/png;base64,AA) [c](//host/share) [d](../up) <file:///x>"
    )
    assert set(re.findall(r"<(\w+)", page)) == {"h3", "p", "a"}
    assert re.findall(r'href="([^"]*)', page) == ["https://example.invalid/a.png", "https://example.invalid/"]


def test_300_files_and_26000_lines_are_shown_whole(repo, session):
    for number in range(299):
        repo.write(f"folder{number % 7}/{number}", "".join(f"line {n}\n" for n in range(70)))
    repo.write("long", "".join(f"{number}\n" for number in range(5070)))
    page = session.report_html()
    counts = [page.count(text) for text in ('<details class="file"', '<p class="add"', "<h3>", "Cut short")]
    assert counts == [300, 26_000, 7, 0]


def test_a_cut_gives_the_command_for_the_rest(repo, session, monkeypatch):
    monkeypatch.setattr(diffs, "MOST_FILES", 2)
    monkeypatch.setattr(diffs, "MOST_CHANGED_LINES", 12)
    sizes = {"it's [a]*": 30, "it's a": 2, "tiny": 1}
    repo.turn("S", lambda: [repo.write(name, "x\n" * size) for name, size in sizes.items()])
    page = session.report_html()
    assert page.count('<p class="add"') == 2 * 12
    assert [repo.sh(command, cwd="d").count("\n+x") for command in commands(page, "See it all")] == [30, 30]
    assert [repo.sh(command).count("\n+x") for command in commands(page, "See all")] == [33, 33]


def shown(*lines):
    return [str(line.html) for line in hunk_lines("@@ -1 +1 @@", lines)]


def test_changed_words_are_marked():
    assert shown("-if a < 10: go(b)", "+# new", "+if a < 20: go(c)") == [
        "if a &lt; <mark>10</mark>: go(<mark>b</mark>)",
        "# new",
        "if a &lt; <mark>20</mark>: go(<mark>c</mark>)",
    ]
    assert shown(" same\r", "-one\r", "+two\r") == ["same", "one", "two"]
    assert shown("-same\r", "+same") == ["same<i>CRLF</i>", "same"]


def test_a_very_long_line_shows_each_changed_part():
    line = "word " * 4000 + "{}" + " word" * 4000 + " {} " + "end " * 4000
    _, new = shown("-" + line.format("old", "first"), "+" + line.format("NEEDLE", "SECOND"))
    assert "<mark>NEEDLE</mark>" in new and "<mark>SECOND</mark>" in new and len(new) < 1000


def test_more_checkpoints_start_no_more_processes(repo, session, tmp_path):
    def processes(checkpoints):
        for number in checkpoints:
            repo.write("a", f"{number}\n")
            session.checkpoint()
        session.post()
        trace = tmp_path / f"trace-{len(checkpoints)}"
        repo.snap("report", "--html", env={"GIT_TRACE": str(trace)})
        return trace.read_text().count("built-in: git")

    assert 0 < processes(range(1)) == processes(range(1, 9))
