"""Outliving the signals that would end this process."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextlib.contextmanager
def handling_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Send the signals that would end us to `handler`, but for ignored ones. Only the main thread can."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    handled = [n for n in _ENDING if on_main_thread and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, former in previous.items():
            signal.signal(number, former)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put signals off until the block ends. Masking them would only send them to another thread."""
    caught: list[int] = []
    try:
        with handling_signals(lambda number, frame: caught.append(number)):
            yield
    finally:
        for number in caught:
            signal.raise_signal(number)
