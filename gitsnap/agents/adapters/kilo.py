"""Kilo CLI, which is OpenCode 1 with folders of its own."""

from gitsnap.agents.adapters.opencode import OpenCode


class Kilo(OpenCode):
    name = "kilo"


ADAPTER = Kilo()
