"""Parsers for the output of test runners and coverage tools."""
