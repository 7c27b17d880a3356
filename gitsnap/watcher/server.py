"""The watcher's life: one request or one step at a time, and asleep in between."""

import contextlib
import gc
import os
import select
import signal
import socket
import time
from collections.abc import Callable, Iterator

from gitsnap.api.watching import (
    LIMITED,
    STARTED,
    STOPPED,
    ProgramsChanged,
    repo_at,
    watcher_folder,
    write_log,
)
from gitsnap.errors import SnapError, from_os_error
from gitsnap.recorder.resident import Resident
from gitsnap.system.confinement import OutOfBounds, confine
from gitsnap.system.sockets import SOCKET_NAME
from gitsnap.watcher import protocol
from gitsnap.watcher.connection import Connection, Refused
from gitsnap.watcher.requests import run_request

IDLE_SECONDS = 1800
_ABANDONED_SECONDS = 1800  # an agent that crashed leaves its session open
# Events gather for this long before they are read again, so that a build does not keep us awake.
_GATHER_SECONDS = 0.1
_RETRY_SECONDS = 2.0  # after a step has failed; doubled each time
_GONE = "its work tree was moved or deleted"
ASKED = "it was asked to"
UPGRADED = "gitsnap was upgraded or removed"
_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class _Stop(BaseException):
    """The watcher's life is over, for the reason given."""


def _in_words(error: BaseException) -> str:
    error = from_os_error(error) if isinstance(error, OSError) else error
    if isinstance(error, SnapError):
        return "; ".join(filter(None, (error.message, error.hint)))
    return f"a bug in gitsnap: {error!r}"


class Server:
    """Serves the work tree whose watcher folder is the current one. `tell` gets what its user should know."""

    def __init__(
        self, resident: Resident, listener: socket.socket, tell: Callable[[str], None], *, for_hooks: bool
    ) -> None:
        self._resident, self._listener, self._tell, self._for_hooks = resident, listener, tell, for_hooks
        self._address = f"{watcher_folder(resident.repo)}/{SOCKET_NAME}"
        self._identity = self._present_identity()
        self._version = protocol.version()
        self._needed_at = time.monotonic()
        self._limit = ""
        self._retry_at, self._retry_after = 0.0, _RETRY_SECONDS

    def _present_identity(self) -> tuple[int, ...]:
        try:
            return os.lstat(self._address).st_ino, os.stat(self._resident.repo.root).st_ino
        except OSError:
            return ()

    def _require_work_tree(self) -> None:
        if not self._identity or self._present_identity() != self._identity:
            raise _Stop(_GONE)

    def run(self, signals: socket.socket, on_recording: Callable[[], None]) -> None:
        watches, deaf_until, rest_at = self._resident.watches, 0.0, 0.0
        self._step(regardless=True)
        self._require_sessions(of_agents=False)  # a short one can end before we listen
        on_recording()
        gc.freeze()
        while True:
            now = time.monotonic()
            step_at = self._resident.resting.next_due()
            end_at = self._needed_at + IDLE_SECONDS if self._for_hooks else None
            # Not at once, since the client is still printing its answer.
            rest_at = (rest_at or now + _GATHER_SECONDS) if self._resident.repo.afterwards else 0.0
            due = (step_at, self._retry_at, end_at, rest_at, deaf_until > now and deaf_until)
            times = list(filter(None, due))
            sources = [signals, self._listener, *([watches] if deaf_until <= now else [])]
            ready, _, _ = select.select(sources, [], [], max(0, min(times) - now) if times else None)
            self._require_work_tree()
            if watches in ready:
                watches.read()
                deaf_until = time.monotonic() + _GATHER_SECONDS
            if signals in ready:
                self._obey(set(signals.recv(256)))
            if self._listener in ready:
                self._accept()
            elif 0 < rest_at <= time.monotonic():
                self._resident.do_afterwards()
            retries = 0 < self._retry_at <= time.monotonic()
            if retries or (step_at and step_at <= time.monotonic()):
                watches.read()
                self._step(regardless=retries)
            if end_at and self._needed_at + IDLE_SECONDS <= time.monotonic():
                raise _Stop(f"no hook had called for {IDLE_SECONDS // 60} minutes")

    def _obey(self, signals: set[int]) -> None:
        self._resident.do_afterwards()  # any of them may end us
        if not signals.isdisjoint(_ENDING):
            raise _Stop(ASKED)
        if signal.SIGUSR1 in signals:
            self._require_sessions(of_agents=True)
        if signal.SIGTSTP in signals:  # only now, when it holds no lock
            os.kill(os.getpid(), signal.SIGSTOP)

    def _require_sessions(self, *, of_agents: bool) -> None:
        if self._for_hooks and not self._resident.has_open_sessions(_ABANDONED_SECONDS, of_agents=of_agents):
            raise _Stop("its sessions had ended")

    def _step(self, *, regardless: bool) -> None:
        self._require_own_code()
        limit = ""
        try:
            if not self._resident.record_edits(regardless=regardless):
                return
        except OutOfBounds:
            limit = "edits are not being recorded: a link or an inner repository leads out of the work tree"
        except Exception as error:  # noqa: BLE001 - the next step may have better luck
            limit = f"edits are not being recorded: {_in_words(error)}"
        self._require_work_tree()
        self._retry_at = time.monotonic() + self._retry_after if limit else 0
        self._retry_after = 2 * self._retry_after if limit and regardless else _RETRY_SECONDS
        limit = limit or self._resident.watches.limit
        if limit != self._limit:
            self._limit = limit
            write_log(LIMITED, limit)
            self._tell(limit)

    def _require_own_code(self) -> None:
        with contextlib.suppress(OSError):
            if protocol.version() == self._version:
                return
        raise _Stop(UPGRADED)

    def _accept(self) -> None:
        try:
            link, _ = self._listener.accept()
        except OSError:
            return
        with link:
            connection = Connection(link)
            try:
                self._serve(connection)
            except Refused as refusal:
                write_log("fault", f"refused {refusal}")
            except (ConnectionError, TimeoutError):
                pass  # it only wanted our pid, or has stopped waiting
            except OutOfBounds:
                connection.send((protocol.DECLINED, b""))
            except Exception as error:  # noqa: BLE001 - the client takes over, as if we had died
                write_log("fault", _in_words(error))

    def _serve(self, connection: Connection) -> None:
        def announce(session: str, record_id: str) -> None:
            connection.send((protocol.RECORD, os.fsencode(f"{session} {record_id}")))

        request = connection.read_request()
        is_ours = request.version == self._version
        printed = run_request(self._resident, request, announce) if is_ours else None
        if printed is None:
            connection.send((protocol.DECLINED, b""))
        else:
            out, err = (text.encode(errors="backslashreplace") for text in (printed.out, printed.err))
            connection.send((protocol.OUT, out), (protocol.ERR, err), (protocol.EXIT, b"%d" % printed.code))
        if not is_ours:
            self._require_own_code()
            if self._for_hooks:
                raise _Stop("another version of gitsnap called")
        self._needed_at = time.monotonic()


@contextlib.contextmanager
def _listening() -> Iterator[socket.socket]:
    os.chmod(os.curdir, 0o700)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(SOCKET_NAME)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(SOCKET_NAME)  # relative, since an address has room for only a hundred bytes
        try:
            listener.listen(128)
            listener.setblocking(False)
            yield listener
        finally:
            with contextlib.suppress(OSError):
                os.unlink(SOCKET_NAME)


@contextlib.contextmanager
def _signals() -> Iterator[socket.socket]:
    """Yield a socket on which signals arrive, so that none cuts a record short."""
    reading, writing = socket.socketpair()
    with reading, writing:
        writing.setblocking(False)
        signal.set_wakeup_fd(writing.fileno())
        for number in (*_ENDING, signal.SIGUSR1, signal.SIGTSTP):
            signal.signal(number, lambda *_: None)
        try:
            yield reading
        finally:
            signal.set_wakeup_fd(-1)


def watch_here(
    folder: str,
    tell: Callable[[str], None],
    *,
    for_hooks: bool,
    on_recording: Callable[[], None] = lambda: None,
) -> str:
    """Be the folder's watcher, and return why that ended. Hold the lock, and exit afterwards."""
    repo = repo_at(folder)
    os.chdir(watcher_folder(repo))
    gc.set_threshold(10_000)
    write_log(STARTED, f"pid {os.getpid()}")
    with contextlib.ExitStack() as stack:
        try:
            signals = stack.enter_context(_signals())
            resident = Resident(repo.location, repo.environment, opens_sessions=not for_hooks)
            stack.callback(resident.close)
            server = Server(resident, stack.enter_context(_listening()), tell, for_hooks=for_hooks)
            confine(repo.root, resident.own_places())
            server.run(signals, on_recording)
        except _Stop as stop:
            reason = str(stop)
        except ProgramsChanged:
            reason = "git's configuration names a new filter or file monitor"
        except (Exception, OutOfBounds) as error:  # noqa: BLE001 - `status` tells of it
            reason = _in_words(error) if os.path.isdir(repo.git_dir) else _GONE
        write_log(STOPPED, reason)
    return reason
