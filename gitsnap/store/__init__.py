"""The storage format: names, records, shelves, locks, sessions, notes and retention."""
