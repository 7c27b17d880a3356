"""The edge at which this process's environment becomes a value. Nothing below the API reads it."""

import os

from gitsnap.system.environment import Environment


def read_environment() -> Environment:
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        folder = ""
    return Environment(dict(os.environ), folder, os.path.expanduser("~").rstrip("/"))
