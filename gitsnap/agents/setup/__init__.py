"""install and uninstall: the only code that edits configuration."""
