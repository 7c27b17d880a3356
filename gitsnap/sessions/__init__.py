"""Recording in a session: snapshots, turns, backups and test runs."""
