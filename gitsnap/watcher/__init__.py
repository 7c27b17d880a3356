"""The resident process of a work tree, and the client through which hooks and commands reach it."""
