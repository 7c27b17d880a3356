"""Recognise what gitsnap printed, prompts included, where it was saved in the work tree."""

import re

from gitsnap.briefs.marks import PRIVATE_PREFIX
from gitsnap.git.objects import GITLINK, Entry, Objects
from gitsnap.model.page import PAGE_OPENING

OWN_OUTPUT = "output of git snap, which may hold prompts"


def is_own_output(content: bytes) -> bool:
    """Return whether it is the HTML report, a bundle of sessions, or a brief's draft that quotes prompts."""
    if re.match(rb"# v\d git bundle\n", content):
        return b" refs/snapshots/" in content.partition(b"\n\n")[0]
    quote = PRIVATE_PREFIX.encode()
    return content.startswith((PAGE_OPENING.encode(), quote)) or b"\n" + quote in content


def holds_own_output(objects: Objects, entry: Entry | None) -> bool:
    return bool(entry and entry.mode != GITLINK and is_own_output(objects.blob(entry.oid)))
