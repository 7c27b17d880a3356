"""Agents' transcripts: keeping them, reading a turn, and writing a copy that the agent resumes."""
