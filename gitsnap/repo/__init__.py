"""A work tree with its stores, the caller who asks something of it, and the state files beside it."""
