"""What is going on in a work tree: the open turns and tool calls of every conversation in it."""

from collections.abc import Iterable
from typing import NamedTuple

from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.store.names import now_ms
from gitsnap.store.steps import AGENT, OUTSIDE, UNCERTAIN

RUNNING, BACKGROUND, LAPSED, LINGERING = "running", "background", "lapsed", "lingering"
BEHIND = (BACKGROUND, LINGERING)
# An agent that is interrupted or killed sends nothing more. After this long, others no longer reckon with it.
_BELIEVED_MS = {RUNNING: 15 * 60_000, BACKGROUND: 12 * 3_600_000, LAPSED: 0, LINGERING: 0}
_FORGOTTEN_MS = 7 * 86_400_000
_MOST_CONVERSATIONS = 100
_MOST_CHANGED = 1000
_MOST_COMMITS = 100
_SURELY_RUNNING_MS = 2000  # nobody interrupts a call and then saves a file sooner
_LEAST_WAIT_MS, _HOOK_DELAY_MS = 5000, 2000  # slow hooks must not pass for a wait


class OpenCall(NamedTuple):
    """A tool call that has started. One that names no `paths` may write anywhere.

    It has `lapsed` if its conversation went on without its end: it was refused, or it runs beside others.
    If it `may_linger`, it may also have gone to the background, and is `lingering` from the next prompt on.
    `changed` are the paths that looks have found changed since it started, which it did in `folder`.
    `ran_from` is known once it has ended, and is later than `started` if it waited for the user's approval.
    `at_risk` are the ignored paths that were there before a `git clean -x`.
    """

    conversation: str
    label: str
    paths: tuple[str, ...]
    started: int
    state: str = RUNNING
    changed: tuple[str, ...] = ()
    folder: str = ""
    may_linger: bool = False
    ran_from: int = 0
    at_risk: tuple[str, ...] = ()

    def ended(self, now: int, duration_ms: int | None) -> "OpenCall":
        began = self.started if duration_ms is None else now - duration_ms
        has_waited = began - self.started > _LEAST_WAIT_MS
        return self._replace(ran_from=began - _HOOK_DELAY_MS if has_waited else self.started)

    def surely_ran_at(self, time: int) -> bool:
        # No event tells of Esc, a refusal or a kill, after which the user may have worked for hours.
        if not self.ran_from:
            return time <= self.started + _SURELY_RUNNING_MS
        return not self.started < time < self.ran_from


class OpenTurn(NamedTuple):
    record_id: str
    conversation: str
    started: int


class Activity:
    """The work tree's `calls` by id, and `turns` by session uid. Use it under the work tree's lock.

    `paired` are the conversations whose hooks tell of a command's start, or of both ends of a call.
    `looked_ns` is when the last look at everything began, which itself writes nothing if nothing changed.
    `reflog_sizes` are as it found them, by git folder. `commits` are those that calls made and that no
    finished turn holds, oldest first, each with its conversation. An open turn has `left` some of them.
    """

    def __init__(self, repo: Repo) -> None:
        self._cache = Cache(repo.state(state_files.ACTIVITY))
        old, oldest = self._cache.old, now_ms() - _FORGOTTEN_MS
        calls = ((key, OpenCall(*call)) for key, call in old.get("calls", {}).items())
        self.calls = {key: call for key, call in calls if call.started > oldest}
        turns = ((uid, OpenTurn(*turn)) for uid, turn in old.get("turns", {}).items())
        self.turns = {uid: turn for uid, turn in turns if turn.started > oldest}
        self.paired: list[str] = list(old.get("paired", ()))
        self.looked_ns: int = old.get("looked", 0)
        self.reflog_sizes: dict[str, int] = old.get("reflogs", {})
        self.commits: dict[str, str] = dict(old.get("commits", ()))
        self.left: list[str] = [commit for commit in old.get("left", ()) if commit in self.commits]

    def save(self) -> None:
        calls = {key: tuple(call) for key, call in self.calls.items()}
        turns = {uid: tuple(turn) for uid, turn in self.turns.items()}
        paired = tuple(self.paired[-_MOST_CONVERSATIONS:])
        commits = tuple(self.commits.items())[-_MOST_COMMITS:]
        seen = {
            "looked": self.looked_ns,
            "reflogs": self.reflog_sizes,
            "commits": commits,
            "left": tuple(self.left),
        }
        self._cache.save({"calls": calls, "turns": turns, "paired": paired, **seen}, must=True)

    def join_turn(self, session_uid: str, record_id: str, conversation: str) -> None:
        """Have looks give their steps to this turn, with owners as the conversation sees them."""
        known = self.turns.get(session_uid)
        if known is None or (known.record_id, known.conversation) != (record_id, conversation):
            self.turns[session_uid] = OpenTurn(record_id, conversation, now_ms())

    def note_paired(self, conversation: str) -> None:
        if conversation not in self.paired:
            self.paired.append(conversation)

    def own_running(self, conversation: str) -> list[OpenCall]:
        return [c for c in self.calls.values() if c.conversation == conversation and c.state == RUNNING]

    def lapse_calls(self, conversation: str) -> None:
        """Let the conversation's running calls end, since a call with no end lasts until the next event."""
        for key, call in self.calls.items():
            if call.conversation == conversation and call.state == RUNNING:
                self.calls[key] = call._replace(state=LAPSED)

    def drop_calls(self, conversation: str, *, even_background: bool = False) -> None:
        for key, call in self.calls.items():
            if call.conversation == conversation and call.may_linger:
                self.calls[key] = call._replace(state=LINGERING)
        self.calls = {
            key: call
            for key, call in self.calls.items()
            if call.conversation != conversation or (call.state in BEHIND and not even_background)
        }

    def note_changed(self, paths: Iterable[str]) -> None:
        changed = tuple(paths)
        for key, call in self.calls.items() if changed else ():
            self.calls[key] = call._replace(
                changed=tuple(dict.fromkeys(call.changed + changed))[:_MOST_CHANGED]
            )

    def running(self, conversation: str) -> list[OpenCall]:
        """Return the calls that this conversation must reckon with, newest first."""
        now = now_ms()
        return [
            call
            for call in reversed(self.calls.values())
            if (call.conversation == conversation and call.state != LAPSED)
            or now - call.started < _BELIEVED_MS[call.state]
        ]

    def commits_of(self, *conversations: str) -> list[str]:
        return [commit for commit, maker in self.commits.items() if maker in conversations]

    def mergeable(self, *conversations: str) -> list[str]:
        """Return their commits that count as their work when merged."""
        return [commit for commit in self.commits_of(*conversations) if commit not in self.left]

    def could_write(self, conversation: str, path: str, state: str) -> tuple[str, ...]:
        """Return the ids of its calls in that state that could have written the path, if they still run."""
        own = ((key, call) for key, call in self.calls.items() if call.conversation == conversation)
        return tuple(
            key for key, call in own if call.state == state and (not call.paths or path in call.paths)
        )


def owner_of(path: str, conversation: str, running: list[OpenCall]) -> tuple[str, str]:
    """Return who changed a path as this conversation sees it, and the label of its own call if it had one."""
    editing = [call for call in running if path in call.paths]
    anywhere = [call for call in running if not call.paths]
    suspects = editing or anywhere
    own = [call for call in suspects if call.conversation == conversation and call.state == RUNNING]
    if own:
        alone = all(call.conversation == conversation for call in suspects)
        return AGENT if alone else UNCERTAIN, own[0].label
    background = [call for call in suspects if call.state in BEHIND]
    label = next((call.label for call in background if call.conversation == conversation), "")
    return UNCERTAIN if background else OUTSIDE, label
