"""What happens in a session: snapshots, turns, backups and test runs, and the report on them."""
