"""Results as text, Markdown and HTML. Pure functions: nothing here prints or reads the store."""
