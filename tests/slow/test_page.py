"""The HTML report in real browsers."""

import sys
import time

import pytest

from tests.slow.browsers import chromium, firefox
from tests.slow.programs import needs
from tests.support import BRIEF

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)<\\script>"
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_sum.py"]
SUITE = (
    "import pytest\n\ndef test_one():\n    pass\n" + "\n" * 20 + "{}def test_two():\n    assert 1 + 1 == 3\n"
)
IN_SIGHT = "(box => box.height > 0 && box.top >= 0 && box.top < innerHeight)({}.getBoundingClientRect())"


@pytest.fixture
def page(repo, tmp_path):
    repo.write("test_sum.py", SUITE.format(""))
    session = repo.snaps.pre("S", message=MARKUP)
    repo.turn("S", lambda: repo.write(f"d/{MARKUP}{'x' * 150}", f"</p>{MARKUP * 9}\n"), MARKUP)
    session.test(PYTEST)
    repo.turn("S", lambda: repo.write("test_sum.py", "# first hunk\n" + SUITE.format("@pytest.mark.skip\n")))
    repo.commit(MARKUP)
    session.test(PYTEST)
    session.save(
        session.draft(BRIEF.replace("The retry works.", f"{MARKUP} ![x](missing.png)")), unattended=True
    )
    path = tmp_path / "page.html"
    path.write_text(session.report_html(), encoding="utf-8")
    return path


def text(browser, selector):
    return browser.value(f"document.querySelector({selector!r}).innerText")


def wait_until(browser, expression):
    """A browser answers a click before it has done what the click asks for."""
    deadline = time.monotonic() + 60
    while not browser.value(expression):
        assert time.monotonic() < deadline, expression
        time.sleep(0.05)


def follow_the_flag(browser):
    browser.click("#flags li span a")
    wait_until(browser, "!!document.querySelector('#at-2 .hunk:target')?.innerText.includes('mark.skip')")
    wait_until(browser, IN_SIGHT.format("document.querySelector(':target')"))


def copy(browser, button):
    """Click a button, and wait until it has said that it copied, which it does only for a moment."""
    watch = "new MutationObserver(() => b.dataset.said ||= b.textContent).observe(b, {childList: true})"
    browser.value(f"(b => !{watch})(document.querySelector({button!r}))")
    browser.click(button)
    wait_until(browser, f"document.querySelector({button!r}).dataset.said == 'Copied'")


@pytest.mark.parametrize(
    "start",
    [pytest.param(chromium, marks=needs("chromium")), pytest.param(firefox, marks=needs("firefox-esr"))],
)
def test_reading_copying_and_filtering(page, tmp_path, start):
    with start(tmp_path / "profile") as browser:
        browser.open(page)
        assert browser.value("document.querySelectorAll('script, img, iframe, link').length") == 1
        for selector in ("h1", "#timeline", "#brief", "#files", "#commits"):
            assert MARKUP in text(browser, selector)
        assert text(browser, "#verdict").startswith("Doubtful")
        red, green, _ = browser.value(
            "getComputedStyle(document.querySelector('#verdict h2')).color.match(/\\d+/g).map(Number)"
        )
        assert red > green

        browser.click("#at-2 > summary")  # a link opens again what the reader has closed
        follow_the_flag(browser)
        copy(browser, "#at-2 .command button")
        browser.paste("#filter")
        wait_until(browser, "document.querySelector('#filter').value == 'git snap undo S/@2'")
        assert "No path matches" in text(browser, "#files")

        browser.open(page, width=360)
        browser.type("#filter", "SUM")
        assert "test_sum.py" in text(browser, "#files") and MARKUP not in text(browser, "#files")
        browser.open(page, width=360)
        assert browser.value("[...document.querySelectorAll('details')].map(d => d.open = true).length")
        assert browser.value(
            "[...document.querySelectorAll('html, .hunk')].every(e => e.scrollWidth <= e.clientWidth)"
        )


@needs("chromium")
def test_offline_in_the_dark_and_without_scripts(page, tmp_path):
    with chromium(tmp_path / "profile") as browser:
        browser.open(page, scheme="dark")
        assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [
            page.as_uri()
        ]
        assert browser.seen("Log.entryAdded") == []
        assert (
            max(browser.value("getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"))
            < 50
        )

        browser.call("Emulation.setScriptExecutionDisabled", value=True)
        browser.open(page)
        assert "git snap undo S/@2" in text(browser, "#at-2") and "Copy" not in text(browser, "#at-2")
        follow_the_flag(browser)
        browser.click("#files .file summary")
        wait_until(browser, "document.querySelector('#files').innerText.includes('@pytest.mark.skip')")
