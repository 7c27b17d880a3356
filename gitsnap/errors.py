"""The one exception that gitsnap raises on purpose."""

from __future__ import annotations


class SnapError(Exception):
    """A failure or refusal. `code` is stable; `message` and `hint` are for people."""

    def __init__(self, code: str, message: str, hint: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message
