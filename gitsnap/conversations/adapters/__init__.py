"""One adapter for each agent that keeps a conversation in one file."""

from importlib import import_module

from gitsnap.conversations.transcript import TranscriptAdapter

NAMES = ("claude", "codex", "gemini", "copilot", "qwen", "pi")


def transcript_adapter(agent: str | None) -> TranscriptAdapter | None:
    return import_module(f"{__name__}.{agent}").ADAPTER if agent in NAMES else None
