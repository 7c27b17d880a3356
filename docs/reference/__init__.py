"""The man page and the command reference, generated from the commands."""
