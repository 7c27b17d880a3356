import html
import os
import re
import sys
from datetime import datetime, timedelta, timezone

import pytest

from gitsnap.compare.spans import span_of
from gitsnap.history.review import gather_review
from gitsnap.model.review import Churn, TimelineEvent
from gitsnap.render.html.brief import brief_html
from gitsnap.render.html.chart import chart_of
from gitsnap.render.html.timeline import shown_timeline
from gitsnap.repo.caller import Caller
from tests.render.browser import CHROMIUM, started
from tests.support import BRIEF

TESTS = ["sh", "-c", "! grep -q bug a"]
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)<\\script>"


def words(page, section):
    inner = re.search(rf'(?s)<section id="{section}".*?</section>', page)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", inner)).split())


def timeline(repo, name, *ends):
    start, end, *_ = (*ends, None, None)
    with repo.opened() as opened, span_of(opened, Caller(opened.root, name), start, end) as span:
        return gather_review(span).timeline


def shape(events):
    return [(event.kind, shape(event.inside)) if event.inside else event.kind for event in events]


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
    assert verdict.startswith("Tests passed, but the final tree is untested")
    assert "Changed since b" in verdict


def test_a_loop_names_the_iteration_that_broke_the_tests(repo):
    night = run_loop(repo, "ok\n", "bug\n", "fine\n", "bug\nagain\n")
    page = night.report_html()
    assert re.fullmatch(
        r"Tests fail on the final tree .* Iteration 4 \(i4\) broke the tests at \d\d:\d\d\. "
        r"Iteration 2 \(i2\) broke the tests at \d\d:\d\d; they passed again at \d\d:\d\d, in iteration 3\.",
        words(page, "verdict"),
    )
    assert re.findall(r'<rect class="(passed|failed)"', page) == ["passed", "failed"] * 2
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    assert page == night.report_html()

    events = timeline(repo, "night")
    iteration = ("iteration", ["pre", "checkpoint", "checkpoint", "test", "commit", "post"])
    assert shape(events) == ["pre", *[iteration] * 4, "post"]
    assert [event.churn[:3] for event in events[1:-1]] == [(1, 1, 1)] * 3 + [(1, 2, 1)]
    for command in set(re.findall(r"<code>git snap (\w+ -s i2[^<]*)", page)):
        repo.snap(*command.split(), *(["--yes"] if command.startswith("rewind") else []))
    assert repo.read("a") == "ok\n"


def test_a_turn_is_judged_by_its_last_run(repo, session):
    def writing(*contents):
        def work():
            for content in contents:
                repo.write("a", content)
                session.test(TESTS)

        return work

    session.test(TESTS)
    repo.turn("S", writing("bug\n", "mended\n"))
    repo.turn("S", writing("bug\n"))
    repo.snaps.apply(session.plan_undo())
    events = timeline(repo, "S")
    tested = ["checkpoint", "test"]
    assert shape(events) == [
        *("pre", "test", ("turn", tested * 2), ("turn", tested), ("undo", ["checkpoint"]), "now")
    ]
    assert [event.broke_tests for event in events if event.kind == "turn"] == [False, True]
    assert "Turn 2 broke the tests" in words(session.report_html(), "verdict")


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
    assert "Turn 1" in theirs and "private thought" not in theirs and 'id="private"' not in theirs


def test_two_snapshots_bound_the_timeline(repo, session):
    ids = []
    for name in ("one", "two", "three"):
        repo.write(name, "x\n")
        ids.append(session.checkpoint(message=name).id)
    assert [event.message for event in timeline(repo, "S", *ids[:2])] == ["one", "two"]
    assert "1 added" in words(session.report_html(*ids[:2]), "files")


def test_churn_follows_renames_and_survives_binary_files(repo, session):
    repo.sh("git mv a renamed; printf '\\0\\1' > binary; echo more >> b")
    session.checkpoint()
    churn = timeline(repo, "S")[1].churn
    assert churn[:3] == (3, 1, 0)
    assert [file.path for file in churn.largest] == ["b", "binary", "renamed"]
    files = words(session.report_html(), "files")
    assert "a → renamed" in files and "Binary files" in files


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


def test_a_large_change_makes_a_bounded_page(repo, session):
    for number in range(1010):
        repo.write(f"many/{number:04}", "line\n" * 40)
    repo.write("zz-long", "".join(f"{number}\n" for number in range(5000)))
    repo.write("zz-wide", "wide" * 5000 + "\n" * 50)
    page = session.report_html()
    assert len(page) < 1_500_000
    assert page.count('<details class="file">') == 1000
    files = words(page, "files")
    assert "the 1,000 most changed of 1,012" in files and "more characters]" in files
    assert re.search(r"zz-long .*\+0\+1\+2.* Cut short\. See it with git snap diff S -- PATH", files)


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


def test_a_very_long_timeline_is_folded_and_cut_but_all_of_it_is_drawn():
    start = datetime(2026, 4, 22, tzinfo=timezone.utc)
    events = [
        TimelineEvent(
            kind="checkpoint", name=str(n), session="S", time=start + timedelta(n), churn=Churn(1, 2, 1, ())
        )
        for n in range(3000)
    ]
    (folded,), omitted = shown_timeline(events)
    assert (len(folded.inside), folded.inside[-1].name, omitted) == (2500, "2999", 500)
    columns = chart_of(events).columns
    assert (len(columns), sum(column.insertions for column in columns)) == (100, 6000)


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_in_a_browser(repo, tmp_path):
    session = repo.snaps.pre("S", message=MARKUP)
    repo.turn("S", lambda: repo.write(MARKUP + "x" * 150, f"</pre>{MARKUP * 9}\n"), MARKUP)
    session.test(TESTS)
    repo.turn("S", "echo bug > a")
    repo.commit(MARKUP)
    session.test([*TESTS, MARKUP])
    draft = session.draft(BRIEF.replace("The retry works.", f"{MARKUP} ![x](missing.png)"))
    session.save(draft, confirm=draft.code)
    page = tmp_path / "page.html"
    page.write_text(session.report_html(), encoding="utf-8")
    background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"

    with started(tmp_path / "profile") as browser:
        browser.open(page)
        assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [
            page.as_uri()
        ]
        assert browser.seen("Log.entryAdded") == []
        assert browser.value("document.querySelectorAll('script, img, iframe, link').length") == 0
        for selector in ("h1", "#verdict", "#timeline", "#brief", "#files"):
            assert MARKUP in browser.value(f"document.querySelector('{selector}').innerText")
        assert "gitsnap:" not in browser.value("document.querySelector('#brief').innerText")
        assert min(browser.value(background)) > 200

        diff_is_shown = "document.querySelector('#files').innerText.includes('+</pre>')"
        assert not browser.value(diff_is_shown)
        browser.click(".file summary")
        assert browser.value(diff_is_shown)
        browser.click(".column .back")
        assert "Turn 1" in browser.value("document.querySelector(':target').innerText")

        browser.open(page, width=360, scheme="dark")
        assert max(browser.value(background)) < 50
        assert browser.value("[...document.querySelectorAll('details')].map(d => d.open = true).length")
        assert browser.value("document.documentElement.scrollWidth") <= 360
