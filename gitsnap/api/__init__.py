"""The public face. Each method imports what it needs after the scan has started, and not before."""

from gitsnap.system import UNSUPPORTED as UNSUPPORTED
