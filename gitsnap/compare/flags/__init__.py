"""The flags. Each file reads one kind of fact off a trail."""
