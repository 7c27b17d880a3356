"""The only code that edits configuration: an agent's settings files, and git's. It knows no agent."""
