"""All that is particular to an operating system: locks, signals, detaching, and safe reads and writes."""
