"""Knows git and nothing of sessions. The only package that runs git or imports dulwich."""
