"""`test` and `run`, which run a command of the user's."""
