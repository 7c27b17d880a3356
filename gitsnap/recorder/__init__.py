"""What an agent's events record, whichever agent sent them: plain events in, plain replies out."""
